"""Unknown keys in the rule files are kept, so a misspelt restriction would silently restrict nothing."""

from __future__ import annotations

from difflib import SequenceMatcher
from pathlib import Path

from brain.base.errors import Json
from brain.base.storage import Malformed, key_for, setting

_ALIKE = 0.85


def restriction(path: Path, stored: Json, name: str) -> object:
    """Like `setting`, but raises Malformed if the key is missing and one that is a slip away seems to restrict."""
    if key_for(stored, name) not in stored:
        wanted = name.lower()
        for key, value in stored.items():
            if value is False or isinstance(value, list | dict):
                written = key[:40].lower()
                if sorted(written) == sorted(wanted) or SequenceMatcher(None, written, wanted).ratio() >= _ALIKE:
                    raise Malformed(path, f'a key looks like a misspelling of "{name}"')
    return setting(path, stored, name)
