"""Readers for tables that people lay out in rows and columns: CSV files and worksheets."""
