"""Visualizations to Vega and HTML."""
