"""The seam inspector."""
