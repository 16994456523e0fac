"""The document that every view reads, and the background work that fills it."""
