"""The one path by which notes change: plan, record, apply, and undo."""
