"""The vault's own settings: which app keeps it, and what the owner has set there."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from indexer.base.files import Stamp
from indexer.base.patterns import BadPattern, Matcher, compile_pattern, literal
from indexer.notes.decode import decode
from indexer.notes.dialect import App, Dialect
from indexer.notes.moment import FORMAT_CHARS, format_moment
from indexer.notes.names import NOTE_SUFFIX, fold, is_note, printable

LinkFormat = Literal["shortest", "relative", "absolute"]

_APP, _DAILY, _TEMPLATES = (f".obsidian/{name}.json" for name in ("app", "daily-notes", "templates"))
_TEMPLATER = ".obsidian/plugins/templater-obsidian/data.json"
_PERIODIC = ".obsidian/plugins/periodic-notes/data.json"
_LOGSEQ, _DENDRON = "logseq/config.edn", "dendron.yml"
# What each app puts in a new vault. They tell the app where its config file lies outside, or was not copied.
_LOGSEQ_PAGE, _DENDRON_SCHEMA, _DENDRON_ROOT = "pages/contents.md", "root.schema.yml", "root.md"
SETTINGS_FILES = (
    *(_APP, _DAILY, _TEMPLATES, _TEMPLATER, _PERIODIC),
    *(_LOGSEQ, _LOGSEQ_PAGE, _DENDRON, _DENDRON_SCHEMA, _DENDRON_ROOT),
)
APP_MARKERS = (".obsidian", _LOGSEQ, _DENDRON, _DENDRON_SCHEMA)
"""What only a notes app puts in its vault."""
_ISO_DAY = "YYYY-MM-DD"
_MOST_BYTES, _MOST_FILTERS = 2**20, 1000
_JAVA_TOKENS = {"yyyy": "YYYY", "yy": "YY", "dd": "DD", "do": "Do", "d": "D", "EEEE": "dddd", "EEE": "ddd", "E": "ddd"}


@dataclass(frozen=True)
class AppSettings:
    """Folders and paths are vault-relative, and "" where none is set. Formats are in Moment's tokens."""

    app: App = "obsidian"
    excluded: tuple[str, ...] = ()
    """Each is the start of a path, or a /regular expression/."""
    templates_folder: str = ""
    templater_folder: str = ""
    """The Templater plugin's."""
    date_format: str = _ISO_DAY
    time_format: str = "HH:mm"
    """Of a template's {{date}} and {{time}}."""
    daily_folder: str = ""
    daily_format: str = _ISO_DAY
    daily_template: str = ""
    """With its suffix."""
    journal_title: str = ""
    markdown_links: bool = False
    strict_line_breaks: bool = False
    """The lines of a paragraph flow together when it is shown."""
    link_format: LinkFormat = "absolute"
    """Where Obsidian has no settings, a whole path: no later note of the same name can capture it."""
    problems: tuple[tuple[str, str], ...] = ()
    """Settings files, each with what is wrong in it."""

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect(self.app, "" if self.daily_format == _ISO_DAY else self.daily_format, self.journal_title)

    def daily_path(self, day: date) -> str:
        name = format_moment(datetime.combine(day, time(12)), self.daily_format)
        return _path(f"{self.daily_folder}/{name}") + NOTE_SUFFIX

    def is_template(self, path: str) -> bool:
        return f"{fold(path)}/".startswith(self._template_places)

    def is_backup(self, path: str) -> bool:
        """Logseq keeps old copies of pages in its own folder."""
        return self.app == "logseq" and path.startswith("logseq/")

    @property
    def sets_any_aside(self) -> bool:
        return bool(self.excluded or self._template_places)

    def sets_aside(self, path: str) -> bool:
        """Whether a file is excluded or a template. A folder's path ends in a slash."""
        return self.is_template(path) or any(matches(path) for matches in self._matchers)

    @cached_property
    def _template_places(self) -> tuple[str, ...]:
        places = (self.templates_folder, self.templater_folder, self.daily_template)
        return tuple(f"{fold(place)}/" for place in places if place)

    @cached_property
    def _matchers(self) -> list[Matcher]:
        starts = tuple(fold(each).lstrip("/") for each in self.excluded if not _is_expression(each))
        expressions = [_matcher(each) for each in self.excluded if _is_expression(each)]
        return [lambda path: fold(str(path)).startswith(starts), *filter(None, expressions)]


class SettingsFiles:
    """Reads the settings again when one of their files has changed."""

    def __init__(self, root: Path) -> None:
        self._root, self._settings = root, AppSettings()
        self._stamps: list[Stamp | None] = []
        self._sound: dict[str, dict[str, Any]] = {}

    def read(self) -> AppSettings:
        """Never raises. The same object for as long as the settings are the same."""
        stamps = [self._stamp(name) for name in SETTINGS_FILES]
        if stamps != self._stamps:
            settings = self._load()
            self._settings = self._settings if settings == self._settings else settings
            self._stamps = [stamp and stamp.to_keep() for stamp in stamps]
        return self._settings

    def _stamp(self, name: str) -> Stamp | None:
        with suppress(OSError):
            return Stamp.of((self._root / name).stat())
        return None

    def _text(self, name: str) -> str:
        with suppress(OSError):
            if (file := self._root / name).is_file():
                with file.open("rb") as opened:
                    return decode(opened.read(_MOST_BYTES))[0]
        return ""

    def _json(self, name: str, problems: dict[str, str]) -> dict[str, Any]:
        """A file that is half written, or broken, keeps what it last said."""
        try:
            self._sound[name] = dict(json.loads(self._text(name)).items()) if self._stamp(name) else {}
        except (ValueError, AttributeError, RecursionError):
            problems[name] = "It is not a JSON object, so its settings were not read; save them again in Obsidian."
        return self._sound.get(name, {})

    def _load(self) -> AppSettings:
        problems: dict[str, str] = {}
        app, daily, templates, templater, periodic = (
            self._json(name, problems) for name in (_APP, _DAILY, _TEMPLATES, _TEMPLATER, _PERIODIC)
        )
        if isinstance(instead := periodic.get("daily"), dict) and instead.get("enabled") is True:
            daily = instead
        filters = app["userIgnoreFilters"] if isinstance(app.get("userIgnoreFilters"), list) else []
        excluded = [printable(each.strip()) for each in filters if isinstance(each, str) and each.strip(" /")]
        if len(excluded) > _MOST_FILTERS or not all(map(_matcher, filter(_is_expression, excluded))):
            problems[_APP] = (
                f"An excluded-files filter was skipped; keep to {_MOST_FILTERS:,}, without look-around or "
                "back-references."
            )
        template = _path(daily.get("template"))
        link_format: Any = app.get("newLinkFormat") if self._stamp(_APP) else "absolute"
        settings = AppSettings(
            excluded=tuple(excluded[:_MOST_FILTERS]),
            templates_folder=_path(templates.get("folder")),
            templater_folder=_path(templater.get("templates_folder")),
            date_format=_format(templates.get("dateFormat")) or _ISO_DAY,
            time_format=_format(templates.get("timeFormat")) or "HH:mm",
            daily_folder=_path(daily.get("folder")),
            daily_format=_format(daily.get("format")).removesuffix(NOTE_SUFFIX) or _ISO_DAY,
            daily_template=template if not template or is_note(template) else template + NOTE_SUFFIX,
            markdown_links=app.get("useMarkdownLinks") is True,
            strict_line_breaks=app.get("strictLineBreaks") is True,
            link_format=link_format if link_format in ("relative", "absolute") else "shortest",
            problems=tuple(problems.items()),
        )
        return self._for_its_app(settings, has_daily=bool(daily))

    def _for_its_app(self, settings: AppSettings, *, has_daily: bool) -> AppSettings:
        """A vault that has moved to Obsidian keeps the old app's first pages, so there only a config file counts."""
        unclaimed = not self._stamp(".obsidian")
        if self._stamp(_LOGSEQ) or (unclaimed and self._stamp(_LOGSEQ_PAGE) and self._stamp("journals")):
            return _with_logseq(settings, self._text(_LOGSEQ), has_daily=has_daily)
        has_root = re.match(r"---\r?\n(?=(?s:.*?)^id: )(?=(?s:.*?)^desc:)", self._text(_DENDRON_ROOT), re.MULTILINE)
        if self._stamp(_DENDRON) or (unclaimed and (self._stamp(_DENDRON_SCHEMA) or has_root)):
            daily = settings.daily_format if has_daily else "[daily.journal.]YYYY.MM.DD"
            return replace(settings, app="dendron", daily_format=daily)
        return settings


def _with_logseq(settings: AppSettings, config: str, *, has_daily: bool) -> AppSettings:
    config = re.sub(r'("(?:[^"\\]|\\.)*+")|;.*', lambda found: found[1] or "", config)

    def setting(key: str, default: str) -> str:
        found = re.search(rf':{key}\s+"([^"\n]+)"', config)
        return found[1][:FORMAT_CHARS] if found else default

    def in_moment(pattern: str) -> str:
        return re.sub("|".join(_JAVA_TOKENS), lambda token: _JAVA_TOKENS[token[0]], pattern)

    hidden = re.search(r":hidden\s+\[([^\[\]]*)\]", config)
    paths = [path for each in re.findall(r'"([^"]+)"', hidden[1] if hidden else "") if (path := _path(each))]
    excluded = (*settings.excluded, "logseq/", *(f"/^{literal(path)}(/|$)/" for path in paths[:_MOST_FILTERS]))
    title = in_moment(setting("journal/page-title-format", "MMM do, yyyy"))
    settings = replace(settings, app="logseq", excluded=excluded, journal_title=title)
    if has_daily:
        return settings
    name = in_moment(setting("journal/file-name-format", "yyyy_MM_dd"))
    return replace(settings, daily_folder=_path(setting("journals-directory", "journals")), daily_format=name)


def _is_expression(excluded: str) -> bool:
    return len(excluded) > 2 and excluded[0] == excluded[-1] == "/"


def _matcher(excluded: str) -> Matcher | None:
    with suppress(BadPattern):
        return compile_pattern(f"(?i){excluded[1:-1]}")
    return None


def _path(value: object) -> str:
    steps = printable(value).replace("\\", "/").strip().split("/") if isinstance(value, str) else []
    return "/".join(step for step in steps if step not in ("", "."))


def _format(value: object) -> str:
    return printable(value).strip()[:FORMAT_CHARS] if isinstance(value, str) else ""
