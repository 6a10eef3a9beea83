"""A project on disk, and the jobs that commands run on it."""
