"""What an agent needs to go on where it left off: a briefing, and the earlier changes."""
