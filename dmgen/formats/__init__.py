"""Readers that turn files and databases into typed tables, which are stored as Parquet. Start at `readers.py`."""
