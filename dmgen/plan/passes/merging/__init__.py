"""For inputs with too many states to precompute, a site publishes partial aggregates, which the page merges."""
