"""Which entries in a client's file are brain's own, and what each serves."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from brain.access.grants import Access, Allowance, Mode, Pack, ToolSet, same_folder
from brain.base.envelope import ReplyForm
from brain.base.errors import Json
from brain.base.places import real_path
from brain.setup.launch import NAME

_VAULT_OPTIONS = ("--vault", "--vault-dir", "--notes-dir")
_CHOICES: dict[str, Sequence[str]] = {
    "--mode": list(Mode),
    "--pack": list(Pack),
    "--tools": list(ToolSet),
    "--replies": list(ReplyForm),
}
"""The other options of `brain mcp` that take a value. An entry with any further word is another program's."""
_ENTRY_POINT = b"from brain.cli import main"
"""The line that an installer writes into the `brain` script, and into its launcher on Windows."""
_LAUNCHER_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class OwnEntry:
    """An entry that starts `brain mcp`."""

    name: str
    stored: Json
    vaults: tuple[Path, ...]
    """The vaults that it names. With none, it serves the default one or `every` one."""
    every: bool
    options: dict[str, str]
    """Its other options, each with its value."""

    @property
    def mode(self) -> Mode | None:
        return Mode(self.options["--mode"].lower()) if "--mode" in self.options else None

    @property
    def disabled(self) -> bool:
        """Whether the client has been told not to start this entry."""
        return self.stored.get("enabled") is False or self.stored.get("disabled") is True

    def served(self, access: Access) -> list[Path]:
        """Return the vaults that this entry serves."""
        if self.every:
            return list(access.vaults)
        if self.vaults:
            return list(self.vaults)
        return [access.default] if access.default else []

    def serves(self, vault: Path, access: Access) -> bool:
        return any(path == vault or same_folder(path, vault) for path in self.served(access))

    def mode_in(self, vault: Path, access: Access) -> Mode:
        """Return the mode that this entry gets in a vault, once access to the vault is on."""
        asked = Allowance(self.mode) if self.mode else None
        allowed = access.entry(vault) or asked or Allowance()
        return allowed.within(asked).mode

    def arguments(self) -> list[str]:
        """Return the words that follow `mcp` on the entry's command line."""
        options = [word for option in self.options.items() for word in option]
        if self.every:
            return ["--all-vaults", *options]
        vaults = [word for path in self.vaults for word in ("--vault", str(path))]
        return [*vaults, *options]


def own_entries(servers: Json) -> list[OwnEntry]:
    """Return the entries that are surely brain's. Other products have commands of the same names."""
    entries = (_read(name, stored) for name, stored in servers.items() if isinstance(stored, dict))
    return [entry for entry in entries if entry and _is_this_product(entry) and not _has_another_home(entry)]


def variables_of(stored: Json) -> Json:
    return stored["env"] if isinstance(stored.get("env"), dict) else {}


def _read(name: str, stored: Json) -> OwnEntry | None:
    """Parse an entry. Returns None unless `brain mcp` would take every word of it."""
    arguments = _after_mcp(stored)
    if arguments is None:
        return None
    every = "--all-vaults" in arguments
    typed_vaults = []
    options = {}
    words = (word for word in arguments if word != "--all-vaults")
    for word in words:
        option, equals, value = word.partition("=")
        if not equals:
            value = next(words, "")
        if option in _VAULT_OPTIONS:
            typed_vaults.append(value)
        elif value.lower() in _CHOICES.get(option, ()):
            options[option] = value
        else:
            return None
    typed_vaults = typed_vaults or [str(variables_of(stored).get("BRAIN_VAULT") or "")]
    if any("\0" in typed for typed in typed_vaults):
        return None
    vaults = () if every else tuple(real_path(typed) for typed in typed_vaults if typed)
    return OwnEntry(name, stored, vaults, every, options)


def _after_mcp(stored: Json) -> list[str] | None:
    """Return the entry's arguments after `brain mcp`, `brain-mcp` or `-m brain mcp`.

    None if it starts none of these.
    """
    arguments = stored.get("args", [])
    if not isinstance(stored.get("command"), str) or not isinstance(arguments, list):
        return None
    words = [PureWindowsPath(stored["command"]).stem, *map(str, arguments)]
    if words[0] == f"{NAME}-mcp":
        return words[1:]
    if words[:2] == [NAME, "mcp"]:
        return words[2:]
    return words[4:] if words[1:4] == ["-m", NAME, "mcp"] else None


def _is_this_product(entry: OwnEntry) -> bool:
    """Whether the entry starts this product, and not another of the same name.

    A program that exists is recognised by its contents. Any other counts if its entry names a vault.
    """
    command: str = entry.stored["command"]
    names_vault = bool(entry.every or entry.vaults)
    if entry.stored.get("args", [])[:1] == ["-m"]:
        return names_vault or command == sys.executable
    program = None if "\0" in command else shutil.which(command)
    if not program:
        return names_vault
    # A client may have another PATH than this shell, so a bare command alone proves nothing.
    return _starts_brain(program) and (names_vault or os.path.isabs(command) or entry.name == NAME)


def _starts_brain(program: str) -> bool:
    try:
        with open(program, "rb") as file:
            return _ENTRY_POINT in file.read(_LAUNCHER_BYTES)
    except OSError:
        return False


def _has_another_home(entry: OwnEntry) -> bool:
    """Whether the entry has another BRAIN_HOME, and so obeys another access file.

    If its home is gone and this shell names one, the home counts as moved, and so as ours.
    """
    theirs = str(variables_of(entry.stored).get("BRAIN_HOME") or "").strip()
    ours = os.environ.get("BRAIN_HOME", "").strip()
    if not theirs:
        return False
    if not ours:
        return True
    return os.path.isdir(os.path.expanduser(theirs)) and real_path(theirs) != real_path(ours)
