"""Resolves a table ID to typed rows, through the service that owns it and under its access rules.

Start with `catalog.Catalog`. `source` has the interfaces that each kind of table and of service implements.
"""
