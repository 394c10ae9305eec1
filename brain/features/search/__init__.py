"""Find notes by words, by meaning or by their exact text."""
