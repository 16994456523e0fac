"""The published orientation network. Importing its modules loads torch."""
