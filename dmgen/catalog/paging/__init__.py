"""Reads every page of a paginated HTTP resource (a listing), for both `url` tables and fetchers."""
