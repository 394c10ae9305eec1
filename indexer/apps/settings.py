"""What the owner of a vault has set in its app, in a form that is the same for every app."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from typing import Literal

from indexer.base.patterns import BadPattern, Matcher, compile_pattern
from indexer.notes.dialect import FINISHED_MARKS, Dialect
from indexer.notes.locales import AMERICAN_WEEKS, ENGLISH, ISO_WEEKS, NAME_TOKENS, WeekRule, read_locale
from indexer.notes.moment import FORMAT_CHARS, Locale, format_moment, tokens_of
from indexer.notes.names import NOTE_SUFFIX, fold, printable
from indexer.notes.periods import PeriodFormat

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
    broken_daily_settings: str = ""
    """A file that should tell where daily notes go, and cannot be read."""
    period_formats: tuple[PeriodFormat, ...] = ()
    locale_tag: str = ""
    """The locale in which the app spells dates, such as `en-gb`. Most vaults do not record it."""
    first_weekday: int | None = None
    """The day on which the owner starts the week, from 0 for Monday."""
    finished_marks: str = FINISHED_MARKS
    """See `Dialect.finished_marks`."""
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
        weeks = self.week_rules[0] if self.week_rules else ISO_WEEKS
        return self.app(daily_format, self.journal_title, self.period_formats, weeks, self.finished_marks)

    @cached_property
    def locale(self) -> Locale:
        language, _ = self._stated_locale or (ENGLISH, None)
        return Locale(language, self.week_rules[0] if self.week_rules else AMERICAN_WEEKS)

    @cached_property
    def week_rules(self) -> list[WeekRule]:
        """The rules for weeks that the settings allow, the likeliest first. It is empty if they say nothing."""
        stated = [self._stated_locale[1]] if self._stated_locale else []
        if self.first_weekday is None:
            return stated
        return [rule.starting_on(self.first_weekday) for rule in stated or (AMERICAN_WEEKS, ISO_WEEKS)]

    @property
    def _stated_locale(self) -> tuple[str, WeekRule] | None:
        return read_locale(self.locale_tag) if self.locale_tag else None

    @property
    def places_daily_notes(self) -> bool:
        """Whether the settings put daily notes anywhere but at the root, under their ISO day."""
        return bool(self.daily_folder) or self.daily_format != ISO_DAY

    def daily_path(self, day: date) -> str:
        """Return a day's path by the settings alone. `DailyNotes` also goes by the notes that exist."""
        return daily_path(self.daily_folder, self.daily_format, datetime.combine(day, time(12)), self.locale)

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


def daily_path(folder: str, pattern: str, moment: datetime, locale: Locale) -> str:
    return clean_path(f"{folder}/{format_moment(moment, pattern, locale)}") + NOTE_SUFFIX


def depends_on_locale(pattern: str) -> bool:
    """Whether a format spells a day otherwise in another language or country."""
    return any(token in (*NAME_TOKENS, "Do", "e") or token[0] in "wg" for token in tokens_of(pattern))


def clean_format(value: object) -> str:
    """Return a setting's value as a format, or "" if it is no text."""
    return printable(value).strip()[:FORMAT_CHARS] if isinstance(value, str) else ""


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
