"""JSON files that hold one object, with the version of its format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from indexer.base.files import private_folder, write_atomically

VERSION = 1


class OtherVersion(ValueError):
    """Another release wrote the file."""


def check(stored: Mapping[str, Any], version: int = VERSION) -> None:
    found = stored.get("version", version)
    if found not in (version, str(version)):
        raise OtherVersion(f"its version is {ascii(found)[:20]} and this brain reads {version}; upgrade brain")


def parse(source: str | bytes, version: int = VERSION) -> dict[str, Any]:
    """Read a file's object. Raises ValueError, with a cause that quotes nothing of the file but its version."""
    try:
        stored = json.loads(source, object_pairs_hook=_unique, parse_int=_integer)
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    if not isinstance(stored, dict):
        raise ValueError("it must hold one JSON object, in braces")
    check(stored, version)
    return stored


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs) and any(found[key] != value for key, value in pairs):
        raise ValueError("a key is given twice, with different values")
    return found


def _integer(digits: str) -> int:
    try:
        return int(digits)
    except ValueError:
        raise ValueError("it holds a number that is too long") from None


def write(path: Path, stored: Mapping[str, object], mode: int = 0o600) -> None:
    """Replace the file atomically. It is of version 1 unless `stored` says otherwise."""
    text = json.dumps({"version": VERSION, **stored}, indent=2, ensure_ascii=False) + "\n"
    private_folder(path.parent)
    # A lone surrogate, as in a path that is not UTF-8, becomes its JSON escape.
    write_atomically(path, text.encode("utf-8", "backslashreplace"), mode)
