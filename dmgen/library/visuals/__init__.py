"""The functions that make visualizations and layouts. Importing them registers them, in the order of the reference."""

from dmgen.library.visuals import value, grid, charts, summaries, overlays, layouts  # isort: skip

__all__ = ["charts", "grid", "layouts", "overlays", "summaries", "value"]
