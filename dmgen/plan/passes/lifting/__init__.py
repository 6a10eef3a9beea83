"""Lifting turns each parameter of a plan into a column, so that one query covers every page and every state."""
