"""The table of apps, and the questions that concern all of them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from indexer.apps.app import App, AppFiles
from indexer.apps.dendron import Dendron
from indexer.apps.logseq import Logseq
from indexer.apps.obsidian import Obsidian
from indexer.apps.settings import AppSettings
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.locales import WeekRule
from indexer.notes.periods import PeriodFormat

APPS: tuple[type[App], ...] = (Logseq, Dendron, Obsidian)
"""Obsidian is last, as people also open other apps' vaults in it."""
APP_MARKERS = tuple(marker for app in APPS for marker in app.markers)
SETTINGS_FILES = tuple(name for app in APPS for name in app.settings_files)
PATH_SETTINGS = {name: app for app in APPS for name in app.path_settings}
BOOKMARKS = Obsidian.bookmarks_file
"""The paths in this file follow a move."""


def app_of(files: AppFiles) -> type[App]:
    """A vault that has changed apps keeps the old app's first pages, so those count only if it has no config."""
    configured = (app for app in APPS if files.has(app.config))
    recognised = (app for app in APPS if app.has_first_pages(files))
    return next(configured, None) or next(recognised, Obsidian)


def read_settings(files: AppFiles) -> AppSettings:
    """Obsidian's settings hold in every vault, and the vault's own app adds to them."""
    app = app_of(files)
    settings = Obsidian.read_settings(files, AppSettings())
    if app is not Obsidian:
        settings = app.read_settings(files, settings)
    return replace(settings, app=app, backup_folder=app.backup_folder)


def read_bookmarks(root: Path, warn: Callable[[str], None]) -> set[str]:
    """Return the folded paths of the files and folders that are bookmarked in any app."""
    return {path for app in APPS for path in app.read_bookmarks(root, warn)}


def with_moved_paths(name: str, text: str, moved: Callable[[str], str]) -> str:
    """Return the text that a file of `PATH_SETTINGS` must have after a move."""
    return PATH_SETTINGS[name].with_moved_paths(name, text, moved)


def backup_folders(folders: Iterable[str], settings: AppSettings, has_file: Callable[[str], object]) -> Iterator[str]:
    """Yield the folders that hold an app's old copies of notes, at the root or in a vault further down."""
    configs = {app.backup_folder: app.config for app in APPS if app.backup_folder}
    for folder in folders:
        name = folder.rpartition("/")[2]
        if name in configs and (
            folder == settings.backup_folder or has_file(folder.removesuffix(name) + configs[name])
        ):
            yield folder


@cache
def pack_dialect(dialect: Dialect) -> tuple[str, str]:
    """Return the form in which a dialect is stored and sent. `unpack_dialect` takes it as its arguments."""
    own = {name: value for name, value in vars(dialect).items() if value != getattr(PLAIN, name)}
    return dialect.name, json.dumps(own)


@cache
def unpack_dialect(name: str, packed_fields: str) -> Dialect:
    app = next((app for app in APPS if app.name == name), Dialect)
    stated = app(**json.loads(packed_fields))
    formats = tuple(map(PeriodFormat._make, stated.period_formats))
    return replace(stated, period_formats=formats, weeks=WeekRule._make(stated.weeks))
