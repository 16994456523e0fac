"""Widgets. Each reads the document and asks it for changes; none holds a picture's state."""
