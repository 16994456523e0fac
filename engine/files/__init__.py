"""Reading, writing and metadata."""
