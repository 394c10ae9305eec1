"""The fixed third of every set's questions that no weight or rule is tuned on."""

import hashlib


def is_held_out(question: str) -> bool:
    """The text alone decides, so a question is on the same side in every set, sample and run."""
    words = " ".join(question.casefold().split())
    return int.from_bytes(hashlib.sha256(words.encode()).digest()) % 3 == 0
