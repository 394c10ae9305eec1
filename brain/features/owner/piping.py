"""What the commands that print for a pipe ask of the engine. Their answers are whole, as no reply's size binds them."""

import time
from dataclasses import replace

from brain.base.replies.common import Nothing
from brain.base.replies.search import FileMatches, Matches
from brain.features.search.exact import count_unread, explaining_patterns, matching_files, sorted_notes
from brain.framework.arguments import Names, QueryText
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Sort

_MOST_SECONDS = 300
_POLL_SECONDS = 0.2


@owner_call
def synced(owner: Tracker) -> Nothing:
    """Wait until every note has been read once, since a script would take a partial answer for all there is."""
    deadline = time.monotonic() + _MOST_SECONDS
    while not owner.services.index.synced.wait(_POLL_SECONDS) and time.monotonic() < deadline:
        with owner.vault() as vault:
            if vault.status.error or owner.services.operations.closed:
                break
    return {}


@owner_call
def matches(
    vault: Reader,
    query: QueryText,
    filters: Filters,
    regex: bool = False,
    case_sensitive: bool = False,
    without: Names = (),
    sort: Sort = "relevance",
    most: int | None = None,
    with_lines: bool = True,
) -> Matches:
    """Find every file with a match of an exact search, and every such line in full."""
    filters = replace(filters, without=without)
    pattern, found = matching_files(vault, query, filters, sort, regex=regex, case_sensitive=case_sensitive)
    files: dict[str, FileMatches] = {
        entry.path: {"path": entry.path, "lines": []} for entry in sorted_notes(found, sort)[:most]
    }
    with explaining_patterns():
        for entry, text in vault.lease.texts(files if with_lines else ()):
            lines = pattern.lines_in_file(entry, text)
            files[entry.path]["lines"] = [(number, line.decode()) for number, line in lines]
    return {"files": list(files.values()), "total": len(found), "unread": count_unread(vault, filters)}
