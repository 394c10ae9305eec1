"""How a client starts the server. Clients run it from any folder, with a bare PATH and few variables."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain.access.grants import Mode, read_access
from brain.base.downloads import NETWORK_VARIABLES
from brain.base.envelope import ReplyForm
from brain.base.errors import BrainError, Json
from brain.base.places import Places, real_path
from brain.base.quoting import command_line
from brain.base.settings import read_settings

NAME = "brain"
# Without these, a server that a client starts would look for the access file and the models in other folders.
HOME_VARIABLES = ("BRAIN_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
_FOLDER_VARIABLES = (*HOME_VARIABLES, "HF_HOME", "HF_HUB_CACHE")


@dataclass(frozen=True, slots=True)
class Launch:
    """The command and environment with which a client starts the server."""

    name: str
    """What the client calls the server."""
    vault: Path
    program: list[str]
    env: dict[str, str]
    every: bool = False
    """Whether the server serves every vault that is set up."""
    mode: Mode | None = None
    """The most that the client may do. With None, the vault's own mode holds."""
    replies: ReplyForm = ReplyForm.TEXT

    @property
    def words(self) -> list[str]:
        """The whole command line, word by word."""
        vaults = ["--all-vaults"] if self.every else ["--vault", str(self.vault)]
        mode = ["--mode", self.mode.value] if self.mode else []
        return [*self.program, "mcp", *vaults, *mode, "--replies", self.replies.value]

    def command(self, *words: str) -> str:
        """Return a line for the owner to paste into any terminal. Windows' shells share no way to set a variable."""
        prefix: list[str] = []
        if self.env and sys.platform != "win32":
            prefix = ["env", *(f"{name}={value}" for name, value in self.env.items())]
        return command_line([*prefix, *self.program, *words])

    def entry(self) -> Json:
        """Return the part of a server's entry that is the same in every client's file."""
        command, *args = self.words
        entry: Json = {"command": command, "args": args}
        if self.env:
            entry["env"] = self.env
        return entry


def launch(vault: Path, *, every: bool = False, mode: Mode | None = None) -> Launch:
    vault = real_path(vault)
    name = NAME if every else _server_name(vault)
    return Launch(name, vault, _program(), _environment(), every, mode)


def _program() -> list[str]:
    """Return the command of this very installation, which need not be the one on PATH."""
    script = NAME + (".exe" if sys.platform == "win32" else "")
    for folder in (sysconfig.get_path("scripts"), os.path.dirname(sys.executable)):
        path = Path(folder, script)
        if path.is_file():
            return [str(path)]
    return [sys.executable, "-m", "brain"]


def _environment() -> dict[str, str]:
    """Return the variables of this shell that the server needs too, with absolute paths."""
    env = {}
    for name in _FOLDER_VARIABLES:
        if folder := os.environ.get(name, "").strip():
            env[name] = str(real_path(folder))
    if model := os.environ.get("BRAIN_MODEL", "").strip():
        is_folder = re.search(r"[/\\]|^[.~]", model) and os.path.isdir(os.path.expanduser(model))
        env["BRAIN_MODEL"] = str(real_path(model)) if is_folder else model
    return env


def network_variables() -> dict[str, str]:
    """Return the variables of this shell by which a model is downloaded or an endpoint reached."""
    return {name: value for name, value in sorted(os.environ.items()) if value and name.upper() in NETWORK_VARIABLES}


def key_variables() -> list[str]:
    """Return the names of the variables that hold credentials for the settings.

    Only those that are set in this shell count, so a key that was pasted in place of a name is never passed on.
    """
    with suppress(BrainError):
        return [name for name in read_settings(Places.find()).variables if name in os.environ]
    return []


def _server_name(vault: Path) -> str:
    """Return the server's name in a client's file.

    Only the default vault's is plain `brain`, so that others fit beside it.
    """
    default = None
    with suppress(BrainError):
        default = read_access(Places.find()).default
    if default in (None, vault):
        return NAME
    slug = re.sub(r"[^a-z0-9]+", "-", vault.name.lower())[:20].strip("-")
    return f"{NAME}-{slug or 'vault'}"
