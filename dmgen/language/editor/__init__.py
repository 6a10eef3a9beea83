"""Supports editors and consoles: highlighting, completion and entries typed one at a time."""
