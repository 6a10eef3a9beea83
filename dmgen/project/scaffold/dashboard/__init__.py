"""Writes a starter dashboard: tidies each table, guesses its columns' roles, and picks the kind of page for it."""
