"""Change the values of a TOML block. tomlkit keeps its comments, order and quoting."""

from __future__ import annotations

import re
from collections.abc import Collection, MutableMapping
from contextlib import suppress
from datetime import time
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, Float, String

from brain.base.errors import BrainError, Code, Json
from indexer.notes.frontmatter import load_toml

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?", re.ASCII)
_TIME = re.compile(r"\d\d:\d\d:\d\d", re.ASCII)
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d*)\.\d+", re.ASCII)
_NOT_IN_A_LITERAL = re.compile(r"['\x00-\x1f\x7f]")


def with_toml_values(source: str, changed: Json, dropped: Collection[str]) -> str:
    """Return the block with those values set, and those names gone. Its lines must end in LF."""
    try:
        document = tomlkit.parse(source)
        present = load_toml(source)
        _update(document, present, {name: new for name, new in (present | changed).items() if name not in dropped})
        return tomlkit.dumps(document)
    # tomlkit can lose its way in a table whose keys are scattered.
    except (TOMLKitError, LookupError, RecursionError) as error:
        message = "Those properties cannot be changed alone, as the TOML is too unusual. Use edit_note."
        raise BrainError(Code.INVALID_REQUEST, message) from error


def as_read_from_toml(value: object) -> object:
    """Return what the value becomes once it is written and read again, if it does not stay a string."""
    return load_toml(f"value = {_item(value).as_string()}")["value"]


def toml_string(text: str, *, literal: bool) -> str:
    """Write a string, in single quotes if it is to be `literal` and can be."""
    return tomlkit.string(text, literal=literal and not _NOT_IN_A_LITERAL.search(text)).as_string()


def _update(table: MutableMapping[str, Any], old: Json, new: Json) -> None:
    for name, value in new.items():
        if name not in old:
            table[name] = _item(value)
        elif not _is_same(old[name], value) and not _changed_within(table[name], old[name], value):
            table[name] = _item(value, like=table[name])
    for name in old.keys() - new.keys():
        del table[name]


def _changed_within(written: Any, old: object, new: object) -> bool:
    """Change a table or an array in place, so that what stays keeps its lines. Tell whether it was one."""
    if isinstance(old, dict) and isinstance(new, dict):
        _update(written, old, new)
        return True
    if not (isinstance(old, list) and isinstance(new, list) and new):
        return False
    if isinstance(written, Array):
        _update_array(written, old, new)
        return True
    if isinstance(written, AoT) and len(old) == len(new) and all(isinstance(item, dict) for item in new):
        for table, before, after in zip(written, old, new, strict=True):
            _update(table, before, after)
        return True
    return False


def _update_array(array: Array, old: list[object], new: list[object]) -> None:
    like = array[0] if old else None
    items = list(old)
    kept = set(map(repr, old)) & set(map(repr, new))
    for position, value in enumerate(new):
        while position < len(items) and repr(value) in kept and repr(items[position]) not in kept:
            del items[position], array[position]
        if position < len(items) and _is_same(items[position], value):
            continue
        if position < len(items) and repr(items[position]) not in kept:
            items[position] = value
            array[position] = _item(value, like=array[position])
        else:
            items.insert(position, value)
            array.insert(position, _item(value, like=like))
    while len(array) > len(new):
        del array[-1]


def _is_same(one: object, other: object) -> bool:
    """Unlike ==, this tells true from 1."""
    return repr(one) == repr(other)


def _item(value: object, like: object = None) -> Any:
    """Make a value of one line. Text takes the form of the value that it replaces, and a new date is not quoted."""
    if value is None:
        message = "The note's properties are in TOML, which has no null. Give a value, or remove it with `unset`."
        raise BrainError(Code.INVALID_REQUEST, message)
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({name: _item(item) for name, item in value.items()})
        return table
    if not isinstance(value, str):
        return tomlkit.item(value)
    if isinstance(like, String):
        return tomlkit.value(toml_string(value, literal=like.as_string().startswith("'")))
    is_time = isinstance(like, time) and _TIME.fullmatch(value)
    is_decimal = isinstance(like, Float) and _DECIMAL.fullmatch(value)
    if is_time or is_decimal or _DATE.fullmatch(value):
        with suppress(TOMLKitError):  # There is no such day.
            return tomlkit.value(value)
    return tomlkit.string(value)
