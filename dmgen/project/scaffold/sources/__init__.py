"""Adds what `dmgen init --from` names to a project: a file, a folder, a database or a URL."""
