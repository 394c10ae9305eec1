"""Obsidian: its settings and bookmarks. Its Markdown is the default of `Dialect`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from indexer.apps.app import App, AppFiles
from indexer.apps.settings import ISO_DAY, MOST_FILTERS, AppSettings, LinkFormat, clean_path, is_usable_filter
from indexer.notes.moment import FORMAT_CHARS
from indexer.notes.names import NOTE_SUFFIX, fold, is_note, printable

_APP = ".obsidian/app.json"
_DAILY = ".obsidian/daily-notes.json"
_TEMPLATES = ".obsidian/templates.json"
_TEMPLATER = ".obsidian/plugins/templater-obsidian/data.json"
_PERIODIC = ".obsidian/plugins/periodic-notes/data.json"
_TASKS = ".obsidian/plugins/obsidian-tasks-plugin/data.json"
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
    ".obsidian/plugins/calendar/data.json": ("weeklyNoteFolder", "weeklyNoteTemplate"),
    ".obsidian/plugins/obsidian-excalidraw-plugin/data.json": ("folder", "templateFilePath", "scriptFolderPath"),
}
"""For each settings file, the keys that hold a path or a list of paths, at any depth."""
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
    settings_files = (_APP, _DAILY, _TEMPLATES, _TEMPLATER, _PERIODIC, _TASKS)
    path_settings = tuple(_PATH_KEYS)
    bookmarks_file = ".obsidian/bookmarks.json"

    @classmethod
    def read_settings(cls, files: AppFiles, settings: AppSettings) -> AppSettings:
        stated: dict[str, dict[str, Any]] = {}
        problems: dict[str, str] = {}
        for name in cls.settings_files:
            stated[name], is_sound = files.json_object(name)
            if not is_sound:
                problems[name] = _NOT_JSON
        excluded = _excluded(stated[_APP].get("userIgnoreFilters"))
        if len(excluded) > MOST_FILTERS or not all(map(is_usable_filter, excluded)):
            problems[_APP] = _BAD_FILTER
        daily = _daily_settings(stated)
        return replace(
            settings,
            excluded=tuple(excluded[:MOST_FILTERS]),
            templates_folder=clean_path(stated[_TEMPLATES].get("folder")),
            templater_folder=clean_path(stated[_TEMPLATER].get("templates_folder")),
            date_format=_format(stated[_TEMPLATES].get("dateFormat")) or settings.date_format,
            time_format=_format(stated[_TEMPLATES].get("timeFormat")) or settings.time_format,
            has_daily_settings=bool(daily),
            daily_folder=clean_path(daily.get("folder")),
            daily_format=_format(daily.get("format")).removesuffix(NOTE_SUFFIX) or ISO_DAY,
            daily_template=_note_path(daily.get("template")),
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


def _daily_settings(stated: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The Periodic Notes plugin takes over from the core plugin while its daily notes are switched on."""
    periodic = stated[_PERIODIC].get("daily")
    if isinstance(periodic, dict) and periodic.get("enabled") is True:
        return periodic
    return stated[_DAILY]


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


def _format(value: object) -> str:
    return printable(value).strip()[:FORMAT_CHARS] if isinstance(value, str) else ""
