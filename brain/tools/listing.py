"""What a vault holds: its notes, folders and tags. And the date, which questions about them often need."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import Folders
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.services import Receiver
from indexer.filters import Filters
from indexer.notes.names import folder_of, lineage
from indexer.records import Entry
from indexer.view.view import View, newest_first

Sort = Literal["path", "date", "modified"]
_FOLDERS = 300


@tool(limit=(50, 500))
def list_notes(
    vault: Reader,
    filters: Filters,
    bookmarked: Annotated[bool, Field(description="Only Obsidian's bookmarks")] = False,
    sort: Annotated[Sort, Field(description="date and modified give the newest first")] = "path",
) -> Json:
    """List notes and folders, at any depth. With sort=date and since or until, it is a timeline."""
    view = vault.view.where(filters)
    if bookmarked:
        view = vault.bookmarked(view)
    notes = view.remember(("sorted", sort), lambda: _sorted(view, sort))
    by_place = not bookmarked and filters == Filters(filters.scope, filters.exclude)
    folders = view.remember(("folders", by_place, filters), lambda: _folders(view, filters if by_place else None))
    if not notes:
        vault.found_nothing()
    return {
        "folders": vault.page.take("folders", folders, str, str, limit=_FOLDERS, share=0.3),
        "notes": vault.page.take("notes", notes, _row, lambda note: note.path),
        "total": len(notes),
    }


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


def _row(note: Entry) -> Json:
    row = {"path": note.path, "title": note.title, "date": note.date.isoformat(), "mtime": note.mtime}
    return row if note.stated_day else row | {"dated_by": "mtime"}


@tool(limit=(500, 2000))
def list_tags(vault: Reader, scope: Folders = ()) -> Json:
    """Count the notes under each tag, most used first."""
    view = vault.view.where(Filters(scope))
    counts = view.remember("tags", lambda: _tag_counts(view))
    if not counts:
        vault.found_nothing()
    return {"tags": dict(vault.page.take("tags", counts, lambda pair: pair, lambda pair: pair[0]))}


def _tag_counts(view: View) -> list[tuple[str, int]]:
    counts = Counter(tag for entry in view.entries for tag in entry.tags)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


@tool(idempotent=False)
def current_datetime(caller: Receiver) -> Json:
    """The user's date, time and zone. Call it before working out a date such as "last Friday"."""
    now = caller.now
    return {
        "iso": now.isoformat(timespec="seconds"),
        "unix_ms": int(now.timestamp() * 1000),
        "timezone": now.tzname(),
        "human": f"{now:%A}, {now.day} {now:%B %Y, %H:%M}",
    }
