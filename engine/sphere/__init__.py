"""Orientation types, projections and the resampler."""
