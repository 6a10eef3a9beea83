"""The services that own tables and answer messages: folders, Python code and other processes."""
