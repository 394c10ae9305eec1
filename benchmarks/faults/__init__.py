"""Faults, brought on the installed product from outside. The method is in benchmarks/README.md."""
