"""Change one note, and take a change back."""
