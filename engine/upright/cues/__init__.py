"""One file for each thing that can tell which way is up. None of them loads torch."""
