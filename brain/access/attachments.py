"""An attachment that only denied files link to is denied with them, wherever it lies."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from brain.access.agent_links import FILE_NAME, AgentLinkFile, AgentLinks
from brain.access.folders import rule_key
from indexer.links.attachments import Attached, AttachmentLinks
from indexer.notes.names import is_note, is_within, without_suffix
from indexer.view.view import View

_COPY_ENDING = re.compile(r"[ ._-][^/]*(?:conflict|copy)[^/]*| \d{1,2}| ?\([^/]*\)", re.IGNORECASE)


class Hidden(NamedTuple):
    keys: frozenset[str] = frozenset()
    """The `rule_key` of each hidden attachment."""
    despite_links: frozenset[str] = frozenset()
    """The paths of those to which a readable file has a link, which may be an agent's."""


class HiddenAttachments:
    def __init__(self, data: Path) -> None:
        self.agent_links = AgentLinkFile(data)
        self._links = AttachmentLinks()

    def find(self, whole: View, is_open: Callable[[str], bool], backups: tuple[str, ...], *, synced: bool) -> Hidden:
        """Return the attachments to hide from a reader. `is_open` goes by a file's place alone, and is hashable.

        The links in an app's `backups` count for nothing. Until the index is `synced`, any note may be unread.
        """
        agents = self.agent_links.get()

        def work_out() -> Hidden:
            attached = whole.remember("attachment links", lambda: self._links.of(whole.graph))

            def is_denied(path: str) -> bool:
                return not is_open(path) and not any(is_within(path, folder) for folder in backups)

            if synced and not any(map(is_denied, attached.unread)):
                suspects = _linked_from_denied(whole, attached, agents, is_denied)
            else:
                suspects = {entry.path for entry in whole.entries if not entry.is_note}
            return _without_owners_links(whole, attached, agents, set(filter(is_open, suspects)), is_open)

        return whole.remember(("hidden attachments", is_open, agents, synced), work_out)

    def notices(self, hidden: Hidden) -> list[str]:
        """Return what the owner should know, as it may surprise them."""
        if problem := self.agent_links.get().problem:
            return [
                f"{FILE_NAME} in brain's data folder cannot be used: {problem}. Until you move it away, agents see no "
                "attachment that a denied note links to. After that, the links that they wrote count as yours."
            ]
        if not hidden.despite_links:
            return []
        first, *others = sorted(hidden.despite_links)
        named = f"{first} and {len(others)} more" if others else first
        return [
            f"Agents do not see {named}: a denied note links to it, and the other links seem to be an agent's. "
            "To show it to them, link to it from one more note that they may read, and take an agent's link out of "
            "any template."
        ]


def _linked_from_denied(
    whole: View, attached: Attached, agents: AgentLinks, is_denied: Callable[[str], bool]
) -> set[str]:
    """Return the attachments that denied files lead to, directly or through a canvas."""
    found = {path for source, ends in attached.ends.items() if is_denied(source) for path in ends}
    names = {name for note in whole.notes if note.nearly_linked and is_denied(note.path) for name in note.nearly_linked}
    found.update(path for name in names for path in whole.graph.named(name) if not is_note(path))
    for path in filter(whole.get, agents.diverted):
        if any(is_denied(whole[link.source].path) for link in whole.graph.links_named([path])):
            found.add(path)
    waiting = list(found)
    while waiting:
        new = attached.ends.get(waiting.pop(), frozenset()) - found
        found |= new
        waiting += new
    return found


def _without_owners_links(
    whole: View, attached: Attached, agents: AgentLinks, suspects: set[str], is_open: Callable[[str], bool]
) -> Hidden:
    """Return the suspects that the owner has not linked to from a readable file."""
    hidden = set(suspects)
    sources: dict[str, set[str]] = defaultdict(set)
    waiting = [path for path, ends in attached.ends.items() if not suspects.isdisjoint(ends) and path not in suspects]
    waiting = list(filter(is_open, waiting))
    while waiting:
        source = waiting.pop()
        for path in attached.ends.get(source, frozenset()) & hidden:
            sources[path].add(source)
            if _has_owners_link(whole, attached, agents, path, sources[path]):
                hidden.remove(path)
                waiting.append(path)  # It may be a canvas, which then shows what it holds.
    return Hidden(frozenset(map(rule_key, hidden)), frozenset(hidden & sources.keys()))


def _has_owners_link(whole: View, attached: Attached, agents: AgentLinks, path: str, sources: set[str]) -> bool:
    attachment = whole.get(path)
    if agents.problem or attachment is None:
        return False
    written = agents.leading_to(attachment)
    holders = {link.source for link in written}
    if any(whole.settings.is_template(holder) and path in attached.ends.get(holder, ()) for holder in holders):
        return False  # Any source may have been made from that template.
    originals = holders | sources
    owners = {source for source in sources - holders if not any(_is_named_as_copy(source, each) for each in originals)}
    # A note with an agent's link that has left its path may be any of the sources, under a new name.
    renamed = {link.source for link in written if not link.deleted and not whole.get(link.source)}
    return len(owners) > len(renamed)


def _is_named_as_copy(path: str, original: str) -> bool:
    """Whether the path is one that a sync client or an app gives to a copy, such as `Plan (conflict).md`."""
    added = without_suffix(path).removeprefix(without_suffix(original))
    return added != without_suffix(path) and _COPY_ENDING.fullmatch(added) is not None
