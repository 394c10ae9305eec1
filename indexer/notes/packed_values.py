"""A property's value as the index stores it: in JSON, where 1.10 stays as it is written, and differs from "1.10"."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from indexer.notes.frontmatter import Numeral, scalar
from indexer.notes.names import fold

_DECODER = json.JSONDecoder(parse_float=lambda text: scalar(text, quoted=False))


def pack(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(pack, value))}]"
    if isinstance(value, dict):
        pairs = (f"{json.dumps(name)}: {pack(item)}" for name, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    return str(value) if isinstance(value, Numeral) else json.dumps(value)


def unpack(packed: str) -> Any:
    return _DECODER.decode(packed)


def nested_in(value: object, names: Sequence[str]) -> list[object]:
    """Return what those folded names lead to within a value. In a list, each item is looked into."""
    if not names:
        return [value]
    if isinstance(value, list):
        return [found for item in value for found in nested_in(item, names)]
    if not isinstance(value, dict):
        return []
    by_name = {fold(name).strip(): item for name, item in value.items()}
    # A name may have dots of its own.
    for count in range(len(names), 0, -1):
        if (name := ".".join(names[:count])) in by_name:
            return nested_in(by_name[name], names[count:])
    return []
