"""Prints for the commands. Whatever came from a note, a path or a client goes through `safe`."""

from __future__ import annotations

import json
import sys

import typer

from brain.base.envelope import failure
from brain.base.errors import BrainError
from brain.base.quoting import one_line


def safe(text: object) -> str:
    """Return the text as one line, in which nothing can steer the terminal."""
    return one_line(str(text).replace("\u00a0", " ").replace("\u200d", ""))


def print_json(value: object) -> None:
    """Print JSON in ASCII, which every terminal and pipe carries unharmed."""
    print(json.dumps(value, separators=(",", ":")))


def print_text(text: str) -> None:
    """Print several lines. A pipe gets them unchanged, in UTF-8, and a terminal so that nothing can steer it."""
    if sys.stdout.isatty():
        typer.echo("\n".join(safe(line.expandtabs()) for line in text.splitlines()))
    else:
        typer.echo(text.encode())


def remark(text: str) -> None:
    """Print a line on standard error."""
    typer.echo(f"brain: {safe(text)}", err=True)


def complain(error: BrainError, *, as_json: bool) -> None:
    if as_json:
        print_json(failure(error))
    remark(error.message)
    names = error.details.get("candidates") or error.details.get("paths", [])
    for name in names[:10]:
        typer.echo(f"  {safe(name)}", err=True)


def count(number: int, thing: str) -> str:
    """Return the number with its noun, such as "1 note" or "1,200 notes"."""
    noun = thing if number == 1 else f"{thing}s"
    return f"{number:,} {noun}"
