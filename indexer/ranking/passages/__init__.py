"""Choose the passages that are quoted from the ranked notes."""
