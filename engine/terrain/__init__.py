"""Orientation of a photo from an elevation model."""
