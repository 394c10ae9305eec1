"""The tools that tell what a vault holds and how its index stands, and the date, which such questions often need."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from brain.base.envelope import listed
from brain.base.errors import BrainError, Code, Json
from brain.features.listing.bases import base_rows
from brain.features.listing.rows import fitted, note_row
from brain.features.pages.page_tree import PageTree
from brain.framework.arguments import NAMES_FILE, Folders, Names
from brain.framework.conditions import unknown_property
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from indexer.filters import Filters
from indexer.notes.names import fold, folder_of, lineage
from indexer.queries import tables
from indexer.queries.gaps import EVERY_PROPERTY, Needs, Part
from indexer.records import Entry
from indexer.view.columns import Column
from indexer.view.view import View, newest_first

Sort = Literal["path", "date", "modified"]
_FOLDERS, _FIELDS = 300, 50


@tool(limit=(50, 500))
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
) -> Json:
    """List notes and folders at any depth: a timeline, a table, counts or an Obsidian base."""
    if (base or count_by) and (fields or order_by or sort != "path" or (base and (count_by or bookmarked))):
        message = (
            f"`{'base' if base else 'count_by'}` sets its own rows, columns and order. Give it with filters alone."
        )
        raise BrainError(Code.INVALID_REQUEST, message)
    if base:
        return base_rows(vault, base, view, filters)
    if view:
        raise BrainError(Code.INVALID_REQUEST, "`view` names a view of a base. Give `base` too.")
    if len(fields) > _FIELDS:
        raise BrainError(Code.TOO_LARGE, f"`fields` has more than {_FIELDS} names. Give fewer.")
    chosen = vault.view.where(filters)
    vault.depends_on(_needs(filters, sort, fields, order_by, count_by))
    if bookmarked:
        chosen = vault.bookmarked(chosen)
    if count_by:
        return _counts(vault, chosen, count_by)
    notes = chosen.remember(("sorted", sort), lambda: _sorted(chosen, sort))
    if name := order_by.strip().removeprefix("-"):
        notes = _ordered(vault, notes, name, descending=name != order_by.strip())
    columns = {name: _column(vault, "fields", name) for name in fields}

    def row(note: Entry) -> Json:
        cells = {name: column.values[column.codes[note.id]].stated for name, column in columns.items()}
        return note_row(note) | ({"properties": fitted(vault, cells)} if fields else {})

    by_place = not bookmarked and filters == Filters(filters.scope, filters.exclude)
    folders = chosen.remember(("folders", by_place, filters), lambda: _folders(chosen, filters if by_place else None))
    if not notes:
        vault.found_nothing()
    return {
        "folders": vault.page.take("folders", folders, str, str, limit=_FOLDERS, share=0.3),
        "notes": vault.page.take("notes", notes, row, lambda note: note.path),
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


def _ordered(vault: Reader, notes: list[Entry], name: str, *, descending: bool) -> list[Entry]:
    """A row's own keys serve as well, where no note has a property of that name."""
    if name in ("path", "title", "date", "mtime") and not vault.view.values(name).is_known:
        return sorted(
            notes, key=lambda note: fold(str(getattr(note, name)).zfill(20 * (name == "mtime"))), reverse=descending
        )
    ranks = _column(vault, "order_by", name).ranks(descending=descending)
    return sorted(notes, key=lambda note: ranks[note.id])


def _counts(vault: Reader, view: View, name: str) -> Json:
    about = {"total": len(view.notes)}
    if name.strip() == "*":
        counts = tables.merged((each[:200], count) for each, count in view.property_names().items())
    else:
        _column(vault, "count_by", name)
        counts, filled = tables.count_by(view.counted(name), view.settings.dialect)
        about["without"] = len(view.notes) - filled
    if not counts:
        vault.found_nothing()
    return {"counts": dict(vault.page.take("counts", counts, lambda pair: pair, lambda pair: pair[0]))} | about


def _sorted(view: View, sort: Sort) -> list[Entry]:
    if sort == "modified":
        return sorted(view.notes, key=lambda note: -note.mtime)
    return newest_first(view.notes) if sort == "date" else view.notes


def _folders(view: View, place: Filters | None) -> list[str]:
    """Those in a place, empty ones too; without one, those that lead to the view's notes."""
    if place:
        return list(filter(place.place_test(), view.folders))
    held = {above for folder in {folder_of(note.path) for note in view.notes} for above in lineage(folder)}
    return [folder for folder in view.folders if folder in held]


@tool(limit=(500, 2000))
def list_tags(vault: Reader, scope: Folders = ()) -> Json:
    """Count the notes under each tag, most used first."""
    view = vault.view.where(Filters(scope))
    vault.depends_on(Needs(Part.TAGS, Filters(scope)))
    counts = view.remember("tags", lambda: _tag_counts(view))
    if not counts:
        vault.found_nothing()
    return {"tags": dict(vault.page.take("tags", counts, lambda pair: pair, lambda pair: pair[0]))}


def _tag_counts(view: View) -> list[tuple[str, int]]:
    counts = Counter(tag for entry in view.entries for tag in entry.tags)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


@tool(idempotent=False, tells_coverage=False)
def current_datetime(caller: Reader) -> Json:
    """The user's date, time and zone. Call it before working out a date such as "last Friday"."""
    now = caller.now
    return {
        "iso": now.isoformat(timespec="seconds"),
        "unix_ms": int(now.timestamp() * 1000),
        "timezone": now.tzname(),
        "human": f"{now:%A}, {now.day} {now:%B %Y, %H:%M}",
    }


@tool(limit=(20, 200))
def vault_status(vault: Reader) -> Json:
    """Note count, top-level folders, your mode, indexing progress, problems, today's daily note and templates."""
    vault.wants_vectors()
    status = vault.status
    view, today = vault.view, vault.now.date()
    daily, is_template = None, view.settings.is_template
    with suppress(BrainError):
        daily = vault.locate(view.settings.daily_path(today))
    templates = [view[number].path for number in view.set_aside if view[number].is_note]
    calendar = {"today": today.isoformat(), "daily_note": daily}
    about = vault.page.reserve(calendar | listed("templates", sorted(filter(is_template, templates))))
    contexts = vault.page.take("contexts", PageTree.of(vault).contexts, str, str, limit=500, share=0.5)
    problems = vault.page.take("problems", status.problems, _problem, lambda pair: pair[0])
    return {
        "notes": len(vault.view.notes),
        "pending": sum(status.pending),
        "model": status.model.model,
        "contexts": contexts,
        "mode": vault.rights.mode.value,
        "pack": vault.rights.pack.value,
        "problems": problems,
        **about,
    }


def _problem(pair: tuple[str, str]) -> Json:
    return {"path": pair[0], "reason": pair[1]}
