"""Fetchers turn outside data into entities, in three phases with Arrow between them: fetch, process and insert."""
