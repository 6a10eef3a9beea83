"""Immutable, typed query plans, with the passes that rewrite them (`passes/`) and the checks on them (`checks/`)."""
