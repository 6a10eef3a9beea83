"""The built-in functions that make visualizations and layouts."""
