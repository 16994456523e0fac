"""Finishing in the window: the nadir, retouches, the seam, the opening view and the bearing."""
