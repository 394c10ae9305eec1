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
from brain.base.errors import BrainError, Json
from brain.base.places import Places, real_path
from brain.base.quoting import command_line
from brain.base.settings import read_settings

NAME = "brain"
# Without these, a server that a client starts would look for the access file and the models in other folders.
HOME_VARIABLES = ("BRAIN_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
_FOLDER_VARIABLES = (*HOME_VARIABLES, "HF_HOME", "HF_HUB_CACHE")
_NETWORK_VARIABLES = ("HF_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE")


@dataclass(frozen=True, slots=True)
class Launch:
    name: str
    """What the client calls the server."""
    vault: Path
    program: list[str]
    env: dict[str, str]
    every: bool = False
    """It serves every vault that is set up."""
    mode: Mode | None = None
    """None follows the vault's mode."""

    @property
    def words(self) -> list[str]:
        vaults = ["--all-vaults"] if self.every else ["--vault", str(self.vault)]
        return [*self.program, "mcp", *vaults, *(["--mode", self.mode.value] if self.mode else [])]

    def command(self, *words: str) -> str:
        """A line for the owner to paste into any terminal. Windows' shells share no way to set a variable."""
        variables = [f"{name}={value}" for name, value in self.env.items() if sys.platform != "win32"]
        return command_line([*(["env", *variables] if variables else []), *self.program, *words])

    def entry(self) -> Json:
        """The form that every client's file takes."""
        command, *args = self.words
        return {"command": command, "args": args} | ({"env": self.env} if self.env else {})


def launch(vault: Path, *, every: bool = False, mode: Mode | None = None) -> Launch:
    vault = real_path(vault)
    return Launch(NAME if every else _server_name(vault), vault, _program(), _environment(), every, mode)


def _program() -> list[str]:
    """The command of this very installation, which need not be the one on PATH."""
    script = NAME + (".exe" if sys.platform == "win32" else "")
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable))
    found = next((path for folder in folders if (path := Path(folder, script)).is_file()), None)
    return [str(found)] if found else [sys.executable, "-m", "brain"]


def _environment() -> dict[str, str]:
    env = {name: str(real_path(value)) for name in _FOLDER_VARIABLES if (value := os.environ.get(name, "").strip())}
    if model := os.environ.get("BRAIN_MODEL", "").strip():
        is_folder = re.search(r"[/\\]|^[.~]", model) and os.path.isdir(os.path.expanduser(model))
        env["BRAIN_MODEL"] = str(real_path(model)) if is_folder else model
    return env


def network_variables() -> dict[str, str]:
    """Those that are set here, and by which a model is downloaded or an endpoint reached."""
    return {name: value for name, value in sorted(os.environ.items()) if value and name.upper() in _NETWORK_VARIABLES}


def key_variables() -> list[str]:
    """Those that are set here, and hold credentials for the settings. A key pasted in place of a name is no name."""
    with suppress(BrainError):
        return [name for name in read_settings(Places.find()).variables if name in os.environ]
    return []


def _server_name(vault: Path) -> str:
    """The default vault is plain `brain`, so that a second vault can be connected beside it."""
    default = None
    with suppress(BrainError):
        default = read_access(Places.find()).default
    if default in (None, vault):
        return NAME
    return f"{NAME}-{re.sub(r'[^a-z0-9]+', '-', vault.name.lower())[:20].strip('-') or 'vault'}"
