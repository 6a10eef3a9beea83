"""A project on disk, and the work that the commands and the server do on it."""
