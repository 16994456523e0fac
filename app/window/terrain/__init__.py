"""The terrain view: which way a picture faces, from the land around the place it was taken."""
