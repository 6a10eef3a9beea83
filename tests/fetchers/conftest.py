from fetching import api, wiki

__all__ = ["api", "wiki"]
