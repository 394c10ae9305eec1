"""The links that lead nowhere."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from indexer.base.collector import collector_paused
from indexer.links.graph import LinkGraph, by_place
from indexer.links.outcome import Documents, stored_anchors
from indexer.notes.links import OPTIONAL_STYLES
from indexer.notes.names import file_name, fold, folder_of
from indexer.records import Entry, StoredLink, by_path


class BrokenLink(NamedTuple):
    source: Entry
    link: StoredLink
    reason: Literal["note", "heading", "block"]
    """What is missing. `note` stands for any file."""
    headings: list[str]
    """The headings that the target has instead."""


@collector_paused()
def broken_links(graph: LinkGraph, folders: Iterable[str], documents: Documents) -> list[BrokenLink]:
    """Return the broken links in the order of path and line. `folders` are the vault's, to which a link may lead."""
    folded_folders = {".", *map(fold, folders)}
    folder_names = {"", ".", "..", *map(file_name, folded_folders)}
    found = []
    into: dict[str, list[StoredLink]] = defaultdict(list)
    for link, end in graph.follow(graph.links()):
        if end is None and not _needs_no_file(graph, link):
            if file_name(link.target) in folder_names and _is_to_folder(graph, link, folded_folders):
                continue
            found.append(BrokenLink(graph.files[link.source], link, "block" if link.style == "block" else "note", []))
        elif end and end.is_note and link.part and not _is_placeholder(link.part):
            into[end.path].append(link)
    for path, anchors in stored_anchors(list(into), documents):
        for link in into[path]:
            if reason := anchors.lacks(link.part):
                found.append(BrokenLink(graph.files[link.source], link, reason, anchors.headings))
    return sorted(found, key=lambda broken: (by_path(broken.source), by_place(broken.link)))


def _needs_no_file(graph: LinkGraph, link: StoredLink) -> bool:
    """A tag, a template's placeholder and Dendron's wildcard may lead to no file by design."""
    if link.style in OPTIONAL_STYLES:
        return True
    if link.embed and graph.settings.dialect.is_wildcard(link.target):
        return True
    return _is_placeholder(link.target)


def _is_to_folder(graph: LinkGraph, link: StoredLink, folded_folders: set[str]) -> bool:
    source = graph.files[link.source].path
    place = posixpath.normpath(posixpath.join(folder_of(source), link.target)).lstrip("/")
    return link.style in ("markdown", "definition") and fold(place or ".") in folded_folders


def _is_placeholder(text: str) -> bool:
    """Templates are also kept in folders that no setting names, so a placeholder counts wherever it stands."""
    return "{{" in text or "<%" in text
