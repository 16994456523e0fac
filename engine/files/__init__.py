"""Reading and writing pictures, with their metadata."""
