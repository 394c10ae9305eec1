"""The notes apps: one class for each, which alone knows its syntax, its settings and its files."""
