"""`dmgen init`: the files of a new project, and a starter dashboard generated from a data file."""
