"""Keep words, vectors and attachments' text in step with the disk."""
