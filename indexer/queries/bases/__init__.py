"""Obsidian Bases: the views of a `.base` file, with their filters and formulas."""
