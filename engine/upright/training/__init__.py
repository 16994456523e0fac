"""Training and evaluation of the levelling network."""
