"""Catches misspelt keys in the rule files. Unknown keys are kept, so such a restriction would silently do nothing."""

from __future__ import annotations

from difflib import SequenceMatcher
from pathlib import Path

from brain.base.errors import Json
from brain.base.storage import Malformed, key_for, setting

_LEAST_SIMILARITY = 0.85


def restriction(path: Path, stored: Json, name: str) -> object:
    """Like `setting`, but raises Malformed if the key is missing and one that is a typo away seems to restrict."""
    if key_for(stored, name) not in stored:
        for key, value in stored.items():
            seems_to_restrict = value is False or isinstance(value, list | dict)
            if seems_to_restrict and _is_typo(key[:40].lower(), name.lower()):
                raise Malformed(path, f'a key looks like a misspelling of "{name}"')
    return setting(path, stored, name)


def _is_typo(written: str, wanted: str) -> bool:
    is_transposed = sorted(written) == sorted(wanted)
    return is_transposed or SequenceMatcher(None, written, wanted).ratio() >= _LEAST_SIMILARITY
