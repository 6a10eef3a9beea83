"""Runs the readers of text files on a cluster's executors, with the same result as on one machine."""
