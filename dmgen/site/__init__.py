"""Routes, navigation and templates: programs and their answers become files."""
