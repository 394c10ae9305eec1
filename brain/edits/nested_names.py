"""A name such as `meta.status` means a value within a property, in an edit as it does in a filter."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy

from brain.base.errors import Json
from indexer.notes.names import fold


def with_nested_names(present: Json, values: Json, dropped: set[str]) -> tuple[Json, set[str]]:
    """Return the same change in names of the top level. A dot nests only below a mapping that the note has."""
    outermost = {name: _spelled(name.partition(".")[0], present) for name in (*values, *dropped) if name not in present}
    nested = {name: outer for name, outer in outermost.items() if isinstance(present.get(outer), dict)}
    nested = {name: outer for name, outer in nested.items() if outer not in values and outer not in dropped}
    changed = {outer: deepcopy(present[outer]) for outer in nested.values()}
    for name, outer in nested.items():
        mapping, key = _place(changed[outer], name.partition(".")[2], makes=name in values)
        if name in values:
            mapping[key] = values[name]
        else:
            mapping.pop(key, None)
    return {name: value for name, value in values.items() if name not in nested} | changed, dropped - nested.keys()


def _place(mapping: Json, path: str, *, makes: bool) -> tuple[Json, str]:
    """Return the mapping that a path leads into, and the name within it."""
    while "." in path and _spelled(path, mapping) not in mapping:
        first, _, rest = path.partition(".")
        first = _spelled(first, mapping)
        inner = mapping.setdefault(first, {}) if makes else mapping.get(first)
        if not isinstance(inner, dict):
            break
        mapping = inner
        path = rest
    return mapping, _spelled(path, mapping)


def _spelled(name: str, known: Iterable[str]) -> str:
    return name if name in known else next((own for own in known if fold(own) == fold(name)), name)
