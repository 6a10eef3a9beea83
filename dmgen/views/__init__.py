"""Views: each visualization, text and input of a page, as HTML and as data for the page script."""
