from source_files import sources

__all__ = ["sources"]
