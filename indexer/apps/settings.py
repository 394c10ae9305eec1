"""What the owner of a vault has set in its app, in a form that is the same for every app."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from typing import Literal

from indexer.base.patterns import BadPattern, Matcher, compile_pattern
from indexer.notes.dialect import Dialect
from indexer.notes.moment import format_moment
from indexer.notes.names import NOTE_SUFFIX, fold, printable

LinkFormat = Literal["shortest", "relative", "absolute"]

ISO_DAY = "YYYY-MM-DD"
MOST_FILTERS = 1000


@dataclass(frozen=True)
class AppSettings:
    """Folders and paths are vault-relative, and "" where none is set. Formats are in Moment's tokens."""

    app: type[Dialect] = Dialect
    excluded: tuple[str, ...] = ()
    """Each is the start of a path, or a /regular expression/."""
    backup_folder: str = ""
    """The app keeps old copies of notes here."""
    templates_folder: str = ""
    templater_folder: str = ""
    """The Templater plugin keeps its templates here."""
    date_format: str = ISO_DAY
    """A template's {{date}} is filled in this format."""
    time_format: str = "HH:mm"
    """A template's {{time}} is filled in this format."""
    has_daily_settings: bool = False
    """Whether Obsidian's settings describe daily notes. If so, they hold in another app's vault too."""
    daily_folder: str = ""
    daily_format: str = ISO_DAY
    daily_template: str = ""
    """The path has its suffix."""
    journal_title: str = ""
    """See `Dialect.journal_title`."""
    markdown_links: bool = False
    strict_line_breaks: bool = False
    """The lines of a paragraph flow together when it is shown."""
    link_format: LinkFormat = "absolute"
    """The default is a whole path, as no later note of the same name can capture such a link."""
    next_task_below: bool = False
    """The Tasks plugin puts a recurring task's next occurrence below it, and not above."""
    problems: tuple[tuple[str, str], ...] = ()
    """Each is a settings file, with what is wrong in it."""

    @cached_property
    def dialect(self) -> Dialect:
        daily_format = "" if self.daily_format == ISO_DAY else self.daily_format
        return self.app(daily_format, self.journal_title)

    def daily_path(self, day: date) -> str:
        name = format_moment(datetime.combine(day, time(12)), self.daily_format)
        return clean_path(f"{self.daily_folder}/{name}") + NOTE_SUFFIX

    def is_template(self, path: str) -> bool:
        return f"{fold(path)}/".startswith(self._template_places)

    def is_backup(self, path: str) -> bool:
        return bool(self.backup_folder) and path.startswith(f"{self.backup_folder}/")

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


def is_usable_filter(excluded: str) -> bool:
    return not _is_expression(excluded) or _matcher(excluded) is not None


def clean_path(value: object) -> str:
    """Return a setting's value as a vault-relative path, or "" if it is no text."""
    if not isinstance(value, str):
        return ""
    steps = printable(value).replace("\\", "/").strip().split("/")
    return "/".join(step for step in steps if step not in ("", "."))


def _is_expression(excluded: str) -> bool:
    return len(excluded) > 2 and excluded[0] == excluded[-1] == "/"


def _matcher(excluded: str) -> Matcher | None:
    with suppress(BadPattern):
        return compile_pattern(f"(?i){excluded[1:-1]}")
    return None
