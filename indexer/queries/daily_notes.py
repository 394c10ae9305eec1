"""Which note is a day's own, and where a new one belongs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import islice

from indexer.apps.daily_habits import DailyFormat, Sample, formats_of, locale_of, may_be_only_a_day
from indexer.apps.settings import AppSettings, daily_path, depends_on_locale
from indexer.notes.calendar_words import WEEKDAY_TOKENS, names_weekday
from indexer.notes.dates import date_in_path
from indexer.notes.locales import AMERICAN_WEEKS, ISO_WEEKS
from indexer.notes.moment import Locale, parse_day, read_tokens, week_of
from indexer.notes.names import fold, name_of, without_suffix
from indexer.records import Entry

_SAMPLES = 60
"""Only so many of the latest daily notes show how the next is named, since habits change."""
_MOST_LOOKED_AT = 2000
_ARCHIVE = re.compile(r"(?i)[\W_\d]*archi\w*")


class DailyNotes:
    """The daily notes among those that one reader may see."""

    def __init__(self, settings: AppSettings, notes: Sequence[Entry]) -> None:
        self._settings = settings
        self._notes = notes
        self._latest_asked: tuple[date, list[str]] | None = None

    def of_day(self, day: date) -> list[str]:
        """Return the paths of the notes that are that day's own. Several are equally likely."""
        known = self._latest_asked
        if known is None or known[0] != day:
            known = self._latest_asked = (day, self._find(day))
        return known[1].copy()

    def _find(self, day: date) -> list[str]:
        # Every format has the last digits of the day's year, or of its week's.
        years = {f"{year % 100:02}" for year in (day.year, week_of(day, ISO_WEEKS)[0], week_of(day, AMERICAN_WEEKS)[0])}
        with_the_year = {note.path for year in years for note in self._notes if year in note.path}
        # In Arabic, Hindi and some other languages, the app writes their own digits.
        ordinal = day.toordinal()
        likely = sorted(with_the_year | {note.path for note in self._notes if note.stated_day == ordinal})
        for each in filter(None, dict.fromkeys([self.format, self.habit])):
            within = [(path, tail) for path in likely if (tail := path_below(each.folder, path))]
            exact = [path for path, tail in within if self._spells(tail, each.pattern, day)]
            if found := exact or [path for path, tail in within if self._is_filed_otherwise(tail, day)]:
                return found
        return []

    def _spells(self, tail: str, pattern: str, day: date) -> bool:
        """In the format `YYYY-MM-DD dddd`, "2024-03-07 Trip" is of that day too, but not its daily note."""
        if parse_day(tail, pattern, self._settings.locale.weeks) != day:
            return False
        read = read_tokens(tail, pattern) or {}
        return all(names_weekday(read[token], day.isoweekday()) for token in WEEKDAY_TOKENS if token in read)

    def _is_filed_otherwise(self, tail: str, day: date) -> bool:
        """Whether a note is named for the day alone, in an earlier format, or was put away in a folder by date."""
        if str(day.day) not in tail or not may_be_only_a_day(name_of(tail)):
            return False
        if date_in_path(tail, self._settings.dialect.daily_format) != day:
            return False
        return any(not each.folder or _ARCHIVE.fullmatch(each.folder) for each in formats_of(tail, day))

    def dated(self, day: date) -> list[str]:
        """Return the paths of all notes of that day, first those that are named for it alone."""
        paths = (note.path for note in self._notes if note.stated_day and note.period == (day, day))
        return sorted(paths, key=lambda path: (not is_named_for(path, day), path))

    def new_path(self, moment: datetime) -> str:
        """Return the path that the app would give a note at that moment."""
        return daily_path(*self.format, moment, self.locale)

    def habitual_path(self, moment: datetime) -> str:
        """Return the path that a note would have among the others, where no setting says so. Else it is ""."""
        if not self.habit:
            return ""
        return daily_path(*self.habit, moment, self._locale_of(self.habit))

    @cached_property
    def format(self) -> DailyFormat:
        """The format of the settings. If those are broken, the notes show what they said."""
        stated = DailyFormat(self._settings.daily_folder, self._settings.daily_format)
        return (self._settings.broken_daily_settings and self.habit) or stated

    @cached_property
    def locale(self) -> Locale:
        return self._locale_of(self.format)

    def _locale_of(self, daily_format: DailyFormat) -> Locale:
        samples = self._samples(daily_format) if depends_on_locale(daily_format.pattern) else []
        return locale_of(daily_format.pattern, samples, self._settings.locale, self._settings.week_rules)

    def _samples(self, daily_format: DailyFormat) -> list[Sample]:
        samples = []
        for note in self._latest:
            tail = path_below(daily_format.folder, note.path)
            day = parse_day(tail, daily_format.pattern, self._settings.locale.weeks)
            if day and self._spells(tail, daily_format.pattern, day):
                samples.append((day, read_tokens(tail, daily_format.pattern) or {}))
            if len(samples) == _SAMPLES:
                break
        return samples

    @cached_property
    def _latest(self) -> list[Entry]:
        dated = (note for note in self._notes if note.stated_day and note.stated_length == 1)
        return sorted(dated, key=lambda note: -note.stated_day)

    @cached_property
    def habit(self) -> DailyFormat | None:
        """Where the vault keeps a journal, as its notes show. It is None if the settings say that."""
        if self._settings.places_daily_notes:
            return None
        series: defaultdict[DailyFormat, set[date]] = defaultdict(set)
        for day, formats in islice(self._named_for_their_day(), _SAMPLES):
            for each in formats:
                series[each].add(day)
        journals = (each for each, days in series.items() if self._is_a_journal(each, days))
        return max(journals, key=lambda each: (each.is_called_a_journal, len(series[each])), default=None)

    def _named_for_their_day(self) -> Iterator[tuple[date, list[DailyFormat]]]:
        numbered = (note.path for note in self._latest if any(map(str.isdigit, name_of(note.path))))
        for path in islice(numbered, _MOST_LOOKED_AT):
            if not may_be_only_a_day(name_of(path)) or self._settings.sets_aside(path):
                continue
            day = date_in_path(without_suffix(path))
            if day and (formats := formats_of(without_suffix(path), day)):
                yield day, formats

    def _is_a_journal(self, daily_format: DailyFormat, days: set[date]) -> bool:
        """Notes of meetings may be named for their day too, but seldom follow each other day by day."""
        if daily_format.is_called_a_journal or not daily_format.folder or self._settings.broken_daily_settings:
            return True
        return 2 * sum(day - timedelta(1) in days for day in days) >= len(days)


def is_named_for(path: str, day: date) -> bool:
    """Whether a note's name is that day and nothing else."""
    return bool(formats_of(without_suffix(path), day))


def path_below(folder: str, path: str) -> str:
    """Return a note's path from a folder on, without its suffix. It is "" for a note outside it."""
    if folder and not fold(path).startswith(f"{fold(folder)}/"):
        return ""
    return without_suffix(path).split("/", folder.count("/") + 1 if folder else 0)[-1]
