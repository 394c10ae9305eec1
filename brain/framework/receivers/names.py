"""Which file a name, an alias or a [[link]] means, and which of its sections a heading."""

from __future__ import annotations

import os
from collections.abc import Callable

from rapidfuzz import fuzz, process

from brain.base.errors import BrainError, Code
from indexer.describe import as_note
from indexer.notes.anchors import parts_named
from indexer.notes.dialect import Dialect
from indexer.notes.lines import Lines, Span
from indexer.notes.links import whole_wikilink
from indexer.notes.names import fold, fold_loosely, folder_of, is_note, name_of, with_ancestors, without_suffix
from indexer.records import Document, Entry
from indexer.view.view import View

_CANDIDATES = 20


def find(view: View, locate: Callable[[str], str], reference: str) -> Entry:
    refusal = None
    matches: list[Entry] = []
    try:
        if entry := view.get(locate(reference)):
            return entry
    except BrainError as error:
        if error.code != Code.PERMISSION_DENIED:
            raise
        refusal = error
    target = link_target(reference, view.settings.dialect)
    if not os.path.isabs(target) and ".." not in target.split("/"):
        matches = matching(view, reference.strip()) or matching(view, target)
    if len(matches) == 1:
        return matches[0]
    if matches:
        candidates = sorted(entry.path for entry in matches)[:_CANDIDATES]
        message = f"{len(matches)} files have that name. Give one of the candidates' paths."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=candidates)
    # A bare name is no path, so it is not refused for lying at a root that is denied.
    if refusal and ("/" in target or is_note(target) or target.startswith(".")):
        raise refusal
    if "/" in target:
        locate(target)
    message = "No note has that path, name or alias. Try a candidate, or search_notes."
    raise BrainError(Code.NOT_FOUND, message, candidates=resembling(view, target))


def matching(view: View, target: str) -> list[Entry]:
    """Find the files that answer to a name: by their path's end, else by alias or title."""
    wanted = fold(without_suffix(target.removeprefix("./")))
    named = view.graph.named(target)
    found = []
    if "/" in wanted or is_note(target):
        found = [path for path, folded in named.items() if folded == wanted]
    found = found or [path for path, folded in named.items() if f"/{folded}".endswith(f"/{wanted}")]
    exact = [path for path in found if f"/{without_suffix(path)}".endswith(f"/{without_suffix(target)}")]
    if len(found) > 1 and len({fold(path) for path in found}) == 1 and exact:
        found = exact
    if found:
        return [entry for entry in map(view.get, found) if entry]
    labelled = view.labelled(target)
    wanted = fold_loosely(wanted)
    by_alias = [entry for entry in labelled if wanted in map(fold_loosely, entry.aliases)]
    return by_alias or [entry for entry in labelled if wanted in map(fold_loosely, (entry.title, name_of(entry.path)))]


def resembling(view: View, target: str) -> list[str]:
    """Return the paths of a few files with a name like this one."""
    names = view.remember("names", lambda: {entry.path: fold(name_of(entry.path)) for entry in view.entries})
    close = process.extract(fold(name_of(target))[:200], names, scorer=fuzz.ratio, limit=50, score_cutoff=60)
    found = [entry.path for entry in view.labelled(name_of(target))]
    closest_first = sorted((-likeness, path) for _, likeness, path in close)
    found += [path for _, path in closest_first]
    return list(dict.fromkeys(found))[:5]


def folders_like(view: View, folder: str) -> list[str]:
    """Suggest a few folders with a path like this one, of those that hold a file in view."""
    folders = with_ancestors(folder_of(entry.path) for entry in view.entries)
    close = process.extract(
        folder[:200], sorted(folders - {""}), scorer=fuzz.WRatio, processor=fold, limit=5, score_cutoff=60
    )
    return [path for path, _, _ in close]


def section_named(note: Entry, document: Document, heading: str) -> Span:
    """Find the one section or block that a heading means. This parses the note, so no view should be open."""
    parsed = as_note(note, document.text)
    sections = parts_named(parsed, heading)
    if len(sections) > 1:
        lines = Lines(document.text)
        places = [dict(zip(("line_start", "line_end"), lines.around(span), strict=True)) for span in sections[:20]]
        message = "Several sections have that heading. Write it as Parent#Child, or give a candidate's lines."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=places)
    if not sections and heading.strip().lstrip("#").startswith("^"):
        candidates = [f"^{name[:100]}" for name, _ in parsed.layout.block_ids[:100]]
        raise BrainError(Code.NOT_FOUND, "The note has no such block. Use a candidate.", candidates=candidates)
    if not sections:
        candidates = [text for _, _, text in document.headings[:100]]
        raise BrainError(Code.NOT_FOUND, "The note has no such heading. Use a candidate.", candidates=candidates)
    return sections[0]


def link_target(reference: str, dialect: Dialect) -> str:
    """Return what a wikilink points at. Any other text is returned as it is."""
    text = reference.strip()
    link = whole_wikilink(text, dialect)
    return link.target if link and link.target else text
