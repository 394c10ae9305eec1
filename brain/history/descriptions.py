"""Say in words what a change did, for the owner. A description is one line; a long batch adds one for each step."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from posixpath import commonpath
from typing import NamedTuple

from brain.base.errors import Json
from brain.base.quoting import one_line
from brain.base.wording import count
from indexer.notes.names import folder_of, is_within

_QUOTED_CHARS = 40
_NAMED_PROPERTIES = 4
_NAMED_STEPS = 3
_UNDID = "Undid: "
_REDID = "Redid: "
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""An agent chooses the words that are quoted. With these it could break the line, or turn the rest of it around."""
_STEP_NOUNS = {
    "write_note": "write",
    "append_note": "addition",
    "edit_note": "edit",
    "update_properties": "property change",
    "move_note": "move",
    "rename_tag": "tag rename",
    "delete_note": "deletion",
}


class Deed(NamedTuple):
    """One call of a tool, and what came of it."""

    tool: str
    arguments: Json
    """They are empty for a change that was stored without a description."""
    files: Sequence[tuple[str | None, str | None]]
    """The old and the new path of each file. Those that the call named come before those that link to them."""
    made: Sequence[str] = ()
    pruned: Sequence[str] = ()

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(target or source or "" for source, target in self.files))

    @property
    def named(self) -> str:
        """The path of the file that the call named."""
        return next(iter(self.paths), "")


def describe(deed: Deed) -> str:
    """Return a sentence such as "Renamed the tag #draft to #review in 12 files"."""
    words = _WORDS.get(deed.tool, _changed)(deed)
    escaped = _CONTROLS.sub(lambda control: one_line(control[0]), words.replace("\n", " "))
    line = escaped.encode(errors="replace").decode()
    return line[:1].upper() + line[1:]


def describe_batch(steps: list[Deed], files: int) -> str:
    """Return a line for the whole batch, followed by one for each step if they are too many to name there."""
    lines = list(map(describe, steps))
    if len(lines) <= _NAMED_STEPS:
        return "; ".join([*lines[:1], *(line[:1].lower() + line[1:] for line in lines[1:])])
    tools = Counter(step.tool for step in steps).most_common()
    kinds = [count(number, _STEP_NOUNS[tool]) for tool, number in tools]
    return "\n".join([f"Made {_listed(kinds)} in {count(files, 'file')}", *lines])


def describe_undo(title: str) -> str:
    """Describe the undo of a change whose description has this first line."""
    if title.startswith(_UNDID):
        return _REDID + title.removeprefix(_UNDID)
    return _UNDID + title.removeprefix(_REDID)


def _changed(deed: Deed) -> str:
    return f"changed {_subject(deed)}"


def _undid(deed: Deed) -> str:
    return f"undid a change to {_subject(deed)}"


def _wrote(deed: Deed) -> str:
    return f"{'created' if _is_new(deed) else 'rewrote'} {_subject(deed)}"


def _appended(deed: Deed) -> str:
    if _is_new(deed):
        return f"created {_subject(deed)}"
    verb = "added to the start of" if deed.arguments.get("position") == "start" else "appended to"
    return f"{verb} {_section(deed)}{_subject(deed)}"


def _edited(deed: Deed) -> str:
    given = deed.arguments
    is_of_one_note = bool(given.get("path"))
    where = deed.named + _links_updated(len(deed.paths) - 1) if is_of_one_note else _subject(deed)
    if given.get("new_heading"):
        return f"renamed the heading {_quoted(given['heading'])} to {_quoted(given['new_heading'])} in {where}"
    if given.get("task"):
        return f"marked a task as {given['task']} in {where}"
    old = given.get("old_text") or ""
    new = given.get("new_text") or ""
    if not old or not all(map(_is_short, (old, new))):
        return f"edited {_section(deed)}{where}"
    matched = f"the pattern {_quoted(old)}" if given.get("regex") else _quoted(old)
    return f"replaced {matched} with {_quoted(new)} in {where}" if new else f"removed {matched} from {where}"


def _set_properties(deed: Deed) -> str:
    given = deed.arguments
    renamed = given.get("rename") or {}
    values = given.get("set") or {}
    actions = [
        *(f"renamed the property {_quoted(old)} to {_quoted(new)}" for old, new in renamed.items()),
        *(f"set {_quoted(name)} to {_quoted(value)}" for name, value in values.items()),
        *(f"removed the property {_quoted(name)}" for name in given.get("unset", ())),
    ]
    if not actions:
        return f"changed the properties of {_subject(deed)}"
    if len(actions) > _NAMED_PROPERTIES:
        actions[_NAMED_PROPERTIES - 1 :] = [f"changed {len(actions) - _NAMED_PROPERTIES + 1:,} more properties"]
    return f"{_listed(actions)} in {_subject(deed)}"


def _moved(deed: Deed) -> str:
    moves = [(source, target) for source, target in deed.files if source and target and source != target]
    links = _links_updated(len(deed.files) - len(moves))
    folder = min(deed.pruned, key=len, default="")
    if not moves:
        return f"moved the folder {folder} to {deed.arguments.get('to') or min(deed.made, key=len, default='')}"
    source, target = moves[0]
    if folder and is_within(source, folder):
        new_folder = target.removesuffix(source.removeprefix(folder))
        return f"moved the folder {folder} to {new_folder}, with {count(len(moves), 'file')}{links}"
    children = f", with {count(len(moves) - 1, 'note')} below it" if moves[1:] else ""
    return f"moved {source} to {target}{children}{links}"


def _deleted(deed: Deed) -> str:
    heir = deed.arguments.get("redirect_to")
    linking = len(deed.files) - 1
    if heir and linking:
        return f"deleted {deed.named}, and led the links in {count(linking, 'file')} to {heir}"
    return f"deleted {deed.named}{_links_updated(linking)}"


def _retagged(deed: Deed) -> str:
    if not deed.arguments:
        return f"renamed a tag in {_subject(deed)}"
    old, new = (deed.arguments[name].strip().lstrip("#") for name in ("tag", "to"))
    return f"renamed the tag #{old} to #{new} in {_subject(deed)}"


def _created(deed: Deed) -> str:
    new_files = [target for source, target in deed.files if target and not source]
    return f"created {new_files[0] if new_files else _subject(deed)}"


def _imported(deed: Deed) -> str:
    folder = commonpath([folder_of(path) for path in deed.paths])
    return f"imported {count(len(deed.paths), 'chat')} into {folder or 'the vault'}"


_WORDS: dict[str, Callable[[Deed], str]] = {
    "write_note": _wrote,
    "append_note": _appended,
    "edit_note": _edited,
    "update_properties": _set_properties,
    "move_note": _moved,
    "delete_note": _deleted,
    "rename_tag": _retagged,
    "create_page": _created,
    "create_context": _created,
    "import_chats": _imported,
    "undo_change": _undid,
}


def _subject(deed: Deed) -> str:
    """Name the one file or folder, or count the files."""
    paths = deed.paths
    if not paths:
        return f"the folder {min([*deed.made, *deed.pruned], key=len, default='')}"
    return paths[0] if len(paths) == 1 else count(len(paths), "file")


def _is_new(deed: Deed) -> bool:
    return all(source is None for source, _ in deed.files)


def _section(deed: Deed) -> str:
    heading = deed.arguments.get("heading")
    return f"{_quoted(heading)} in " if heading else ""


def _links_updated(files: int) -> str:
    return f", and updated the links in {count(files, 'file')}" if files > 0 else ""


def _is_short(text: str) -> bool:
    return len(text) <= _QUOTED_CHARS and "\n" not in text


def _quoted(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > _QUOTED_CHARS:
        text = f"{text[:_QUOTED_CHARS]}…"
    return f"“{text}”" if isinstance(value, str) else text


def _listed(items: list[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
