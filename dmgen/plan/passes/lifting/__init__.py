"""A parameter becomes a column, so that one query answers for every page and every state."""
