"""Move, delete and rename, together with all that names the file or the tag."""
