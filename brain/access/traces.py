"""What is remembered of restricted folders between runs, in restricted-folders.json."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from brain.access.folders import FLAGS, Flag, FolderRules, rule_key
from brain.base.storage import Malformed
from indexer.base import versioned
from indexer.notes.fingerprint import attachment_fingerprint
from indexer.notes.names import NOTE_SUFFIX

FILE_NAME = "restricted-folders.json"
VERSION = 3


class Trace(NamedTuple):
    """A file that is in a restricted folder, or was."""

    fingerprints: tuple[str, ...] = ()
    """The latest comes first. Earlier ones are kept because a copy on another device may be behind."""
    longest_line: str = ""
    """The fingerprint of that line, by which the note is known after an edit."""
    left_at: float = 0.0


class Hold(NamedTuple):
    """A restriction that a folder, or a single file in it, has taken over from the folder `origin`."""

    origin: str
    folder: str
    renamed_at: float = 0.0
    """When it became sure that the origin was renamed to this folder."""
    is_written: bool = False
    """Whether it has been written into the vault's rules. It goes on holding, as git may take that back."""


@dataclass(slots=True)
class Trail:
    """What is known of one kind of restriction: on reading, or on writing."""

    files: dict[str, Trace] = field(default_factory=dict)
    holds: dict[str, Hold] = field(default_factory=dict)
    common: set[str] = field(default_factory=set)
    """The fingerprints that are no evidence, as they are of stock text or lie in the open too."""


@dataclass(slots=True)
class Traces:
    version: int = VERSION
    trails: dict[Flag, Trail] = field(default_factory=lambda: {flag: Trail() for flag in FLAGS})
    ignored: dict[str, Trace] = field(default_factory=dict)
    ages: dict[str, tuple[float, list[str]]] | None = None
    """Since when each folder has had files of its own, and a few of them. None until the whole vault was seen."""

    def added_to(self, rules: FolderRules) -> FolderRules:
        """The rules with the holds. A hold ends here once the owner has given its folder a rule."""
        stated = rules.rules
        for flag, trail in self.trails.items():
            for path, hold in list(trail.holds.items()):
                allowed = getattr(stated.get(rule_key(hold.folder)), flag, None)
                if allowed or (allowed is False and not hold.renamed_at):
                    del trail.holds[path]
            rules = rules.denying(flag, trail.holds)
        return rules


FORMAT = TypeAdapter(Traces)


def load(file: Path, rules: FolderRules) -> Traces:
    """Raises Malformed."""
    try:
        stored = json.loads(file.read_bytes())
        stored = _version_1_as_2(stored, rules) if stored.get("version", 1) == 1 else stored
        stored = _version_2_as_3(stored, rules) if stored["version"] == 2 else stored
        versioned.check(stored, VERSION)
        return FORMAT.validate_python(stored)
    except (FileNotFoundError, NotADirectoryError):
        return Traces()
    except OSError as error:
        raise Malformed(file, f"it is unreadable ({error.strerror})") from error
    except versioned.OtherVersion as error:
        raise Malformed(file, str(error)) from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Malformed(file, "it is damaged") from error


def _version_1_as_2(stored: dict[str, Any], rules: FolderRules) -> dict[str, Any]:
    files, followed = {}, {}
    for old in stored["folders"]:
        if rule_key(old["folder"]) != old["rule"] and (rule := rules.rules.get(old["rule"])):
            followed[old["folder"]] = rule
        for name, known_by in old["files"].items():
            was_note = name.lower().endswith(NOTE_SUFFIX)  # Version 1 took other Markdown for an attachment.
            fingerprint = known_by if was_note else attachment_fingerprint(name, known_by)
            files[f"{old['folder']}/{name}"] = ([fingerprint], 0, 0.0)
    return {"version": 2, "files": files, "followed": followed, "folders": None}


def _version_2_as_3(stored: dict[str, Any], rules: FolderRules) -> dict[str, Any]:
    """Version 2 had one list for both flags, and knew a note by the start of its revision."""
    files = {path: (fingerprints, "", left_at) for path, (fingerprints, _, left_at) in stored["files"].items()}
    trails = {}
    for number, flag in enumerate(FLAGS, 1):
        holds = {new: (rule[0], new) for new, rule in stored["followed"].items() if rule[number] is False}
        denying = rules.denying(flag, holds)
        trails[flag] = {"holds": holds, "files": {p: files[p] for p in files if not denying.stated(p, flag).allowed}}
    ages = stored["folders"] and {name: (0.0, []) for name, (_, since) in stored["folders"].items() if since is None}
    return {"version": 3, "trails": trails, "ages": ages}
