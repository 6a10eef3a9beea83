"""The content-keyed store under .dmgen/."""
