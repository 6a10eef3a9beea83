"""Tables that are read from a live database."""
