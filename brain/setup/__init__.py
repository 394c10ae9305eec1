"""Connects clients to brain: each client's configuration, the agent skills, and the doctor's checks."""
