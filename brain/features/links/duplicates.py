"""The duplicates among the notes that a caller may read."""

from __future__ import annotations

from brain.base.replies import links as replies
from brain.base.replies.merging import SortKey
from brain.framework.receivers.reader import Reader
from brain.framework.rows import Rows
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part
from indexer.ranking.related.duplicates import Duplicates, find_duplicates

_MOST_PATHS = 20


def duplicates(vault: Reader, filters: Filters) -> replies.Duplicates:
    with vault.copying() as view:
        notes = [note.path for note in view.where(filters).in_use.notes if note.has_text]
        templates = [note.path for note in view.notes if note.id in view.set_aside]
        kept = view.remember(("duplicates", filters), list[list[Duplicates]])
        settings = view.settings
        vault.depends_on(Needs(Part.TEXT, filters, set_aside=False))
    if not kept:
        # Where the scope names the templates' folder, they are compared like any other note.
        templates = sorted(set(filter(settings.is_template, templates)).difference(notes))
        texts = (document for _, document in vault.lease.documents(templates))
        kept.append(find_duplicates(vault.lease.documents(notes), texts))
    groups = kept[0]
    return {"duplicates": Rows(groups, _row, identity=lambda group: group.paths[0], order=_order), "total": len(groups)}


def _row(group: Duplicates) -> replies.DuplicateGroup:
    # Rounding down keeps 1 for notes of the very same words.
    row: replies.DuplicateGroup = {"paths": group.paths[:_MOST_PATHS], "shared": int(group.shared * 100) / 100}
    if len(group.paths) > _MOST_PATHS:
        row["paths_total"] = len(group.paths)
    return row


def _order(group: Duplicates) -> SortKey:
    return -group.shared, ""
