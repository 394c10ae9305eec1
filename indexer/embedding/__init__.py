"""Turns text into unit vectors: on this CPU, in a worker process, or on an OpenAI-compatible server."""
