"""Turns source text into a syntax tree: the lexer, the parser and their error messages."""
