"""dmgen: a static-site dashboard generator."""

__version__ = "0.1.0"
