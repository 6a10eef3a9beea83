"""Authentication and access control: who sent a request, and whether it may proceed."""
