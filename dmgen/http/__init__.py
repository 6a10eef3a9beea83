"""The HTTP client that URL tables, fetchers and remote services share."""
