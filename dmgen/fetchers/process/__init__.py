"""The second phase: records to tags."""
