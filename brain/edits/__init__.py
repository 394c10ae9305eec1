"""Pure functions from a note's text to its changed text."""
