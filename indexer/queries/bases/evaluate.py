"""Work out an expression for a file, within limits on depth and work."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache

from indexer.queries.bases import operators
from indexer.queries.bases.functions import FOR_ANY, GLOBAL, METHODS, TEXT_CHARS, field_of, too_long
from indexer.queries.bases.syntax import DEPTH, BaseError, Node
from indexer.queries.bases.values import Link, Mismatch, Regex, Value, as_date, relative, text_of, type_of
from indexer.queries.bases.vault import VAULT_METHODS, Vault
from indexer.records import Entry

STEPS_FOR_A_FILE = 1_000_000
SECONDS = 20
_CHARS_FOR_A_STEP = 16
FUNCTION_NAMES = frozenset({*GLOBAL, "if", "now", "today", "link", "file"})
_LOOPS = ("filter", "map", "reduce")
METHOD_NAMES = frozenset({*FOR_ANY, *VAULT_METHODS, *_LOOPS, "relative"}.union(*METHODS.values()))
_TOO_MUCH = "The base takes too much work. Simplify its formulas, or narrow it with `scope`."
regex_of = lru_cache(64)(Regex)
Locals = Mapping[str, Value]


class Evaluator:
    def __init__(self, vault: Vault, formulas: Mapping[str, Node], this: Entry, now: datetime) -> None:
        self._vault = vault
        self._formulas = formulas
        self._this = this
        self._now = now.replace(tzinfo=None)
        self._methods = METHODS | vault.methods()
        self._deadline = time.monotonic() + SECONDS
        self._entry = this
        self._steps = 0
        self._known: dict[str, Value] = {}

    def value(self, node: Node, entry: Entry, names: Locals | None = None) -> Value:
        """Raises Mismatch if this file's values do not fit, and BaseError at a limit."""
        if entry is not self._entry or names:
            self._entry = entry
            self._steps = 0
            self._known = {}
        self._keep_time()
        try:
            return self._value(node, names or {})
        except (TypeError, ValueError, ArithmeticError, OSError) as error:
            raise Mismatch("a function got arguments that it does not take, or a value is out of range") from error
        except RecursionError as error:
            raise BaseError("The base's formulas nest too deeply.") from error

    def _keep_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise BaseError(_TOO_MUCH)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > STEPS_FOR_A_FILE:
            raise BaseError(_TOO_MUCH)

    def _weight(self, value: Value, room: int = DEPTH) -> int:
        """Spend steps for a value's size while it is counted, so that a list that doubles itself is stopped early."""
        if not isinstance(value, list | dict):
            size = _length(value)
            if size > TEXT_CHARS:
                raise too_long()
            self._spend(weight := 1 + size // _CHARS_FOR_A_STEP)
            return weight
        if not room:
            raise BaseError(f"A formula makes lists that nest deeper than {DEPTH} levels.")
        self._spend(1)
        return 1 + sum(self._weight(item, room - 1) for item in (value.values() if isinstance(value, dict) else value))

    def _value(self, node: Node, names: Locals) -> Value:
        value = self._worked_out(node, names)
        self._keep_time()
        self._weight(value)
        return value

    def _worked_out(self, node: Node, names: Locals) -> Value:
        kind, word, parts = node
        match kind:
            case "constant":
                return word
            case "name":
                return names[word] if word in names else self._named(word)
            case "field":
                return self._field(parts[0], word, names)
            case "binary":
                return operators.apply(word, self._value(parts[0], names), self._value(parts[1], names))
            case "both":
                return all(self._value(part, names) for part in parts)
            case "either":
                return any(self._value(part, names) for part in parts)
            case "negation":
                return not self._value(parts[0], names)
            case "signed":
                return operators.apply("*", self._value(parts[0], names), -1.0 if word == "-" else 1.0)
            case "call":
                return self._call(word, parts, names)
            case "method":
                return self._method(word, self._value(parts[0], names), parts[1:], names)
            case "index":
                return self._index(parts[0], self._value(parts[1], names), names)
            case "regex":
                return regex_of(word)
            case "object":
                return {pair.value: self._value(pair.parts[0], names) for pair in parts}
        return [self._value(part, names) for part in parts]

    def _named(self, name: str) -> Value:
        if name in ("file", "this"):
            return self._entry if name == "file" else self._this
        return (
            self._vault.field(self._entry, "properties") if name == "note" else self._vault.property(self._entry, name)
        )

    def _field(self, owner: Node, name: str, names: Locals) -> Value:
        if owner.kind == "name" and owner.value == "formula":
            return self._formula(name)
        if owner.kind == "name" and owner.value == "note":
            return self._vault.property(self._entry, name)
        if owner.kind == "name" and owner.value == "this" and name != "file":
            return self._this_field(name)
        value = self._value(owner, names)
        return self._vault.field(value, name) if isinstance(value, Entry) else field_of(value, name)

    def _this_field(self, name: str) -> Value:
        if name == "note":
            return self._vault.field(self._this, "properties")
        stated = self._vault.property(self._this, name)
        return self._vault.field(self._this, name) if stated is None else stated

    def _formula(self, name: str) -> Value:
        if name not in self._formulas:
            raise Mismatch("there is no such formula")
        if name not in self._known:
            self._known[name] = self._value(self._formulas[name], {})
        return self._known[name]

    def _index(self, owner: Node, index: Value, names: Locals) -> Value:
        if not isinstance(index, float):
            return None if index is None else self._field(owner, text_of(index), names)
        items = self._value(owner, names)
        if not isinstance(items, list | str | None):
            raise Mismatch(f"a {type_of(items)} has no numbered items")
        return items[int(index)] if items and -len(items) <= index < len(items) else None

    def _call(self, name: str, parts: tuple[Node, ...], names: Locals) -> Value:
        if name == "if":
            condition, *branches = parts
            chosen = branches[:1] if self._value(condition, names) else branches[1:2]
            return self._value(chosen[0], names) if chosen else None
        if name in ("now", "today"):
            return self._now if name == "now" else METHODS["date"]["date"](self._now)
        arguments = [self._value(part, names) for part in parts]
        if name in ("link", "file"):
            target, *label = arguments
            return (
                self._vault.link(target, self._entry, *label)
                if name == "link"
                else self._vault.file(target, self._entry)
            )
        return GLOBAL[name](*arguments)

    def _method(self, name: str, owner: Value, parts: tuple[Node, ...], names: Locals) -> Value:
        if name in _LOOPS and isinstance(owner, list):
            return self._loop(name, owner, parts, names)
        arguments = [self._value(part, names) for part in parts]
        if name in FOR_ANY:
            return FOR_ANY[name](owner, *arguments)
        if owner is None:
            return None
        if isinstance(owner, list | str) and name.startswith("contains"):
            self._spend(self._weight(owner) * self._weight(arguments) // 4)
        if method := self._methods.get(type_of(owner), {}).get(name):
            return method(owner, *arguments)
        if name == "relative" and (moment := as_date(owner)):
            return relative((moment - self._now).total_seconds())
        return self._as_another_type(name, owner, arguments)

    def _as_another_type(self, name: str, owner: Value, arguments: list[Value]) -> Value:
        """A link is also its text, and so is a date that was written as text."""
        if (
            isinstance(owner, Link)
            and name.startswith("contains")
            and all(isinstance(each, Link | Entry) for each in arguments)
        ):
            return METHODS["list"][name]([owner], *arguments)
        if isinstance(owner, Link | datetime) and name in METHODS["string"]:
            return METHODS["string"][name](owner.target if isinstance(owner, Link) else text_of(owner), *arguments)
        if isinstance(owner, str) and name == "asFile":
            return self._vault.file(owner, self._entry)
        raise Mismatch(f"a {type_of(owner)} has no {name}()")

    def _loop(self, name: str, items: list[Value], parts: tuple[Node, ...], names: Locals) -> Value:
        body, *rest = parts
        results = []
        outcome = self._value(rest[0], names) if rest else None
        for index, item in enumerate(items):
            own = {"value": item, "index": float(index)}
            if name == "reduce":
                own["acc"] = outcome
            outcome = self._value(body, {**names, **own})
            if name == "map":
                results.append(outcome)
            elif outcome:
                results.append(item)
        return outcome if name == "reduce" else results


def _length(value: Value) -> int:
    if isinstance(value, Link):
        return len(value.target) + len(value.label)
    return len(value) if isinstance(value, str) else 0
