"""The first phase: outside data to a staged table of records. It changes nothing but the cache."""
