"""Daily notes and templates, where the vault's settings put them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime

from brain.base.errors import BrainError, Code
from brain.edits.outlines import with_app_properties
from brain.edits.templates import filled
from brain.framework.arguments import read_moment
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.names import link_target
from brain.framework.receivers.reader import Reader
from indexer.apps.settings import AppSettings
from indexer.notes.dates import date_in_path
from indexer.notes.dating import dating_properties
from indexer.notes.decode import decode
from indexer.notes.names import NOTE_SUFFIX, fold, is_note, name_of, without_suffix
from indexer.records import Entry

MOST_TEMPLATES = 50
_MOST_CANDIDATES = 10
_EARLIEST_YEAR = 1000


def one_of(path: str, daily: str) -> None:
    if bool(path) == bool(daily):
        raise BrainError(Code.INVALID_REQUEST, "Give either `path` or `daily`.")


def day_of(daily: str, now: datetime) -> date:
    with suppress(BrainError):
        day = read_moment("daily", daily, now).date()
        if day.year > _EARLIEST_YEAR:
            return day
    raise BrainError(Code.INVALID_REQUEST, "`daily` is not a day. Write today, yesterday, or a date like 2026-03-31.")


def daily_path(settings: AppSettings, locate: Callable[[str], str], day: date) -> str:
    """Return the real spelling of the path of that day's note, which need not exist."""
    try:
        return locate(settings.daily_path(day))
    except BrainError:
        message = "The vault's settings put daily notes outside what you may read. Give a path, or ask the owner."
        raise BrainError(Code.PERMISSION_DENIED, message) from None


def daily_note(vault: Reader, daily: str) -> str:
    """Return the path of that day's note, which must exist. A note of its name elsewhere is not taken for it."""
    day = day_of(daily, vault.now)
    path = daily_path(vault.view.settings, vault.locate, day)
    vault.refresh(path)
    if not vault.view.get(path):
        dated = (note.path for note in vault.view.notes if note.stated_day and note.period == (day, day))
        others = sorted(dated, key=lambda other: (name_of(other) != name_of(path), other))[:_MOST_CANDIDATES]
        fix = "Try a candidate of that day." if others else "append_note would start it."
        message = f"That day has no note where the vault's settings put it. {fix}"
        raise BrainError(Code.NOT_FOUND, message, path=path, candidates=others)
    return path


def day_at(editor: Editor, path: str) -> date | None:
    """Return the day whose note has this path, if any."""
    day = date_in_path(without_suffix(path), editor.settings.dialect.daily_format)
    return day if day and fold(editor.settings.daily_path(day)) == fold(path) else None


def templates(vault: Reader) -> list[Entry]:
    settings = vault.view.settings
    return [note for note in vault.view.notes if settings.is_template(note.path)] if settings.sets_any_aside else []


def from_template(editor: Editor, name: str, path: str, day: date | None) -> str:
    """Return the text that a new note starts with. A daily note's date is its own day, at the present time."""
    text = decode(editor.files.read(_template(editor, name)))[0]
    if "<%" in text:
        editor.warn("The template has Templater's <% %> tags. They were not run, and are in the note as they were.")
    moment = datetime.combine(day, editor.now.timetz()) if day else editor.now
    note = editor.parse(path, filled(text, name_of(path), moment, editor.settings))
    if not day or note.date in (day, None):
        return note.text
    # Plugins stamp a template with the day that it was made, which would date every note from it.
    stated = note.frontmatter.properties
    iso_day = day.isoformat()
    stale = [name for name in dating_properties(stated) if not str(stated[name]).startswith(iso_day)]
    return with_app_properties(note, dict.fromkeys(stale, iso_day), (), editor.settings.dialect)


def from_daily_template(editor: Editor, path: str, day: date) -> str:
    if not editor.settings.daily_template:
        return ""
    try:
        return from_template(editor, editor.settings.daily_template, path, day)
    except BrainError as error:
        if error.code == Code.PERMISSION_DENIED:
            message = "The vault's daily template is outside what you may read. Give a `template`, or ask the owner."
            raise BrainError(error.code, message) from None
        if error.code != Code.NOT_FOUND:
            raise
    editor.warn("The daily template that the vault's settings name is missing, so the note starts without it.")
    return ""


def _template(editor: Editor, name: str) -> str:
    """Return a template's path. A note in a templates folder comes before another of its name."""
    target = link_target(name, editor.settings.dialect)
    wanted = fold(f"/{target}" if is_note(target) else f"/{target}{NOTE_SUFFIX}")
    with editor.vault(fresh=[editor.settings.templates_folder, editor.settings.daily_template, target]) as vault:
        known = [note.path for note in templates(vault)]
        fitting = [path for path in known if fold(f"/{path}").endswith(wanted)]
        try:
            note = vault.note(min(fitting, key=len, default=name))
        except BrainError as error:
            if error.code != Code.NOT_FOUND:
                raise
            known.sort(key=lambda path: fold(target) not in fold(name_of(path)))
            message = "No template has that name or path. Use a candidate."
            raise BrainError(Code.NOT_FOUND, message, candidates=known[:MOST_TEMPLATES]) from None
        vault.whole_text(note)  # raises if it is too large, or cannot be read
    return note.path
