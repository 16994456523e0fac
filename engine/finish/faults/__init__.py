"""Finds where a panorama was stitched badly. Start at `find.py`."""
