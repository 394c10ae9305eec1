"""Shell completion for the names of folders and tools. A fault gives no offers, as a message would garble the line."""

import os
import re
from contextlib import suppress

import typer

from brain.access.which_vault import find_vault
from brain.base.errors import BrainError
from brain.base.places import Places

# Zsh evaluates what it is offered, and agents can name folders.
_PLAIN = re.compile(r"[\w /.,+-]+")


def folders(context: typer.Context, incomplete: str) -> list[str]:
    """Return the vault's folders, one level at a time."""
    above, slash, _ = incomplete.rpartition("/")
    with suppress(BrainError, OSError):
        root = find_vault(Places.find(), context.params.get("vault")).vault
        names = sorted(entry.name for entry in os.scandir(root / above.lstrip("/")) if entry.is_dir())
        paths = [above + slash + name for name in names if not name.startswith(".")]
        return [_word(path) for path in paths if _PLAIN.fullmatch(path)]
    return []


def tools(incomplete: str) -> list[str]:
    from brain.features import all_tools

    return sorted(name for name, tool in all_tools().items() if not tool.resource)


def _word(path: str) -> str:
    # Bash puts an offer on the line as it is. The other shells quote it.
    return path.replace(" ", "\\ ") if os.environ.get("_BRAIN_COMPLETE") == "complete_bash" else path
