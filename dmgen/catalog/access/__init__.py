"""Users, secrets, and the checks that keep restricted data out of other tables and of error messages."""
