"""A Spark cluster, and the tables that it reads where they lie. Nothing here is imported unless the engine is Spark."""
