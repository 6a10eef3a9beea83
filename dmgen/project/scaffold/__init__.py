"""`dmgen init`: the files of a new project, and a starter dashboard generated from the user's data."""
