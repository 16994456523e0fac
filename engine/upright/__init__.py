"""The levelling network, its refinement on lines, and the estimator."""
