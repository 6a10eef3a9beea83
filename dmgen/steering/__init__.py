"""The steps of a build: what runs, what is reused and what it cost."""
