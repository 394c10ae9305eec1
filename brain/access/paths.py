"""Resolves a path that a caller gave to the file that it leads to, or refuses it."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from brain.base.errors import BrainError, Code
from indexer.apps.known import APP_MARKERS
from indexer.disk.folder import VaultFolder
from indexer.notes.names import fold, is_device, is_within

PATH_CHARS = 2000


def denied() -> BrainError:
    """Return the refusal of a path. It is the same whether or not anything is there."""
    message = "That path is outside what you may read. Use a path from search_notes or list_notes, or ask the owner."
    return BrainError(Code.PERMISSION_DENIED, message)


def locate(disk: VaultFolder, can_read: Callable[[str], bool], path: str) -> str:
    """Return the real, vault-relative spelling of an exact path, which need not exist.

    The caller must be allowed to read both the path as given and the one that it leads to.
    """

    def check(candidate: str) -> str:
        if disk.ignore.hides(candidate) or not can_read(candidate):
            raise denied()
        # With such a file the folder would count as an app's vault, where a .gitignore hides nothing.
        if disk.ignore.obeys_git and any(is_within(marker, fold(candidate)) for marker in APP_MARKERS):
            raise denied()
        return candidate

    root = disk.root
    asked = check(_relative(root, path))
    if asked in disk.spellings:
        return asked
    real = Path(os.path.realpath(root / _as_on_disk(root, asked)))
    if real == root or not real.is_relative_to(root):
        raise denied()
    return check(_as_on_disk(root, real.relative_to(root).as_posix()))


def _relative(root: Path, path: str) -> str:
    """Normalise a path to be relative to the root, and refuse one that would leave the vault."""
    if not path.strip() or "\x00" in path or len(path) > PATH_CHARS:
        message = f"A path must have 1 to {PATH_CHARS:,} characters and no NUL. Write it like Folder/Note.md."
        raise BrainError(Code.INVALID_REQUEST, message)
    if os.name == "nt":
        path = path.replace("\\", "/")
    path = path.removeprefix(f"{root.as_posix()}/")
    steps = [step for step in path.split("/") if step not in ("", ".")]
    if path.startswith("/") or not steps or ".." in path.replace("\\", "/").split("/"):
        raise denied()
    # On Windows a colon names a drive, or a hidden stream of another file.
    if os.name == "nt" and (":" in path or any(map(is_device, steps))):
        raise denied()
    return "/".join(steps)


def _as_on_disk(root: Path, path: str) -> str:
    """Spell each step of the path in the disk's Unicode form, and in the disk's case if it ignores case."""
    steps: list[str] = []
    for step in path.split("/"):
        folder = os.path.join(root, *steps)
        if not step.isascii() or _exists_in_other_case(folder, step):
            with suppress(OSError):
                step = _spelling(folder, step)
        steps.append(step)
    return "/".join(steps)


def _exists_in_other_case(folder: str, name: str) -> bool:
    swapped = name.swapcase()
    return swapped != name and os.path.lexists(os.path.join(folder, swapped))


def _spelling(folder: str, step: str) -> str:
    """Return the name in the folder that stands for `step`, or `step` itself if there is none."""
    names = os.listdir(folder)
    if step in names:
        return step
    if os.path.lexists(os.path.join(folder, step)):  # The disk takes this spelling for a name that it lists.
        matches = (name for name in names if fold(name) == fold(step))
    else:
        composed = unicodedata.normalize("NFC", step)
        matches = (name for name in names if unicodedata.normalize("NFC", name) == composed)
    return next(matches, step)
