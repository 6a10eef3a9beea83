"""Looks up names and columns, and explains those that are not defined."""
