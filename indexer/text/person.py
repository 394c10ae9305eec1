"""Whether English text is about the one who wrote it."""

import re

_ASKER = re.compile(r"\b(?:i|me|my)\b(?![./]\w)")
# "How do I" and "tell me" open a question on any subject.
_ANYONE = re.compile(r"\b(?:how (?:do|can|could|should|would) i|(?:tell|show|give|find) me)\b")
_WRITER = re.compile(r"\b(?:i(?=['\u2019 ][a-z])|my\b)")
_READER = re.compile(r"\byour?\b")


def is_about_the_asker(simple: str) -> bool:
    return bool(_ASKER.search(_ANYONE.sub("", simple)))


def first_person_share(simple: str) -> float:
    """Return from 0 to nearly 1 how much a text says "I" and "my", and not "you" as advice does."""
    own = len(_WRITER.findall(simple))
    return own / (own + len(_READER.findall(simple)) + 1) if own else 0.0
