"""The skyline search: edges, a coarse search over every pose, and an exact fit. No torch."""
