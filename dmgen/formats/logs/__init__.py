"""Readers for web-server access logs, in which each request is called a hit, and for xlog game logs."""
