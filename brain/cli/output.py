"""Printing. Whatever came from a note, a path or a client goes through `safe`."""

from __future__ import annotations

import json

import typer

from brain.base.envelope import failure
from brain.base.errors import BrainError
from brain.base.quoting import one_line


def safe(text: object) -> str:
    """One line in which nothing can steer the terminal."""
    return one_line(str(text).replace("\u00a0", " ").replace("\u200d", ""))


def print_json(value: object) -> None:
    """In ASCII, which every terminal and pipe carries unharmed."""
    print(json.dumps(value, separators=(",", ":")))


def remark(text: str) -> None:
    typer.echo(f"brain: {safe(text)}", err=True)


def complain(error: BrainError, *, as_json: bool) -> None:
    if as_json:
        print_json(failure(error))
    remark(error.message)
    for named in (error.details.get("candidates") or error.details.get("paths", []))[:10]:
        typer.echo(f"  {safe(named)}", err=True)


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
