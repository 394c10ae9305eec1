"""The type of every reply's `data`, for the engine that makes it and the front ends that read it.

A handler's return annotation is one of these types. `calls` names those that front ends make themselves.
"""
