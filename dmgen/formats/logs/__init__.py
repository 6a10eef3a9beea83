"""Web-server access logs."""
