"""Folders as the owner names them, and why agents may do what they may in each."""

from __future__ import annotations

import os
from difflib import get_close_matches
from pathlib import Path

from brain.access.folders import rule_key
from brain.access.grants import Allowance, Mode
from brain.base.errors import BrainError, Code, Json
from brain.base.places import real_path
from indexer.notes.names import folder_of, is_within, lineage

_WHOLE_TREE = 40


def find_folder(vault: Path, typed: str, *, otherwise: str | None = None) -> str:
    """The folder's real path in the vault. A misspelt one is refused, as its rule would protect nothing."""
    typed = typed.replace("\\", "/")
    if (whole := Path(typed).expanduser() if typed.startswith("~/") else Path(typed)).is_absolute():
        typed = real_path(whole).relative_to(vault).as_posix() if real_path(whole).is_relative_to(vault) else typed
    here = vault
    for step in (step for step in typed.split("/") if step not in ("", ".")):
        names = sorted(entry.name for entry in os.scandir(here) if entry.is_dir())
        found = step if step in names else next((name for name in names if rule_key(name) == rule_key(step)), None)
        if found is None:
            if otherwise is not None:
                return otherwise
            shown = [name for name in names if not name.startswith(".")]
            near = [(here / name).relative_to(vault).as_posix() for name in get_close_matches(step, shown) or shown]
            message = f"{typed} is no folder of {vault}. Give its path from the vault's root."
            raise BrainError(Code.NOT_FOUND, message, candidates=near[:10])
        here /= found
    # A rule on a symlink would leave the same notes open under their real path.
    here = real if (real := real_path(here)).is_relative_to(vault) else here
    return "" if here == vault else here.relative_to(vault).as_posix()


def find_context(vault: Path, typed: str) -> str:
    folder = find_folder(vault, typed)
    if not folder or "/" in folder:
        message = f"{typed} is not a top-level folder. Name one that is, and use `brain perms` for those below."
        raise BrainError(Code.INVALID_REQUEST, message)
    return folder


def explain(row: Json, allowance: Allowance) -> Json:
    """For a row of the `folders` call: the most that agents may do there, and what decides it."""
    path = row["path"]
    if not allowance.reaches(path):
        return {"agents": "none", "why": "not an allowed context" if path else "its own notes are in no context"}
    reasons = []
    for flag in ("read", "write") if row["read"] else ("read",):
        if (source := row[f"{flag}_source"]) is not None:
            where = "here" if rule_key(source) == rule_key(path) else f"by {source if rule_key(source) else 'the root'}"
            reasons.append(f"{flag} {'allowed' if row[flag] else 'denied'} {where}")
    if row["renamed_from"]:
        reasons.append(f"was {row['renamed_from']}")
    level = "none" if not row["read"] else (allowance.mode if row["write"] else Mode.READ).value
    return {"agents": level, "why": ", ".join(reasons)}


def outline(rows: list[Json], top: str, *, whole: bool) -> tuple[list[tuple[str, Json]], int]:
    """The tree below `top`, each row with its branch lines, and how many rows were left out to keep it short."""
    by_path = {row["path"]: row for row in rows if is_within(row["path"], top)}
    shown = set(by_path)
    if not whole and len(shown) > _WHOLE_TREE:
        ruled = (path for path, row in by_path.items() if _has_rule(row))
        shown &= {above for path in ruled for above in lineage(path)} | {
            top,
            *(p for p in shown if folder_of(p) == top),
        }
    children: dict[str, list[str]] = {}
    for path in sorted(shown - {top}, key=rule_key):
        children.setdefault(folder_of(path), []).append(path)
    lines: list[tuple[str, Json]] = []

    def walk(path: str, branch: str, indent: str) -> None:
        lines.append((branch, by_path[path]))
        for child in (below := children.get(path, [])):
            last = child == below[-1]
            walk(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))

    if top in by_path:
        walk(top, "", "")
    return lines, len(by_path) - len(lines)


def _has_rule(row: Json) -> bool:
    sources = (row["read_source"], row["write_source"])
    return any(source is not None and rule_key(source) == rule_key(row["path"]) for source in sources)
