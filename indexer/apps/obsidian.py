"""Obsidian: its settings and bookmarks. Its Markdown is the default of `Dialect`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from indexer.apps import periodic_notes
from indexer.apps.app import App, AppFiles
from indexer.apps.settings import (
    ISO_DAY,
    MOST_FILTERS,
    AppSettings,
    LinkFormat,
    clean_format,
    clean_path,
    is_usable_filter,
)
from indexer.notes.dialect import FINISHED_MARKS
from indexer.notes.names import NOTE_SUFFIX, fold, is_note, printable

_APP = ".obsidian/app.json"
_DAILY = ".obsidian/daily-notes.json"
_TEMPLATES = ".obsidian/templates.json"
_TEMPLATER = ".obsidian/plugins/templater-obsidian/data.json"
_PERIODIC = ".obsidian/plugins/periodic-notes/data.json"
_TASKS = ".obsidian/plugins/obsidian-tasks-plugin/data.json"
_CALENDAR = ".obsidian/plugins/calendar/data.json"
_ENABLED_PLUGINS = ".obsidian/community-plugins.json"
_PATH_KEYS = {
    _APP: ("attachmentFolderPath", "newFileFolderPath", "userIgnoreFilters"),
    _DAILY: ("folder", "template"),
    _TEMPLATES: ("folder",),
    ".obsidian/note-composer.json": ("template",),
    ".obsidian/zk-prefixer.json": ("folder", "template"),
    _PERIODIC: ("folder", "template", "templatePath"),
    _TEMPLATER: (
        *("templates_folder", "user_scripts_folder", "folder", "template"),
        *("startup_templates", "enabled_templates_hotkeys"),
    ),
    _CALENDAR: ("weeklyNoteFolder", "weeklyNoteTemplate"),
    ".obsidian/plugins/obsidian-excalidraw-plugin/data.json": ("folder", "templateFilePath", "scriptFolderPath"),
}
"""For each settings file, the keys that hold a path or a list of paths, at any depth."""
_FINISHED_TYPES = ("DONE", "CANCELLED", "NON_TASK")
_JSON_STRING = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+")(?P<colon>\s*+:)?')
_STARRED = ".obsidian/starred.json"
"""Obsidian kept bookmarks here before version 1.2, and leaves the file behind."""
_MOST_BOOKMARK_BYTES = 8 * 2**20
_NOT_JSON = "It is not a JSON object, so its settings were not read; save them again in Obsidian."
_BAD_FILTER = f"An excluded-files filter was skipped; keep to {MOST_FILTERS:,}, without look-around or back-references."


class Obsidian(App):
    name = "obsidian"
    config = ".obsidian"
    markers = (config,)
    settings_files = (_APP, _DAILY, _TEMPLATES, _TEMPLATER, _PERIODIC, _TASKS, _CALENDAR, _ENABLED_PLUGINS)
    path_settings = tuple(_PATH_KEYS)
    bookmarks_file = ".obsidian/bookmarks.json"

    @classmethod
    def read_settings(cls, files: AppFiles, settings: AppSettings) -> AppSettings:
        stated: dict[str, dict[str, Any]] = {}
        problems: dict[str, str] = {}
        switched_off = _switched_off(files, [_PERIODIC, _CALENDAR, _TASKS])
        for name in (name for name in cls.settings_files if name != _ENABLED_PLUGINS):
            stated[name], is_sound = ({}, True) if name in switched_off else files.mapping(name)
            if not is_sound:
                problems[name] = _NOT_JSON
        excluded = _excluded(stated[_APP].get("userIgnoreFilters"))
        if len(excluded) > MOST_FILTERS or not all(map(is_usable_filter, excluded)):
            problems[_APP] = _BAD_FILTER
        # Periodic Notes takes over from the core plugin while its daily notes are switched on.
        periodic_daily = periodic_notes.enabled_notes(stated[_PERIODIC], "day")
        daily = periodic_daily or stated[_DAILY]
        deciding = [_PERIODIC] if periodic_daily else [_PERIODIC, _DAILY]
        return replace(
            settings,
            excluded=tuple(excluded[:MOST_FILTERS]),
            templates_folder=clean_path(stated[_TEMPLATES].get("folder")),
            templater_folder=clean_path(stated[_TEMPLATER].get("templates_folder")),
            date_format=clean_format(stated[_TEMPLATES].get("dateFormat")) or settings.date_format,
            time_format=clean_format(stated[_TEMPLATES].get("timeFormat")) or settings.time_format,
            has_daily_settings=bool(daily),
            daily_folder=clean_path(daily.get("folder")),
            daily_format=clean_format(daily.get("format")).removesuffix(NOTE_SUFFIX) or ISO_DAY,
            daily_template=_note_path(daily.get("template")),
            broken_daily_settings=next((name for name in deciding if name in problems), ""),
            period_formats=periodic_notes.period_formats(stated[_PERIODIC], stated[_CALENDAR]),
            locale_tag=periodic_notes.locale_tag(stated[_PERIODIC], stated[_CALENDAR]),
            first_weekday=periodic_notes.first_weekday(stated[_PERIODIC], stated[_CALENDAR]),
            finished_marks=_finished_marks(stated[_TASKS].get("statusSettings")),
            markdown_links=stated[_APP].get("useMarkdownLinks") is True,
            strict_line_breaks=stated[_APP].get("strictLineBreaks") is True,
            link_format=_link_format(stated[_APP]) if files.has(_APP) else settings.link_format,
            next_task_below=stated[_TASKS].get("recurrenceOnNextLine") is True,
            problems=tuple(problems.items()),
        )

    @classmethod
    def with_moved_paths(cls, name: str, text: str, moved: Callable[[str], str]) -> str:
        key = ""

        def follow(token: re.Match[str]) -> str:
            nonlocal key
            try:
                value = json.loads(token["string"])
            except ValueError:
                return token[0]
            if token["colon"]:
                key = value
            elif key in _PATH_KEYS[name] and not _is_pattern(key, value) and (new := moved(value)) != value:
                return json.dumps(new, ensure_ascii=False)
            return token[0]

        return _JSON_STRING.sub(follow, text)

    @classmethod
    def read_bookmarks(cls, root: Path, warn: Callable[[str], None]) -> set[str]:
        name = next((name for name in (cls.bookmarks_file, _STARRED) if (root / name).is_file()), None)
        if name is None:
            return set()
        try:
            with (root / name).open("rb") as opened:
                waiting = [json.loads(opened.read(_MOST_BOOKMARK_BYTES))]
        except (OSError, ValueError, RecursionError):
            warn(f"{name} cannot be read as JSON, so nothing counts as bookmarked.")
            return set()
        paths = set()
        while waiting:
            item = waiting.pop()
            if not isinstance(item, dict):
                continue
            if isinstance(item.get("items"), list):  # Groups nest to any depth.
                waiting += item["items"]
            if isinstance(item.get("path"), str):
                paths.add(fold(item["path"]).strip("/"))
        return paths


def _is_pattern(key: str, value: str) -> bool:
    """An excluded-files filter between slashes is a regular expression."""
    return key == "userIgnoreFilters" and value.startswith("/") and value.endswith("/")


def _switched_off(files: AppFiles, settings_files: list[str]) -> set[str]:
    """Return the files of those plugins that are not enabled. Without a sound list, all count as enabled."""
    stated, _ = files.mapping(_ENABLED_PLUGINS, lambda text: {"enabled": json.loads(text)})
    enabled = stated.get("enabled")
    return {name for name in settings_files if isinstance(enabled, list) and name.split("/")[-2] not in enabled}


def _finished_marks(status_settings: object) -> str:
    """Return the marks of the statuses that the Tasks plugin counts as done. Of two with one mark, the first holds."""
    groups = status_settings if isinstance(status_settings, dict) else {}
    lists = (groups.get(name) for name in ("coreStatuses", "customStatuses"))
    statuses = [each for group in lists if isinstance(group, list) for each in group if isinstance(each, dict)]
    types = dict.fromkeys(FINISHED_MARKS, "DONE")
    types |= {str(each.get("symbol")): str(each["type"]) for each in reversed(statuses) if each.get("type")}
    return "".join(mark for mark, kind in types.items() if len(mark) == 1 and kind in _FINISHED_TYPES)


def _excluded(filters: object) -> list[str]:
    if not isinstance(filters, list):
        return []
    return [printable(each.strip()) for each in filters if isinstance(each, str) and each.strip(" /")]


def _link_format(stated: dict[str, Any]) -> LinkFormat:
    chosen: Any = stated.get("newLinkFormat")
    return chosen if chosen in ("relative", "absolute") else "shortest"


def _note_path(value: object) -> str:
    path = clean_path(value)
    return path if not path or is_note(path) else path + NOTE_SUFFIX
