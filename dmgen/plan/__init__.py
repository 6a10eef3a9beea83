"""Immutable, typed relational plans, and the passes that rewrite them."""
