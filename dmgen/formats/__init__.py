"""Bytes to typed Arrow batches."""
