"""The Datamancer language: parses a program, and evaluates it to pages whose data are lazy plans."""
