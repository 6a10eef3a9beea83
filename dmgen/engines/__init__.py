"""Plans to SQL, and the engine that runs it."""
