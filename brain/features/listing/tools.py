"""The tools that tell what a vault holds and how its index stands, and the date, which such questions often need."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from brain.base.errors import BrainError, Code
from brain.base.fitting import with_lists_cut
from brain.base.replies.listing import ListedNote, Listing, Now, Tags, VaultStatus
from brain.base.replies.merging import SortKey
from brain.features.editing.daily import daily_path, templates
from brain.features.listing.bases import base_rows
from brain.features.listing.rows import fitted, note_row, problem_rows
from brain.features.pages.page_tree import PageTree
from brain.framework.arguments import NAMES_FILE, Folders, Names
from brain.framework.conditions import ambiguous_dates, unknown_property
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from brain.framework.rows import FIRST, Counts, Rows, in_date_order, in_path_order
from indexer.filters import Filters
from indexer.notes.names import fold, folder_of, with_ancestors
from indexer.queries import tables
from indexer.queries.gaps import EVERY_PROPERTY, Needs, Part
from indexer.records import Entry
from indexer.view.columns import Column
from indexer.view.view import View

Sort = Literal["path", "date", "modified"]
_MOST_FOLDERS = 300
_MOST_FIELDS = 50
_ORDERS: dict[Sort, Callable[[Entry], SortKey]] = {
    "path": lambda note: in_path_order(note.path),
    "date": lambda note: in_date_order(note.date, newest_first=True),
    "modified": lambda note: (-note.mtime, ""),
}
_OWN_KEYS: dict[str, Callable[[Entry], SortKey]] = {
    "path": lambda note: in_path_order(note.path),
    "title": lambda note: (0, fold(note.title)),
    "date": lambda note: in_date_order(note.date, newest_first=False),
    "mtime": lambda note: (note.mtime, ""),
}
"""How `order_by` sorts by a key of the row itself."""


@tool(
    limit=(50, 500),
    finds=("notes", "counts"),
    joining="rows",
    side_by_side_with=("count_by", "order_by"),
    explains_filters=True,
)
def list_notes(
    vault: Reader,
    filters: Filters,
    bookmarked: Annotated[bool, Field(description="Only Obsidian's bookmarks")] = False,
    sort: Annotated[Sort, Field(description="date and modified give the newest first")] = "path",
    fields: Annotated[Names, Field(description="Properties to show")] = (),
    order_by: Annotated[str, Field(description="A property; -name descends")] = "",
    count_by: Annotated[str, Field(description="A property, or * for their names")] = "",
    base: Annotated[str, NAMES_FILE, Field(description="Run a .base file, or the base in a note")] = "",
    view: Annotated[str, Field(description="Of the base")] = "",
) -> Listing:
    """List notes and folders at any depth: a timeline, a table, counts or an Obsidian base."""
    shapes_rows = fields or order_by or sort != "path"
    clashes_with_base = base and (shapes_rows or count_by or bookmarked)
    clashes_with_count = count_by and shapes_rows
    if clashes_with_base or clashes_with_count:
        message = (
            f"`{'base' if base else 'count_by'}` sets its own rows, columns and order. Give it with filters alone."
        )
        raise BrainError(Code.INVALID_REQUEST, message)
    if base:
        return base_rows(vault, base, view, filters)
    if view:
        raise BrainError(Code.INVALID_REQUEST, "`view` names a view of a base. Give `base` too.")
    if len(fields) > _MOST_FIELDS:
        raise BrainError(Code.TOO_LARGE, f"`fields` has more than {_MOST_FIELDS} names. Give fewer.")
    chosen = vault.view.where(filters)
    vault.depends_on(_needs(filters, sort, fields, order_by, count_by))
    if bookmarked:
        chosen = vault.bookmarked(chosen)
    if count_by:
        return _counts(vault, chosen, count_by)
    notes = chosen.remember(("sorted", sort), lambda: _sorted(chosen, sort))
    by_place = not bookmarked and filters == Filters(filters.scope, filters.exclude)
    folders = chosen.remember(("folders", by_place, filters), lambda: _folders(chosen, filters if by_place else None))
    with vault.copying():
        reorder = _order_by(vault, order_by.strip())
        columns = {name: _column(vault, "fields", name) for name in fields}
    notes = reorder(notes)

    def row(note: Entry) -> ListedNote:
        shown = note_row(note)
        if fields:
            cells = {name: column.values[column.codes[note.id]].stated for name, column in columns.items()}
            shown["properties"] = fitted(vault, cells)
        return shown

    return {
        "folders": Rows(folders, str, identity=str, order=lambda folder: FIRST, limit=_MOST_FOLDERS, share=0.3),
        "notes": Rows(notes, row, identity=lambda note: note.path, order=_ORDERS[sort]),
        "total": len(notes),
    }


def _needs(filters: Filters, sort: Sort, fields: Names, order_by: str, count_by: str) -> Needs:
    order = order_by.strip().removeprefix("-")
    names = [EVERY_PROPERTY] if count_by.strip() == "*" else [name for name in (*fields, order, count_by) if name]
    by_date = sort == "date" or order == "date"
    return Needs(Part.NAME | Part.DATE if by_date else Part.NAME, filters, tuple(names))


def _column(vault: Reader, argument: str, name: str) -> Column:
    if not (column := vault.view.values(name)).is_known:
        vault.warn(unknown_property(argument, name))
    return column


def _order_by(vault: Reader, order_by: str) -> Callable[[list[Entry]], list[Entry]]:
    """Return what sorts notes by a property. A row's own keys serve too, where no note has a property of that name."""
    name = order_by.removeprefix("-")
    descending = name != order_by
    if not name:
        return lambda notes: notes
    if name in _OWN_KEYS and not vault.view.values(name).is_known:
        return lambda notes: sorted(notes, key=_OWN_KEYS[name], reverse=descending)
    column = _column(vault, "order_by", name)

    def by_property(notes: list[Entry]) -> list[Entry]:
        ranks = column.ranks(descending=descending)
        if unsure := int(column.ambiguous()[[note.id for note in notes]].sum()):
            vault.warn(ambiguous_dates(name, unsure))
        return sorted(notes, key=lambda note: ranks[note.id])

    return by_property


def _counts(vault: Reader, view: View, name: str) -> Listing:
    total = len(view.notes)
    if name.strip() == "*":
        with vault.copying():
            spelt = view.property_names()
        names = tables.merged((each[:200], count) for each, count in spelt.items())
        return {"counts": Counts(names), "total": total}
    with vault.copying():
        _column(vault, "count_by", name)  # It warns of a name that no note has.
        counted = view.counted(name)
    counts, filled = tables.count_by(counted, view.settings.dialect)
    return {"counts": Counts(counts), "total": total, "without": total - filled}


def _sorted(view: View, sort: Sort) -> list[Entry]:
    """A view's notes are in the order of their paths already."""
    return view.notes if sort == "path" else sorted(view.notes, key=_ORDERS[sort])


def _folders(view: View, place: Filters | None) -> list[str]:
    """List the folders in a place, empty ones too. Without a place, list those that lead to the view's notes."""
    if place:
        return list(filter(place.place_test(), view.folders))
    held = with_ancestors(folder_of(note.path) for note in view.notes)
    return [folder for folder in view.folders if folder in held]


@tool(limit=(500, 2000), finds=("tags",))
def list_tags(vault: Reader, scope: Folders = ()) -> Tags:
    """Count the notes under each tag, most used first."""
    vault.depends_on(Needs(Part.TAGS, Filters(scope)))
    counts = vault.lease.worked_out(
        ("tags", scope), lambda view: partial(_tag_counts, view.where(Filters(scope)).entries)
    )
    return {"tags": Counts(counts)}


def _tag_counts(entries: list[Entry]) -> list[tuple[str, int]]:
    counts = Counter(tag for entry in entries for tag in entry.tags)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


@tool(idempotent=False, tells_coverage=False, joining="any")
def current_datetime(caller: Reader) -> Now:
    """The user's date, time and zone. Call it before working out a date such as "last Friday"."""
    now = caller.now
    return {
        "iso": now.isoformat(timespec="seconds"),
        "unix_ms": int(now.timestamp() * 1000),
        "timezone": now.tzname(),
        "human": f"{now:%A}, {now.day} {now:%B %Y, %H:%M}",
    }


@tool(limit=(20, 200))
def vault_status(vault: Reader) -> VaultStatus:
    """Note count, top-level folders, your mode, indexing progress, problems, today's daily note and templates."""
    vault.wants_vectors()
    with vault.copying() as view:
        status = vault.status
        notes = len(view.notes)
        contexts = PageTree.of(vault).contexts
        template_paths = view.remember("templates", lambda: sorted(note.path for note in templates(vault)))
    today = vault.now.date()
    daily_note = None
    with suppress(BrainError):
        daily_note = daily_path(vault, today)
    reply: VaultStatus = {
        "notes": notes,
        "pending": sum(status.pending),
        "model": status.model.model,
        "contexts": Rows(contexts, str, identity=str, limit=500, share=0.5),
        "mode": vault.rights.mode.value,
        "pack": vault.rights.pack.value,
        "problems": Rows(problem_rows(status), lambda row: row, identity=lambda row: row["path"]),
        "today": today.isoformat(),
        "daily_note": daily_note,
        "templates": list(template_paths),
    }
    return with_lists_cut(reply, "templates")
