"""Find tasks."""
