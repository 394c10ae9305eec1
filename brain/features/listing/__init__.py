"""List and count what a vault holds, and run its bases."""
