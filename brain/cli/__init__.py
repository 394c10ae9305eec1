"""The `brain` command. Each module here adds its commands to `app`, and imports what is heavy only when they run."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module

from brain.base.errors import BrainError, io_error
from brain.cli.hook_guard import never_in_the_way

_ABOUT_THE_COMMAND = ("--help", "-h", "--version", "--install-completion", "--show-completion")
# Someone waits for these at every use, so each loads only its own module.
_LOADED_ALONE = {"search": "search", "similar": "search", "mcp": "agent", "call": "agent", "hook": "hook"}
_LOADED_ALONE |= dict.fromkeys(("read", "tasks", "ask"), "read")
_LOADED_ALONE |= {"list": "notes", "status": "index", "history": "history"}


def main(arguments: list[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    with never_in_the_way() if words[:2] == ["hook", "start"] else nullcontext():
        _run(words)


def _run(words: list[str]) -> None:
    """Run a command. This is the one place where errors become messages and an exit status."""
    with _without_collecting():
        from brain.access.token_upgrade import upgrade_tokens
        from brain.base.places import Places
        from brain.cli.app import app
        from brain.cli.output import complain

        _load_commands(words[0] if words else "")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if not words or (words[0].startswith("-") and words[0] not in _ABOUT_THE_COMMAND):
        words = ["serve", *words]
    try:
        # A server upgrades them itself, as it knows one more vault.
        if words[0] != "serve":
            upgrade_tokens(Places.find())
        app(words, prog_name="brain")
    except BrokenPipeError:
        os._exit(1)
    except (BrainError, OSError) as error:
        known = error if isinstance(error, BrainError) else io_error(error, f"use {error.filename or 'a file'}")
        complain(known, as_json="--json" in words)
        sys.exit(1)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Keep the garbage collector off what is imported here, also at the exit. Modules are never garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _load_commands(first_word: str) -> None:
    """Import the modules that add the commands: all of them, unless this command is loaded alone."""
    if first_word in _LOADED_ALONE:
        names = [_LOADED_ALONE[first_word]]
    else:
        import pkgutil

        names = [module.name for module in pkgutil.iter_modules(__path__)]
    for name in names:
        import_module(f"{__name__}.{name}")


def main_mcp() -> None:
    main(["mcp", *sys.argv[1:]])
