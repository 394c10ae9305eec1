"""What the owner's commands and the console ask of the engine. No agent can call these."""
