"""The `properties` filter: from its JSON to conditions, and what to say when it cannot do what it seems to ask."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from brain.base.errors import BrainError, Code, Json
from indexer.notes.frontmatter import texts
from indexer.notes.values import OPERATORS, ORDERINGS, Condition, Kind, ordered
from indexer.view.view import View

_MOST_CONDITIONS = 50
_MOST_VALUES = 1000
_AS_TEXT = re.compile(r"(?i)\s*(?:[<>]=?|[!=]=|[≥≤≠]|not |(?:gte?|lte?)\b)|.*(?:\*|\d\.\.\d)")
_HOW = f'Give an object of {", ".join(OPERATORS)}, as in {{"rating": {{"gt": 6}}}}.'


def conditions_from(properties: Json, day_of: Callable[[str], str]) -> tuple[Condition, ...]:
    """`day_of` gives the ISO day for `today` or `7d`, and any other text as it is."""
    if len(texts(properties)) > _MOST_VALUES or len(properties) > _MOST_CONDITIONS:
        message = f"`properties` has more than {_MOST_CONDITIONS} names or {_MOST_VALUES:,} values. Give fewer."
        raise BrainError(Code.TOO_LARGE, message)
    return tuple(each for name, wanted in properties.items() for each in _conditions(name, wanted, day_of))


def _conditions(name: str, wanted: object, day_of: Callable[[str], str]) -> Iterator[Condition]:
    tests: Json = {"eq": wanted}
    if isinstance(wanted, dict):
        tests = {key.removeprefix("$"): value for key, value in wanted.items()}
    if not tests or tests.keys() - {*OPERATORS}:
        raise BrainError(Code.INVALID_REQUEST, f"`properties` has an unknown test for {name[:50]!r}. {_HOW}")
    bounds = []
    for test, value in tests.items():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict) for item in items) or not _fits(test, value):
            message = f"In `properties`, `{test}` takes {_what_it_takes(test)}. Correct it for {name[:50]!r}."
            raise BrainError(Code.INVALID_REQUEST, message)
        if test in ORDERINGS:
            text = texts(value)[0]
            bounds.append((test, day_of(text)))
        elif test == "exists":
            yield Condition(name, "exists" if texts(value) == ["true"] else "missing")
        elif not texts(value) and test != "in":
            yield Condition(name, "exists" if test == "ne" else "missing")
        elif test == "eq":
            yield from (_with_values(name, "in", [item]) for item in items)
        else:
            yield _with_values(name, test, items)
    if _is_reversed(dict(bounds)):
        message = f"In `properties`, {name[:50]!r} has a range that ends before it starts. 7d is ago, and +7d ahead."
        raise BrainError(Code.INVALID_REQUEST, message)
    if bounds:
        yield Condition(name, "within", bounds=tuple(bounds))


def _what_it_takes(test: str) -> str:
    if test == "exists":
        return "true or false"
    return "one number, date or text" if test in ORDERINGS else "values"


def _is_reversed(bounds: dict[str, str]) -> bool:
    first = ordered(bounds.get("gte") or bounds.get("gt", ""))
    last = ordered(bounds.get("lte") or bounds.get("lt", ""))
    return first.kind is last.kind is Kind.DATE and bool(first.value[: len(last.value)] > last.value)


def _fits(test: str, value: object) -> bool:
    if test == "exists":
        return texts(value) in (["true"], ["false"])
    if test in ORDERINGS:
        return len(texts(value)) == 1
    return test != "contains" or bool(texts(value))


def _with_values(name: str, test: str, items: list[object]) -> Condition:
    numbers = tuple(item for item in items if isinstance(item, int | float) and not isinstance(item, bool))
    return Condition(name, test, tuple(texts(items)), numbers)


def doubts(view: View, conditions: tuple[Condition, ...]) -> Iterator[str]:
    """Tell why the conditions may leave out notes that the caller meant."""
    for condition in conditions:
        name = condition.name
        column = view.values(name)
        if not column.is_known and condition.operator != "missing":
            yield unknown_property("properties", name)
        elif condition.operator == "in" and any(map(_AS_TEXT.match, condition.wanted)):
            if not column.passing(condition).any():
                yield f"In `properties`, text is compared as it is, and no note has this for {name[:50]!r}. {_HOW}"
        elif condition.is_about_days and (unsure := int(column.ambiguous().sum())):
            yield ambiguous_dates(name, unsure)
        elif condition.bounds and (odd := int(column.unordered(condition).sum())):
            yield (
                f"In {odd} notes, {name[:50]!r} is not the same kind of value as its bound (number, date or text), "
                "so they were left out. list_notes with `count_by` shows the values."
            )


def ambiguous_dates(name: str, notes: int) -> str:
    return (
        f"In {notes} notes, {name[:50]!r} is a date whose parts could be swapped, as in 03/04/2026, and its other "
        "values do not settle that. Those were taken as text, not as dates. They can be rewritten as YYYY-MM-DD."
    )


def unknown_property(argument: str, name: str) -> str:
    lacking = f"`{argument}` names {name[:50]!r}, which no note that you can read has."
    return f'{lacking} list_notes with count_by "*" shows the properties.'
