"""What every network here shares: devices, weights and the training loop."""
