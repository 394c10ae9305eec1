"""Errors, the envelope, and brain's own folders and files. Light to import."""
