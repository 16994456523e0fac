"""What only reproduces the paper. The shipped weights and `estimate` use none of it."""
