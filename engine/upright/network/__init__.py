"""The networks of the estimator. Tensors stay in here."""
