"""What is remembered of restricted folders between runs, in restricted-folders.json."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from brain.access.folders import FolderRules, Rule, rule_key
from brain.access.marks import attachment_version
from brain.base.storage import Malformed
from indexer.base import versioned
from indexer.base.files import private_folder, write_atomically
from indexer.notes.names import is_note

FILE_NAME = "restricted-folders.json"
VERSION = 2


class Trace(NamedTuple):
    """A file that is in a restricted folder, or was."""

    marks: tuple[str, ...]
    """Its version and its mark, then earlier ones, as a copy on another device may be behind."""
    inode: int
    """Its folder's."""
    left_at: float = 0.0


class Sighting(NamedTuple):
    """A folder, as it was first seen."""

    inode: int
    new_since: float | None
    """None once it is new no longer. 0 until it has held a file."""


@dataclass(slots=True)
class Traces:
    files: dict[str, Trace] = field(default_factory=dict)
    folders: dict[str, Sighting] | None = None
    """None until the vault's folders have been listed."""
    followed: dict[str, Rule] = field(default_factory=dict)
    """Each folder that took on a restriction, with the rule that it came from."""
    shared: set[str] = field(default_factory=set)
    """The versions that a readable file has too."""

    def packed(self) -> bytes:
        stored = {"files": self.files, "folders": self.folders, "followed": self.followed}
        return json.dumps({"version": VERSION, **stored, "shared": sorted(self.shared)}).encode()


def load(file: Path, rules: FolderRules) -> Traces:
    """Raises Malformed."""
    try:
        stored = json.loads(file.read_bytes())
        if stored.get("version", 1) == 1:
            return _from_first_version(stored, rules)
        versioned.check(stored, VERSION)
        files, folders = stored["files"].items(), stored["folders"]
        return Traces(
            {path: Trace(tuple(map(str, marks)), int(inode), float(at)) for path, (marks, inode, at) in files},
            folders and {path: Sighting(int(i), since and float(since)) for path, (i, since) in folders.items()},
            {path: Rule(str(old), read, write) for path, (old, read, write) in stored["followed"].items()},
            set(stored["shared"]),
        )
    except (FileNotFoundError, NotADirectoryError):
        return Traces()
    except OSError as error:
        raise Malformed(file, f"it is unreadable ({error.strerror})") from error
    except versioned.OtherVersion as error:
        raise Malformed(file, str(error)) from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Malformed(file, "it is damaged") from error


def _from_first_version(stored: dict[str, Any], rules: FolderRules) -> Traces:
    """It knew a note by the start of its revision, an attachment by its size, and none of the other folders."""
    traces = Traces()
    for old in stored["folders"]:
        folder = old["folder"]
        if rule_key(folder) != old["rule"] and (rule := rules.rules.get(old["rule"])):
            traces.followed[folder] = rule
        for name, known_by in old["files"].items():
            version = str(known_by) if is_note(name) else attachment_version(name, known_by)
            inode = 0 if "/" in name else int(old["inode"])
            traces.files[f"{folder}/{name}"] = Trace((version,), inode)
    return traces


def save(file: Path, packed: bytes) -> None:
    private_folder(file.parent)
    write_atomically(file, packed)
