"""Rank whole notes: retrieve, fuse and reorder."""
