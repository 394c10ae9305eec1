"""Spares a command the import of pydantic, with which Typer converts values. It would take a third of a search.

Only a value that is plainly right is taken here. Any other goes to Typer, which converts it or says what is wrong.
"""

from enum import Enum
from typing import Any

_NOT_PLAIN = object()


class PlainValues:
    """It stands in front of the converter of one of Typer's parameters."""

    def __init__(self, parameter: Any) -> None:
        self._converter = parameter.get_runtime_param
        parameter.get_runtime_param = lambda: self

    def coerce(self, value: object, param: Any, ctx: Any) -> object:
        plain = _plain(value, param)
        return self._converter().coerce(value, param=param, ctx=ctx) if plain is _NOT_PLAIN else plain


def _plain(value: object, parameter: Any) -> object:
    """Return what Typer would make of the value, or `_NOT_PLAIN`."""
    declared = parameter.type_descriptor
    wanted = declared.validation_annotation
    if value is None:
        return () if parameter.multiple or parameter.nargs == -1 else None
    if wanted in (str, bool) and isinstance(value, wanted):
        return value
    if wanted == list[str] and isinstance(value, list | tuple):
        return list(value)
    if isinstance(wanted, type) and issubclass(wanted, Enum):
        return next((choice for choice in wanted if value in (choice, choice.value)), _NOT_PLAIN)
    if wanted is int:
        return _number_within(str(value), declared.parameter_info.min, declared.parameter_info.max)
    return _NOT_PLAIN


def _number_within(text: str, least: int | None, most: int | None) -> object:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        return _NOT_PLAIN
    number = int(text)
    is_within = (least is None or number >= least) and (most is None or number <= most)
    return number if is_within else _NOT_PLAIN
