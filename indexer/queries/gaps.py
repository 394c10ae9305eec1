"""Which of the files that the index lacks, in whole or in part, could have changed an answer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Flag, auto

from indexer.base.problems import Problem, ProblemKind
from indexer.filters import Filters, as_prefix
from indexer.formats.table import format_of
from indexer.notes.names import fold, is_note
from indexer.records import Entry
from indexer.view.view import View


class Part(Flag):
    """What an answer may need to know of a file."""

    NOTHING = 0
    NAME = auto()
    """The answer needs to know that the file exists."""
    TEXT = auto()
    PROPERTIES = auto()
    TAGS = auto()
    DATE = auto()
    LINKS = auto()
    TASKS = auto()


_CONTENT = ~Part.NAME
_LACKING = {
    ProblemKind.UNREADABLE: _CONTENT,
    ProblemKind.TOO_LARGE: _CONTENT,
    ProblemKind.BINARY: _CONTENT,
    ProblemKind.UNPARSED: _CONTENT,
    ProblemKind.NOT_EXTRACTED: _CONTENT,
    ProblemKind.FRONTMATTER: Part.PROPERTIES | Part.TAGS | Part.DATE | Part.LINKS,
    ProblemKind.AMBIGUOUS_DATE: Part.DATE,
    ProblemKind.TOO_MANY_LINKS: Part.LINKS,
    ProblemKind.TOO_MANY_FIELDS: Part.PROPERTIES,
    ProblemKind.TOO_MUCH_MARKUP: Part.TAGS | Part.LINKS | Part.TASKS,
}
_SIGNS = {Part.TAGS: ("tag",), Part.DATE: ("date", "created"), Part.LINKS: ("[[", "](")}
"""Frontmatter that holds none of a part's signs cannot state that part, however it is mended."""
EVERY_PROPERTY = ""

Gaps = dict[str, ProblemKind]
"""This maps each path that could have changed an answer to the reason."""


@dataclass(frozen=True, slots=True)
class Needs:
    """What an answer was drawn from: some parts of the files that pass some filters."""

    parts: Part
    filters: Filters = Filters()  # noqa: RUF009
    properties: tuple[str, ...] = ()
    """It also needs the properties of these names, which may be EVERY_PROPERTY."""
    notes: bool = True
    attachments: bool = False
    set_aside: bool = True
    """This tells whether the app's templates and excluded files count."""

    def covers(self, path: str) -> bool:
        return self.notes if is_note(path) else self.attachments


def gaps(view: View, skipped: Mapping[str, Problem], needs: Needs) -> Gaps:
    """Return the gaps of an answer. `skipped` has the places in view that a scan could not take in."""
    found = {path: problem.kind for path, problem in skipped.items() if _place_matters(view, path, problem, needs)}
    if view.troubled:
        found |= view.remember(needs, lambda: dict(_entries_that_matter(view, needs)))
    return found


def gaps_in(entry: Entry, skipped: Mapping[str, Problem], parts: Part) -> Gaps:
    """Return the gaps of an answer that is drawn from one file alone."""
    kinds = [kind for kind in entry.problem_kinds if _LACKING[kind] & parts]
    kinds += [problem.kind for path, problem in skipped.items() if _hides(path, problem, entry.path)]
    return {entry.path: kinds[0]} if kinds else {}


def hiding(skipped: Mapping[str, Problem], path: str) -> Problem | None:
    """Return the problem that keeps a scan from the file at that path, if there is one."""
    return next((problem for place, problem in skipped.items() if _hides(place, problem, path)), None)


def _hides(place: str, problem: Problem, path: str) -> bool:
    # A twin's path is that of the other file, which was read.
    if problem.kind in (ProblemKind.HARMLESS, ProblemKind.TWIN):
        return False
    return fold(path).startswith(as_prefix(place)) if problem.is_folder else fold(path) == fold(place)


def _possible(path: str) -> Part:
    """Return the parts that a file of this name may have."""
    if is_note(path):
        return ~Part.NOTHING
    file_format = format_of(path)
    text = Part.TEXT if file_format.has_text else Part.NOTHING
    return Part.NAME | text | (Part.LINKS if file_format.has_links else Part.NOTHING)


def _place_matters(view: View, path: str, problem: Problem, needs: Needs) -> bool:
    """Nothing but its path is sure of a place that was skipped, even if the index has what it held before."""
    filters = needs.filters
    if problem.kind == ProblemKind.HARMLESS:
        return False
    place = f"{path}/" if problem.is_folder else path
    if not (needs.set_aside or filters.scope) and view.settings.sets_aside(place):
        return False
    if problem.is_folder:
        inner = [folder for folder in filters.scope if as_prefix(folder).startswith(as_prefix(path))]
        return any(map(filters.place_test(), [path, *inner]))
    if not needs.covers(path) or not filters.path_test()(path) or (filters.tags and not is_note(path)):
        return False
    is_listed = problem.kind != ProblemKind.TWIN and view.get(path) is not None
    return bool(_possible(path) & (_CONTENT if is_listed else ~Part.NOTHING) & (needs.parts | _parts_tested(needs)))


def _parts_tested(needs: Needs) -> Part:
    filters = needs.filters
    tested = {
        Part.PROPERTIES: filters.conditions or needs.properties,
        Part.TAGS: filters.tags,
        Part.DATE: filters.since or filters.until,
        Part.TEXT: filters.without,
    }
    return Part(sum(part.value for part, is_tested in tested.items() if is_tested))


def _entries_that_matter(view: View, needs: Needs) -> Iterator[tuple[str, ProblemKind]]:
    """Yield the files that lack something needed or tested, and pass every filter that can be tested on them."""
    wanted = needs.parts | _parts_tested(needs)
    suspects: defaultdict[Filters, dict[int, ProblemKind]] = defaultdict(dict)
    for entry in (entry for entry in view.troubled if needs.covers(entry.path)):
        filters = needs.filters
        cause = None
        for kind in (kind for kind in entry.problem_kinds if _LACKING[kind] & wanted):
            unknown = _Unknown(view, entry, kind)
            filters = unknown.spared(filters)
            if not cause and (filters != needs.filters or unknown.is_needed(needs)):
                cause = kind
        if cause:
            suspects[filters][entry.id] = cause
    for filters, causes in suspects.items():
        passing = view.only(causes).where(filters)
        for entry in (passing if needs.set_aside else passing.in_use).entries:
            yield entry.path, causes[entry.id]


class _Unknown:
    """What one kind of problem leaves unknown of a file."""

    def __init__(self, view: View, entry: Entry, kind: ProblemKind) -> None:
        # An attachment of any kind may have a description.
        self._parts = _LACKING[kind] & (_possible(entry.path) | Part.TEXT)
        self._skipped: str | None = None
        if kind == ProblemKind.FRONTMATTER:
            document = view.document(entry)
            body_start = document.spans[0][0] if document.spans else 0
            self._skipped = fold(document.text[: body_start or None])

    def _may_hold(self, *signs: str) -> bool:
        return self._skipped is None or any(sign in self._skipped for sign in signs)

    def _part(self, part: Part) -> bool:
        return part in self._parts and self._may_hold(*_SIGNS.get(part, ("",)))

    def _property(self, name: str) -> bool:
        return Part.PROPERTIES in self._parts and self._may_hold(fold(name).strip().partition(".")[0])

    def is_needed(self, needs: Needs) -> bool:
        return any(map(self._part, needs.parts)) or any(map(self._property, needs.properties))

    def spared(self, filters: Filters) -> Filters:
        """Return the filters without those that cannot be tested."""
        if self._part(Part.TAGS):
            filters = replace(filters, tags=())
        if self._part(Part.DATE):
            filters = replace(filters, since=None, until=None)
        if self._part(Part.TEXT):
            filters = replace(filters, without=())
        return replace(filters, conditions=tuple(each for each in filters.conditions if not self._property(each.name)))
