"""The third phase: one transaction that updates the store."""
