"""dmgen serve."""
