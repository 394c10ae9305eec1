"""Care for the index, and follow long work."""
