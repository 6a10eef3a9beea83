"""A module for each command, with its `SUMMARY`, `declare` and `run`.

Each imports what it needs inside `run`, since start-up is most of a small job.
"""
