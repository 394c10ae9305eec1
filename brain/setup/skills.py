"""Install the agent skills that ship in the package."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from brain.base.errors import io_error
from brain.base.places import home_folder
from brain.base.skills import shipped
from brain.setup.clients import folder_from
from indexer.base.files import write_atomically


@dataclass(frozen=True, slots=True)
class Installed:
    """The outcome of installing one skill."""

    name: str
    file: Path
    state: Literal["installed", "unchanged", "updated"]
    backup: Path | None = None
    """A copy of the text that was there before, as the user may have edited it."""


def usual_folders() -> list[Path]:
    """Return the skill folders of the clients that have left a trace here, or both folders if none has.

    Claude Code reads the first. Codex and Cursor share the second.
    """
    home = home_folder()
    claude = folder_from("CLAUDE_CONFIG_DIR", ".claude")
    shared = home / ".agents"
    traces = {
        claude: [claude, home / ".claude.json"],
        shared: [shared, folder_from("CODEX_HOME", ".codex"), home / ".cursor"],
    }
    found = [folder for folder, signs in traces.items() if any(sign.exists() for sign in signs)]
    return [folder / "skills" for folder in found or traces]


def install(folder: Path) -> list[Installed]:
    try:
        return [_install(name, text, folder / name / "SKILL.md") for name, text in shipped().items()]
    except OSError as error:
        raise io_error(error, f"install the skills in {folder}") from error


def _install(name: str, text: bytes, file: Path) -> Installed:
    old = file.read_bytes() if file.exists() else None
    if old == text:
        return Installed(name, file, "unchanged")
    file.parent.mkdir(parents=True, exist_ok=True)
    backup = None
    if old is not None:
        paths = (file.with_name(f"SKILL.md.old{number}") for number in count(1))
        backup = next(path for path in paths if not path.exists())
        write_atomically(backup, old, 0o644)
    write_atomically(file, text, 0o644)
    return Installed(name, file, "updated" if backup else "installed", backup)
