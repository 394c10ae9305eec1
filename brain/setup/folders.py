"""Finds the folders that the owner types, and explains what agents may do in each."""

from __future__ import annotations

import os
from difflib import get_close_matches
from pathlib import Path

from brain.access.folders import rule_key
from brain.access.grants import Allowance, Mode
from brain.base.errors import BrainError, Code, Json
from brain.base.places import real_path
from brain.base.replies.owner import FolderRights
from indexer.notes.names import folder_of, is_within, with_ancestors

_WHOLE_TREE = 40


def find_folder(vault: Path, typed: str, *, otherwise: str | None = None) -> str:
    """Return the folder's real path in the vault. A misspelt one is refused, as its rule would protect nothing."""
    typed = typed.replace("\\", "/")
    path = Path(typed).expanduser() if typed.startswith("~/") else Path(typed)
    if path.is_absolute() and real_path(path).is_relative_to(vault):
        typed = real_path(path).relative_to(vault).as_posix()
    here = vault
    for step in (step for step in typed.split("/") if step not in ("", ".")):
        names = sorted(entry.name for entry in os.scandir(here) if entry.is_dir())
        found = _matching_name(step, names)
        if found is None:
            if otherwise is not None:
                return otherwise
            shown = [name for name in names if not name.startswith(".")]
            suggested = get_close_matches(step, shown) or shown
            near = [(here / name).relative_to(vault).as_posix() for name in suggested]
            message = f"{typed} is no folder of {vault}. Give its path from the vault's root."
            raise BrainError(Code.NOT_FOUND, message, candidates=near[:10])
        here /= found
    # A rule on a symlink would leave the same notes open under their real path.
    if real_path(here).is_relative_to(vault):
        here = real_path(here)
    return "" if here == vault else here.relative_to(vault).as_posix()


def _matching_name(typed: str, names: list[str]) -> str | None:
    """Return the name that is spelt as typed, else the first that a rule would take for the same."""
    if typed in names:
        return typed
    return next((name for name in names if rule_key(name) == rule_key(typed)), None)


def find_context(vault: Path, typed: str) -> str:
    """Return the real name of a context, which is a top-level folder."""
    folder = find_folder(vault, typed)
    if not folder or "/" in folder:
        message = f"{typed} is not a top-level folder. Name one that is, and use `brain perms` for those below."
        raise BrainError(Code.INVALID_REQUEST, message)
    return folder


def explain(row: FolderRights, allowance: Allowance) -> Json:
    """Return the most that agents may do in the folder of a row of the `folders` call, and what decides that."""
    path = row["path"]
    if not allowance.reaches(path):
        return {"agents": "none", "why": "not an allowed context" if path else "its own notes are in no context"}
    reasons = []
    decisions = [("read", row["read"], row["read_source"])]
    if row["read"]:
        decisions.append(("write", row["write"], row["write_source"]))
    for flag, is_allowed, source in decisions:
        if source is not None:
            verdict = "allowed" if is_allowed else "denied"
            reasons.append(f"{flag} {verdict} {_where(source, path)}")
    if row["renamed_from"]:
        reasons.append(f"was {row['renamed_from']}")
    if not row["read"]:
        level = "none"
    elif row["write"]:
        level = allowance.mode.value
    else:
        level = Mode.READ.value
    return {"agents": level, "why": ", ".join(reasons)}


def _where(source: str, path: str) -> str:
    """Say which folder, `source`, has the rule that decides for the folder at `path`."""
    if rule_key(source) == rule_key(path):
        return "here"
    return f"by {source}" if rule_key(source) else "by the root"


def outline(rows: list[Json], top: str, *, whole: bool) -> tuple[list[tuple[str, Json]], int]:
    """Return the tree below `top`, each row with its branch lines, and how many rows were left out to keep it short."""
    by_path = {row["path"]: row for row in rows if is_within(row["path"], top)}
    shown = set(by_path)
    if not whole and len(shown) > _WHOLE_TREE:
        ruled = (path for path, row in by_path.items() if _has_rule(row))
        leading_to_rules = with_ancestors(ruled)
        first_level = {path for path in shown if folder_of(path) == top}
        shown &= {top} | first_level | leading_to_rules
    children: dict[str, list[str]] = {}
    for path in sorted(shown - {top}, key=rule_key):
        children.setdefault(folder_of(path), []).append(path)
    lines: list[tuple[str, Json]] = []

    def walk(path: str, branch: str, indent: str) -> None:
        lines.append((branch, by_path[path]))
        below = children.get(path, [])
        for child in below:
            if child == below[-1]:
                walk(child, indent + "└─ ", indent + "   ")
            else:
                walk(child, indent + "├─ ", indent + "│  ")

    if top in by_path:
        walk(top, "", "")
    return lines, len(by_path) - len(lines)


def _has_rule(row: Json) -> bool:
    """Whether the row's folder has a rule of its own."""
    sources = (row["read_source"], row["write_source"])
    return any(source is not None and rule_key(source) == rule_key(row["path"]) for source in sources)
