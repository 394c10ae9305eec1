"""Pure functions from a note's bytes to what it says: decode, parse, resolve links, chunk."""
