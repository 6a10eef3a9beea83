"""The web application for signed-in users: editor, console, catalog, uploads and trash."""
