"""The Datamancer language: text to syntax tree to pages that hold lazy plans."""
