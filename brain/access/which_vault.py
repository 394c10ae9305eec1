"""Chooses the vault that a command works on."""

from __future__ import annotations

import os
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from brain.access.grants import Access, last_known_access
from brain.access.moved_vaults import follow_move
from brain.base.errors import Code, Fixable
from brain.base.places import Places, real_path


class Source(Enum):
    """What chose a vault. The first that applies decides."""

    OPTION = auto()
    VARIABLE = auto()
    WORKING_FOLDER = auto()
    ONLY_VAULT = auto()
    DEFAULT_OF_SEVERAL = auto()


class Choice(NamedTuple):
    vault: Path
    source: Source

    @property
    def named(self) -> bool:
        return self.source in (Source.OPTION, Source.VARIABLE)


def find_vault(places: Places, option: str | None, *, check: bool = True, by_folder: bool = True) -> Choice:
    """Choose the vault, and bring its data along if it has moved. With `check`, it must exist.

    A server gives `by_folder=False`, as its client starts it in any folder.
    """
    choice = _choose(places, option, by_folder=by_folder)
    if check and not os.path.isdir(choice.vault):
        settings = {Source.OPTION: "--vault", Source.VARIABLE: "BRAIN_VAULT"}
        setting = settings.get(choice.source, "notesDir in the access file")
        fault = "is not a folder" if os.path.exists(choice.vault) else "does not exist"
        fix = f"Correct {setting}, or mount its drive. If it has moved, run `brain setup` with its new path."
        raise Fixable(Code.NOT_FOUND, f"The vault {choice.vault} {fault}.", fix)
    follow_move(places, choice.vault)
    return choice


def _choose(places: Places, option: str | None, *, by_folder: bool) -> Choice:
    if option:
        return Choice(real_path(option), Source.OPTION)
    if variable := os.environ.get("BRAIN_VAULT", "").strip():
        return Choice(real_path(variable), Source.VARIABLE)
    access = last_known_access(places)
    vault = _around_working_folder(access) if by_folder else None
    if vault:
        return Choice(vault, Source.WORKING_FOLDER)
    if access.default is None:
        fix = "Run `brain setup VAULT`, or name one with --vault or BRAIN_VAULT."
        raise Fixable(Code.INVALID_REQUEST, "No vault is set.", fix)
    return Choice(access.default, Source.DEFAULT_OF_SEVERAL if len(access.vaults) > 1 else Source.ONLY_VAULT)


def _around_working_folder(access: Access) -> Path | None:
    """Return the innermost set-up vault that holds the working folder."""
    try:
        here = real_path(os.getcwd())
    except OSError:  # The folder has been deleted.
        return None
    listed = (access.listed_as(folder) for folder in (here, *here.parents))
    return next((vault for vault in listed if vault), None)
