"""Give the evidence for a question as one cited text."""
