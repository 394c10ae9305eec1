"""What agents have done to the links that lead to attachments. The text of a note does not say who wrote a link."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from brain.base.errors import BrainError
from brain.base.storage import CachedFile, Malformed, read_own_json, write_json
from indexer.links.resolver import link_name
from indexer.records import Entry

FILE_NAME = "agent-links.json"


class AgentLink(NamedTuple):
    source: str
    """The path of the file that holds the link."""
    name: str
    """The attachment's `link_name`. The attachment need not exist yet."""
    identity: str = ""
    """The attachment's size and time, by which it is known after the owner has renamed it."""
    deleted: bool = False
    """Whether brain has deleted the source, which an undo may bring back."""


def identity_of(attachment: Entry) -> str:
    return f"{attachment.stamp.size}:{attachment.mtime}"


@dataclass(frozen=True)
class AgentLinks:
    written: frozenset[AgentLink] = frozenset()
    diverted: frozenset[str] = frozenset()
    """The attachments from which an agent has drawn a denied note's link away, by putting a namesake nearer to it."""
    removed: frozenset[tuple[str, str]] = frozenset()
    """Each is a file and an attachment between which an agent has removed a link. An undo may put that link back."""
    problem: str = ""
    """Why the record cannot be read. No link is then taken for the owner's."""

    def leading_to(self, attachment: Entry) -> list[AgentLink]:
        return [link for key in (link_name(attachment.path), identity_of(attachment)) for link in self._by_key[key]]

    @cached_property
    def _by_key(self) -> Mapping[str, list[AgentLink]]:
        by_key = defaultdict(list)
        for link in self.written:
            by_key[link.name].append(link)
            by_key[link.identity].append(link)
        return by_key


class AgentLinkFile:
    """It is changed only under the write lock."""

    def __init__(self, data: Path) -> None:
        self._file = data / FILE_NAME
        self._cached = CachedFile(self._file, self._read)

    def get(self) -> AgentLinks:
        return self._cached.get()

    def _read(self) -> AgentLinks:
        try:
            stored = read_own_json(self._file) or {"written": [], "diverted": [], "removed": []}
            written = frozenset(AgentLink(*row) for row in stored["written"])
            removed = frozenset((source, attachment) for source, attachment in stored["removed"])
            return AgentLinks(written, frozenset(stored["diverted"]), removed)
        except Malformed as error:
            return AgentLinks(problem=error.cause)
        except (KeyError, TypeError, ValueError):
            return AgentLinks(problem="it is damaged")

    @contextmanager
    def recording(self, change: AgentLinks, fates: Mapping[str, str | None]) -> Iterator[None]:
        """Record a change around its commit. `fates` maps each path that it touches to the new one, or to None.

        New links are stored first, so that neither a reader nor a crash meets one that passes for the owner's.
        """
        before = self.get()
        written = change.written | {_following(link, fates) for link in before.written}
        after = AgentLinks(written, before.diverted | change.diverted, before.removed | change.removed)
        if before.problem or after == before:
            yield
            return
        during = replace(after, written=written | before.written)
        self._write(during)
        yield
        if after != during:
            with suppress(BrainError):  # The change stands, and the links that are left over only hide more.
                self._write(after)

    def _write(self, links: AgentLinks) -> None:
        stored = {
            "written": sorted(links.written),
            "diverted": sorted(links.diverted),
            "removed": sorted(links.removed),
        }
        write_json(self._file, stored)


def _following(link: AgentLink, fates: Mapping[str, str | None]) -> AgentLink:
    if link.source not in fates:
        return link
    new_path = fates[link.source]
    return link._replace(source=new_path or link.source, deleted=new_path is None)
