"""Computes and encodes the stored tables that a page's own queries read."""
