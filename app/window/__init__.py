"""The desktop window, one file a view."""
