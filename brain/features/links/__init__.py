"""Follow links and mentions."""
