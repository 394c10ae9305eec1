"""Broken links counted by what they lack, as a few missing notes often make most of them."""

from __future__ import annotations

import posixpath
from collections import Counter

from brain.base.replies.links import MissingTarget
from brain.framework.rows import Rows
from indexer.links.broken import BrokenLink
from indexer.notes.names import fold, folder_of, without_suffix

_TARGET_CHARS = 1000


def missing_targets(broken: list[BrokenLink]) -> list[MissingTarget]:
    """Declare a row for each target, commonest first. It is spelled as the first link spells it."""
    counts = Counter[str]()
    spellings: dict[str, str] = {}
    for each in broken:
        target = _target(each)
        counts[fold(target)] += 1
        spellings.setdefault(fold(target), target)

    def row(key: str) -> MissingTarget:
        return {"target": spellings[key][:_TARGET_CHARS], "count": counts[key]}

    def commonest_first(key: str) -> tuple[int, str]:
        return -counts[key], key[:_TARGET_CHARS]

    return Rows(sorted(counts, key=commonest_first), row, identity=commonest_first, order=commonest_first)


def _target(broken: BrokenLink) -> str:
    """A missing file is one target, whichever of its headings the links name, and from whichever folder."""
    link = broken.link
    source = broken.source.path
    target = link.target or source
    if target.startswith(("./", "../")):
        target = posixpath.normpath(posixpath.join(folder_of(source), target))
    target = without_suffix(target)
    return f"{target}#{link.part}" if link.part and broken.reason != "note" else target
