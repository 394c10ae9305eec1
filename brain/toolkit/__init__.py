"""What a handler is written against."""
