"""Compare notes and tasks with each other."""
