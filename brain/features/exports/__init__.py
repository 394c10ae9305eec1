"""Copy notes out of the vault."""
