"""Ask for the owner's approval."""
