"""Partial aggregates, and the Vega transforms that merge them, for inputs with too many states to list."""
