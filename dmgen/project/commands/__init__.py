"""The work behind the `build`, `check`, `explain`, `fetch` and `tables` commands."""
