"""What a section of the benchmarks found."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field
from typing import Literal

Cell = str | int | float | None
Comparison = Literal["at least", "at most", "under", "over"]
Plot = Literal["", "bars", "growth", "lines"]

_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt, "over": operator.gt}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    comparison: Comparison
    target: float
    met: bool


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    plot: Plot = ""
    """The first column is the x axis, and each other one a series."""


@dataclass
class Findings:
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)
    """The parts that failed while the rest was measured."""

    def judge(self, name: str, value: float, comparison: Comparison, target: float, unit: str = "") -> None:
        met = bool(_HOLDS[comparison](value, target))
        self.figures.append(Figure(name, float(value), unit, comparison, target, met))

    def table(self, title: str, rows: list[dict[str, Cell]], plot: Plot = "") -> None:
        """Each row maps column to cell. A row may lack some columns."""
        columns = list(dict.fromkeys(column for row in rows for column in row))
        if rows:
            self.tables.append(Table(title, columns, [[row.get(column) for column in columns] for row in rows], plot))
