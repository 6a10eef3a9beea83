"""Checks that inspect a plan before it runs, and reject one that would leak data or give a wrong result."""
