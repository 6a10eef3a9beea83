"""The second phase: gives the records their keys, and extracts their tags."""
