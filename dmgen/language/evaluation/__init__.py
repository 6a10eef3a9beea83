"""Evaluates a syntax tree to pages whose data are typed, lazy plans."""
