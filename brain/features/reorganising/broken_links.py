"""The links that a change would break."""

from __future__ import annotations

import re
from functools import cache

from brain.framework.receivers.reader import Reader
from brain.history.plan import Step
from indexer.notes.anchors import Anchors
from indexer.notes.decode import decode
from indexer.notes.links import Resolver, link_name
from indexer.notes.names import is_note
from indexer.notes.parse import Note, parse

_OWN_LINK = re.compile(r"(?:\[\[|\]\(<?|\]: *)#")


def broken_by(vault: Reader, steps: list[Step]) -> list[str]:
    """The readable files with a link that leads somewhere now, and after those steps would not lead there."""
    view, dialect = vault.view, vault.view.settings.dialect
    ends = {end for step in steps for end in (step.source, step.target) if end}
    names = {link_name(end): end for end in ends}.values()
    files = {path for name in names for path in view.named(name)}
    links = [(view[link.source].path, link) for name in names for link in view.links_named(name)]
    vault.release()
    planned = {step.source: step for step in steps if step.source}
    before = Resolver(files)
    after = Resolver((files - planned.keys()) | {step.target for step in steps if step.target})

    @cache
    def versions(path: str) -> tuple[Anchors, Anchors, Note]:
        old, new = (parse(path, decode(data)[0], dialect) for data in (planned[path].before, planned[path].after))
        return anchors_of(old), anchors_of(new), new

    def loses(path: str, part: str) -> bool:
        if not (part and path in planned and is_note(path) and planned[path].before != planned[path].after):
            return False
        old, new, _ = versions(path)
        return bool(new.lacks(part)) and not old.lacks(part)

    broken = set()
    for source, link in links:
        if source not in ends and (led := before.resolve(link.target, source, link.style)):
            goal = planned[led].target if led in planned else led
            if not goal or after.resolve(link.target, source, link.style) != goal or loses(led, link.part):
                broken.add(source)
    if len(steps) == 1 and (path := steps[0].source) and _OWN_LINK.search(decode(steps[0].after)[0]):
        broken.update(path for link in versions(path)[2].own_links if loses(path, link.part))
    return sorted(broken)


def anchors_of(note: Note) -> Anchors:
    return Anchors(note.text, (heading.text for heading in note.headings))
