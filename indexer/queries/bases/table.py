"""The rows of a view: filtered, sorted, grouped and limited."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from indexer.queries.bases.definition import Definition, Expression, Junction, Order
from indexer.queries.bases.evaluate import Evaluator, Locals
from indexer.queries.bases.values import Mismatch, Value, is_empty, sort_key, text_of, to_json
from indexer.queries.bases.vault import Vault
from indexer.records import Entry, by_path


class Failure(NamedTuple):
    reason: str
    paths: dict[str, None]


class Table:
    """An expression that does not fit a file's values is empty for that file, and is listed in `failures`."""

    def __init__(self, view: Definition, vault: Vault, this: Entry, now: datetime) -> None:
        self._view, self._this, self._evaluator = view, this, Evaluator(vault, view.formulas, this, now)
        self.failures: dict[str, Failure] = {}

    def rows(self, files: Iterable[Entry]) -> list[Entry]:
        view = self._view
        rows = sorted((entry for entry in files if self._passes(view.filter, entry)), key=by_path)
        for order in reversed(view.sort):
            rows = self._sorted(rows, order)
        rows = rows[: view.limit]
        if not view.group:
            return rows
        if view.shown_groups is None:
            return self._sorted(rows, view.group)
        places = {text_of(_as_value(name)): place for place, name in enumerate(view.shown_groups)}
        groups = {entry.id: text_of(self._value(view.group.by, entry)) for entry in rows}
        return sorted(
            (entry for entry in rows if groups[entry.id] in places), key=lambda entry: places[groups[entry.id]]
        )

    def cells(self, entry: Entry) -> dict[str, object]:
        return {column.text: to_json(self._value(column, entry)) for column in self._view.columns}

    def group(self, entry: Entry) -> object:
        return to_json(self._value(self._view.group.by, entry)) if self._view.group else None

    def summaries(self, rows: list[Entry]) -> dict[str, object]:
        found = {}
        for column, summary in self._view.summaries:
            values = [self._value(column, entry) for entry in rows]
            found[column.text] = to_json(self._value(summary, self._this, {"values": values}))
        return found

    def _value(self, expression: Expression, entry: Entry, names: Locals | None = None) -> Value:
        try:
            return self._evaluator.value(expression.node, entry, names)
        except Mismatch as mismatch:
            self.failures.setdefault(expression.text, Failure(str(mismatch), {})).paths[entry.path] = None
            return None

    def _passes(self, test: Expression | Junction, entry: Entry) -> bool:
        if isinstance(test, Expression):
            return bool(self._value(test, entry))
        outcomes = (self._passes(part, entry) for part in test.parts)
        # Obsidian saves a group of filters that is still empty, and ignores it.
        return all(outcomes) if test.kind == "and" or not test.parts else any(outcomes) == (test.kind == "or")

    def _sorted(self, rows: list[Entry], order: Order) -> list[Entry]:
        """Rows without a value come last, in either direction."""
        values = [(entry, self._value(order.by, entry)) for entry in rows]
        filled = [(entry, sort_key(value)) for entry, value in values if not is_empty(value)]
        filled.sort(key=lambda pair: pair[1], reverse=order.descending)
        return [*(entry for entry, _ in filled), *(entry for entry, value in values if is_empty(value))]


def _as_value(written: object) -> Value:
    return written if isinstance(written, str | bool | float | None) else str(written)
