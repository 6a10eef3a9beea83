"""The first phase: reads outside data into a staged table of records. It changes nothing but the cache."""
