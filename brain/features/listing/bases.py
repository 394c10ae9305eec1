"""Find the base that a call means, in a `.base` file or in a note, and show a view of it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from brain.base.errors import BrainError, Code
from brain.base.replies.listing import FailedExpression, ListedNote, Listing
from brain.features.attachments import opening
from brain.features.listing.rows import fitted, note_row
from brain.framework.failures import as_error
from brain.framework.receivers.reader import Reader
from brain.framework.rows import Rows
from brain.history.metadata import dates_of
from indexer.filters import Filters
from indexer.formats.opening import Unreadable
from indexer.formats.table import BY_SUFFIX
from indexer.notes.names import fold
from indexer.queries.bases.definition import Base
from indexer.queries.bases.syntax import BaseError
from indexer.queries.bases.table import Table
from indexer.queries.bases.vault import Vault, needs_of
from indexer.records import Entry

_MOST_BASES = 20
_MOST_VIEWS = 40
_MOST_FAILURES = 5
_FAILURE_BYTES = 600
_BASE_SUFFIX = "|".join(re.escape(suffix) for suffix, row in BY_SUFFIX.items() if row.is_query)
_BASE_AND_VIEW = re.compile(rf"(?is)(.*(?:{_BASE_SUFFIX}))#(.+?)(\]\])?")


def base_text(vault: Reader, entry: Entry) -> str:
    """A base is read from the disk. Its YAML is not indexed, as it would come up in searches."""
    try:
        found = opening.read_text(vault, entry)
    except Unreadable as error:
        raise as_error(error, entry.path) from error
    if found.problem:
        raise BrainError(Code.IO_ERROR, f"The base cannot be read. {found.problem}", path=entry.path)
    return found.text


class _Choice(NamedTuple):
    base: Base
    number: int
    name: str
    holder: str
    """The name of its file, or for a block in a note `block 1`."""
    shown: bool
    """Whether it is the view that Obsidian shows there."""

    @property
    def label(self) -> str:
        return f"{self.holder}#{self.name}"[:150]


def base_rows(vault: Reader, reference: str, name: str, filters: Filters) -> Listing:
    """Run a view of a base. Its `this` is the file that `reference` names, as when Obsidian shows the base there."""
    if not name and (cut := _BASE_AND_VIEW.fullmatch(reference.strip())):
        reference = cut[1] + (cut[3] or "")
        name = cut[2]
    this = vault.find(reference)
    with _explaining(this.path):
        choices = _choices(vault, this)
        return _shown(vault, this.path, _choose(choices, name, this), choices, filters)


@contextmanager
def _explaining(path: str) -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        message = f"{error} Correct the base; `details` names the part."
        raise BrainError(Code.INVALID_REQUEST, message, path=path, **error.details) from error


def _choices(vault: Reader, this: Entry) -> list[_Choice]:
    if this.format.is_query:
        return _views(base_text(vault, this), this.path.rpartition("/")[2], "")
    if not this.is_note:
        return []
    with vault.copying() as view:
        document = vault.whole_text(this)
        graph = view.graph.leaving([this])
    embedded = [(link, end) for link, end in graph.outgoing(this) if link.embed and end and end.format.is_query]
    placed = []
    for count, fence in enumerate(document.layout.fenced("base")[:_MOST_BASES], 1):
        placed.append((fence.start, _views(fence.code(document.text), f"block {count}", "")))
    for link, end in embedded[:_MOST_BASES]:
        placed.append((link.start, _views(base_text(vault, end), end.path.rpartition("/")[2], link.part)))
    placed.sort(key=lambda pair: pair[0])
    return [choice for _, views in placed for choice in views]


def _views(source: str, holder: str, embedded: str) -> list[_Choice]:
    """`embedded` is the name of the view that an embed asks for. Without one, Obsidian shows the first."""
    base = Base(source)
    names = [fold(name) for name in base.view_names]
    shown = None if embedded else 0
    if fold(embedded) in names:
        shown = names.index(fold(embedded))
    return [_Choice(base, number, name, holder, number == shown) for number, name in enumerate(base.view_names)]


def _choose(choices: list[_Choice], name: str, this: Entry) -> _Choice:
    if not choices:
        message = "That file is no base, and neither holds nor embeds one that you can read. Give a .base file."
        raise BrainError(Code.INVALID_REQUEST, message, path=this.path)
    wanted = fold(name.strip())
    named = [each for each in choices if wanted in (fold(each.name), fold(each.label))]
    named = named or [each for each in choices if wanted == fold(each.holder)]
    candidates = named if name else choices
    found = [each for each in candidates if each.shown] or named
    if not found:
        raise BrainError(
            Code.NOT_FOUND, "The base has no such view. Give a candidate as `view`.", candidates=_labels(choices)
        )
    if name and len({each.holder for each in found}) > 1:
        message = "Several bases there have a view of that name. Give a candidate as `view`."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=_labels(found))
    return found[0]


def _labels(choices: list[_Choice]) -> list[str]:
    return list(dict.fromkeys(choice.label for choice in choices))[:_MOST_VIEWS]


def _shown(vault: Reader, path: str, choice: _Choice, choices: list[_Choice], filters: Filters) -> Listing:
    definition = choice.base.view(choice.number)
    with vault.copying() as view:
        this = vault.find(path)
        files = view.where(filters).entries
        known = Vault(view, definition.names, vault.now.tzinfo, partial(_created, vault))
        for needs in needs_of(definition.names, filters):
            vault.depends_on(needs)
    table = Table(definition, known, this, vault.now)
    rows = table.rows(files)
    reply: Listing = {"view": choice.label, "views": _labels(choices), "total": len(rows)}
    if definition.labels:
        reply["labels"] = fitted(vault, definition.labels)
    if summaries := table.summaries(rows):
        reply["summaries"] = fitted(vault, summaries)
        reply["summary_names"] = fitted(vault, definition.summary_names)

    def row(entry: Entry) -> ListedNote:
        shown = note_row(entry)
        with _explaining(path):
            if definition.group:
                shown["group"] = fitted(vault, {"group": table.group(entry)})["group"]
            shown["properties"] = fitted(vault, table.cells(entry))
        return shown

    def tell_of_guesses_and_failures(given: Sequence[Entry]) -> None:
        """Guesses and failures are known only once the page's cells have been worked out."""
        if known.guessed_ctime:
            vault.warn("A file's creation time is not known, so file.ctime is the note's date.")
        if table.failures:
            vault.warn("Some expressions do not fit some files' values, and count as empty there; see `failures`.")
            reply["failures"] = _failures(table)

    vault.page.room.left -= _FAILURE_BYTES * _MOST_FAILURES
    reply["notes"] = Rows(rows, row, identity=lambda entry: entry.path, when_given=tell_of_guesses_and_failures)
    return reply


def _created(vault: Reader, path: str) -> int | None:
    """On Linux, every edit and every copy of a vault gives a file a new creation time, so it is not asked for."""
    with suppress(OSError):
        return dates_of(vault.services.index.disk.location(path).stat()).created
    return None


def _failures(table: Table) -> list[FailedExpression]:
    return [
        {"expression": text[:100], "reason": reason, "files": len(paths), "path": min(paths)[:200]}
        for text, (reason, paths) in sorted(table.failures.items())[:_MOST_FAILURES]
    ]
