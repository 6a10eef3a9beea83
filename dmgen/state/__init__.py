"""The SQLite stores in a project's data/ folder, which hold what a build cannot recreate."""
