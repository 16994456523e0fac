"""Training and evaluation of the edge weights and the orientation network."""
