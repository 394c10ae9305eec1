"""Find the topics of a note or of a week."""
