"""The vault's folder as it is on the disk: which files count, and where each lies."""
