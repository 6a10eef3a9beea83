"""Columns of text to typed columns, with each type settled on the whole column."""
