"""Prints for the commands. Whatever came from a note, a path or a client goes through `safe`."""

from __future__ import annotations

import errno
import json
import os
import re
import sys
from collections.abc import Iterable
from typing import NoReturn

import typer

from brain.base.envelope import failure
from brain.base.errors import BrainError
from brain.base.quoting import one_line

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def safe(text: object) -> str:
    """Return the text as one line, in which nothing can steer the terminal."""
    return one_line(str(text).replace("\u00a0", " ").replace("\u200d", ""))


def print_json(value: object) -> None:
    """Print JSON in ASCII, which every terminal and pipe carries unharmed."""
    print(json.dumps(value, separators=(",", ":")))


def print_text(text: str) -> None:
    """Print several lines. A pipe gets them unchanged, in UTF-8, and a terminal so that nothing can steer it."""
    print_exactly(f"{text}\n")


def print_exactly(text: str) -> None:
    """Do as `print_text` does, but give a pipe no line end of our own."""
    if not sys.stdout.isatty():
        _pipe(text)
    elif text:
        lines = re.split(r"\r\n|\r|\n", text.removesuffix("\n").removesuffix("\r"))
        typer.echo("\n".join(safe(line.expandtabs()) for line in lines))


def print_paths(paths: Iterable[str], *, null: bool = False) -> None:
    """Print each path on a line or, for `xargs -0`, with a NUL after it."""
    if null:
        _pipe("".join(f"{path}\0" for path in paths))
    else:
        print_exactly("".join(f"{_on_one_line(path)}\n" for path in paths))


def print_places(places: Iterable[tuple[str, int, str]]) -> None:
    """Print `path:line:text` for each, as editors and `fzf` read it."""
    if not sys.stdout.isatty():
        _pipe("".join(f"{_on_one_line(path)}:{line}:{text}\n" for path, line, text in places))
        return
    for path, line, text in places:
        typer.echo(f"{typer.style(safe(path), fg='cyan')}:{typer.style(line, fg='green')}:{safe(text.expandtabs(4))}")


def _on_one_line(path: str) -> str:
    """Another command must be able to open the path, so only what would break its line is escaped."""
    return _CONTROL.sub(lambda control: one_line(control[0]), path)


def _pipe(text: str) -> None:
    """A reader that has had enough, as `head` has, is no failure. Status 1 would say that nothing matched."""
    data = memoryview(text.encode(errors="backslashreplace"))
    try:
        sys.stdout.flush()
        while data:
            data = data[sys.stdout.buffer.write(data) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Windows reports a closed pipe as an invalid argument.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise
        os._exit(0)


def end_without_match(message: str) -> NoReturn:
    """Exit with status 1, as `rg` does. Only a person is told why."""
    if sys.stdout.isatty():
        remark(message)
    raise typer.Exit(1)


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
