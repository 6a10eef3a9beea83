"""The served site: pages that are built on demand and rebuilt when the project changes."""
