"""Installs brain's tested dependencies, for make, the bundle, the plugin and the container.

It runs before any of them is there, so it imports only the standard library and modules of brain that do the same.
"""
