"""Checks that reject a plan that would leak data or give a wrong result."""
