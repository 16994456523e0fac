"""The export job, for one file and for many."""
