"""The built-in functions of the language. Their docstrings are the function reference, docs/functions.md."""
