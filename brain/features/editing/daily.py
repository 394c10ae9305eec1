"""Daily notes and templates, where the vault's settings put them."""

from __future__ import annotations

import re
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
from indexer.apps.settings import AppSettings, depends_on_locale
from indexer.notes.dates import date_in_path
from indexer.notes.dating import dating_properties
from indexer.notes.decode import decode
from indexer.notes.moment import parse_day
from indexer.notes.names import NOTE_SUFFIX, fold, folder_of, is_note, name_of
from indexer.queries.daily_notes import DailyNotes, is_named_for, path_below
from indexer.records import Entry

MOST_TEMPLATES = 50
_MOST_CANDIDATES = 10
_EARLIEST_YEAR = 1000
_TEMPLATES_FOLDER = re.compile(r"(?i)(?:[^/]+/)?[^a-z/]*templates")


def one_of(path: str, daily: str) -> None:
    if bool(path) == bool(daily):
        raise BrainError(Code.INVALID_REQUEST, "Give either `path` or `daily`.")


def day_of(daily: str, now: datetime) -> date:
    with suppress(BrainError):
        day = read_moment("daily", daily, now).date()
        if day.year > _EARLIEST_YEAR:
            return day
    raise BrainError(Code.INVALID_REQUEST, "`daily` is not a day. Write today, yesterday, or a date like 2026-03-31.")


def daily_note(vault: Reader, daily: str) -> str:
    """Return the path of that day's note, which must exist."""
    day = day_of(daily, vault.now)
    _warn_of_broken_settings(vault.view.settings, vault.warn)
    path = daily_path(vault, day)
    vault.refresh(path)
    if not vault.view.get(path):
        others = _daily_notes(vault).dated(day)[:_MOST_CANDIDATES]
        fix = "Try a candidate of that day." if others else "append_note would start it."
        message = f"That day has no note where the vault's settings put it. {fix}"
        raise BrainError(Code.NOT_FOUND, message, path=path, candidates=others)
    return path


def daily_path(vault: Reader, day: date) -> str:
    """Return the real spelling of the path of that day's note. If it has none, this is where a new one belongs."""
    settings = vault.view.settings
    if _is_plain(settings):
        with suppress(BrainError):
            if vault.view.get(path := vault.locate(settings.daily_path(day))):
                return path
    notes = _daily_notes(vault)
    new = notes.new_path(datetime.combine(day, vault.now.timetz()))
    existing = [new] if vault.view.get(new) else notes.of_day(day)
    if len(existing) > 1:
        message = "Several notes could be that day's own. Give a candidate as `path`."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=existing[:_MOST_CANDIDATES])
    try:
        return vault.locate(existing[0] if len(existing) == 1 else new)
    except BrainError:
        message = "The vault's settings put daily notes outside what you may read. Give a path, or ask the owner."
        raise BrainError(Code.PERMISSION_DENIED, message) from None


def daily_path_to_write(editor: Editor, day: date) -> str:
    """Return `daily_path`, and warn if a new note there may not be what the owner expects."""
    _warn_of_broken_settings(editor.settings, editor.warn)
    with editor.vault() as vault:
        path = daily_path(vault, day)
    if editor.files.may_exist(path):
        return path
    # The day's note may have been saved a moment ago under another name.
    folder = editor.settings.daily_folder
    with editor.vault(synced=not folder, fresh=[folder] if folder else []) as vault:
        path = daily_path(vault, day)
        if not vault.view.get(path):
            _warn_of_other_places(editor, _daily_notes(vault), path, day)
    return path


def _is_plain(settings: AppSettings) -> bool:
    """Whether the settings alone tell a day's path."""
    return not (settings.broken_daily_settings or depends_on_locale(settings.daily_format))


def _daily_notes(vault: Reader) -> DailyNotes:
    with vault.copying() as view:
        return view.remember("daily notes", lambda: DailyNotes(view.settings, view.notes))


def _warn_of_broken_settings(settings: AppSettings, warn: Callable[[str], None]) -> None:
    if settings.broken_daily_settings:
        warn(
            f"The app's settings in {settings.broken_daily_settings} cannot be read, so the day's path is a guess "
            "from the notes that exist. Check it, and ask the owner to mend that file."
        )


def _warn_of_other_places(editor: Editor, notes: DailyNotes, path: str, day: date) -> None:
    usual = notes.habitual_path(datetime.combine(day, editor.now.timetz()))
    if usual and usual != path:
        editor.warn(
            "No setting says where daily notes go, so this one is at the root, apart from the vault's others. "
            f"To keep them together, move_note it to {usual[:200]!r}, where `daily` finds it too."
        )
    elif any(is_named_for(other, day) or _is_beside(other, path, day) for other in notes.dated(day)):
        editor.warn(
            "This daily note is new, but another is named for the same day. list_notes with `since` and `until` "
            "shows it. If you meant that one, undo this change, and give its path."
        )


def _is_beside(other: str, path: str, day: date) -> bool:
    """Whether a note lies in the same folder of daily notes, and its name has the day among other words."""
    return bool(folder_of(path)) and folder_of(other) == folder_of(path) and date_in_path(name_of(other)) == day


def day_at(editor: Editor, path: str) -> date | None:
    """Return the day whose note has this path by the settings, if any."""
    settings = editor.settings
    return parse_day(path_below(settings.daily_folder, path), settings.daily_format, settings.locale.weeks)


def templates(vault: Reader) -> list[Entry]:
    """Return the notes in the templates folders. Where no setting names one, a folder's own name tells."""
    settings = vault.view.settings
    is_named = settings.templates_folder or settings.templater_folder
    folders = () if is_named else tuple(f"{each}/" for each in vault.view.folders if _TEMPLATES_FOLDER.fullmatch(each))
    if not (folders or settings.sets_any_aside):
        return []
    return [note for note in vault.view.notes if note.path.startswith(folders) or settings.is_template(note.path)]


def from_template(editor: Editor, name: str, path: str, day: date | None) -> str:
    """Return the text that a new note starts with. A daily note's date is its own day, at the present time."""
    text = decode(editor.files.read(_template(editor, name)))[0]
    if "<%" in text:
        editor.warn("The template has Templater's <% %> tags. They were not run, and are in the note as they were.")
    moment = datetime.combine(day, editor.now.timetz()) if day else editor.now
    with editor.vault() as vault:
        locale = _daily_notes(vault).locale if depends_on_locale(editor.settings.daily_format) else None
    note = editor.parse(path, filled(text, name_of(path), moment, editor.settings, locale))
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
