"""Many changes as one. Each step runs its own tool against a planned vault, and one commit saves them all."""
