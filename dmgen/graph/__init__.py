"""The build graph: the steps of a build, their cache keys and timings, and the results that views ask for."""
