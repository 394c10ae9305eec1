"""Arithmetic and comparison. With a missing value, a sum is missing and a comparison is false."""

from __future__ import annotations

import math
import operator
from datetime import datetime

from indexer.queries.bases.values import (
    Duration,
    Link,
    Mismatch,
    Value,
    as_date,
    as_duration,
    as_number,
    equal,
    text_of,
    type_of,
)

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": math.fmod}


def apply(sign: str, left: Value, right: Value) -> Value:
    if sign in ("==", "!="):
        return equal(left, right) == (sign == "==")
    if sign in _ORDER:
        return left is not None and right is not None and bool(_ORDER[sign](*_comparable(left, right)))
    if isinstance(left, datetime) and sign in "+-":
        if duration := as_duration(right):
            return duration.times(1 if sign == "+" else -1).after(left)
        if sign == "-" and (other := as_date(right)):
            return Duration(seconds=(left - other).total_seconds())
    if isinstance(left, Duration) and (changed := _with_duration(sign, left, right)):
        return changed
    if sign == "+" and isinstance(left, list) and isinstance(right, list):
        return left + right
    if sign == "+" and (isinstance(left, str | Link) or isinstance(right, str | Link)):
        return text_of(left) + text_of(right)
    if left is None or right is None:
        return None
    one = _amount(left)
    another = _amount(right)
    if one is None or another is None:
        raise Mismatch(f"{sign} does not take a {type_of(left)} and a {type_of(right)}")
    return None if sign in "/%" and not another else _ARITHMETIC[sign](one, another)


def _with_duration(sign: str, left: Duration, right: Value) -> Duration | None:
    if sign in "+-" and (other := as_duration(right)):
        other = other.times(1 if sign == "+" else -1)
        return Duration(left.months + other.months, left.seconds + other.seconds)
    return left.times(right) if sign == "*" and isinstance(right, float) else None


def _amount(value: Value) -> float | None:
    """Beside a number, a duration is its milliseconds, as in `(now() - born) / 86400000`."""
    return value.total_seconds * 1000 if isinstance(value, Duration) else as_number(value)


def _comparable(left: Value, right: Value) -> tuple[Value, Value]:
    if isinstance(left, str) and isinstance(right, str):
        return left, right
    for convert in (as_date, _amount, lambda value: _amount(as_duration(value))):
        if (one := convert(left)) is not None and (other := convert(right)) is not None:
            return one, other
    raise Mismatch(f"a {type_of(left)} and a {type_of(right)} have no order")
