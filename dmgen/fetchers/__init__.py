"""Fetchers turn outside data into entities, in three phases that pass Arrow tables: fetch, process and insert."""
