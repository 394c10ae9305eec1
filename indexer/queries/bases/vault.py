"""What a base may know of the files, copied from a view: their properties, links and tags."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Set
from datetime import datetime, time, tzinfo

from indexer.filters import Filters, as_prefix, has_tag
from indexer.notes.links import whole_wikilink
from indexer.notes.names import fold, folder_of, name_of
from indexer.queries import gaps
from indexer.queries.bases.functions import Functions, flat
from indexer.queries.bases.values import Link, Tag, Value, as_date, equal, text_of
from indexer.records import Entry
from indexer.view.view import View

EVERY_PROPERTY = "properties"
_NEED_LINKS = {"links", "embeds", "backlinks", "hasLink", "linksTo"}


def needs_of(names: Set[str], filters: Filters) -> Iterator[gaps.Needs]:
    """Yield what a view whose expressions have these words is drawn from."""
    parts = gaps.Part.NAME
    if names & {"tags", "hasTag"}:
        parts |= gaps.Part.TAGS
    if "ctime" in names:
        parts |= gaps.Part.DATE
    properties = [gaps.EVERY_PROPERTY] if EVERY_PROPERTY in names else sorted(filter(str.strip, names))
    yield gaps.Needs(parts, filters, tuple(properties), attachments=True)
    if names & _NEED_LINKS:
        yield gaps.Needs(gaps.Part.LINKS, attachments=True)


class Vault:
    def __init__(self, view: View, names: Set[str], zone: tzinfo | None, created: Callable[[str], int | None]) -> None:
        """`names` are all the words of the expressions, so that only what they may ask for is copied.

        `created` gives the time at which the file at a path was made, in nanoseconds, if that is known.
        """
        self._created = created
        self.files = view.graph.files
        self._zone = zone
        self._graph = view.copy_of_graph() if names & _NEED_LINKS else None
        stated = sorted(view.property_names()) if EVERY_PROPERTY in names else names
        self._columns = {fold(name).strip(): (name, view.column(name, inline=False)) for name in stated}
        self.guessed_ctime = False

    def property(self, entry: Entry, name: str) -> Value:
        key = fold(name).strip()
        packed = self._columns[key][1].get(entry.id) if key in self._columns else None
        if packed is None:
            return None
        value = json.loads(packed)
        if key == "tags" and value:
            words = re.split(r"[,\s]+", value) if isinstance(value, str) else flat([self._value(value, entry)])
            return [Tag(text_of(word)) for word in words if word]
        return self._value(value, entry)

    def _value(self, value: object, entry: Entry) -> Value:
        if isinstance(value, list):
            return [self._value(item, entry) for item in value]
        if isinstance(value, dict):
            return {key: self._value(item, entry) for key, item in value.items()}
        if isinstance(value, str):
            if whole_wikilink(value, entry.dialect):
                return self.link(value, entry)
            return as_date(value, self._zone) or value
        return float(value) if type(value) is int else value

    def link(self, value: Value, source: Entry, label: Value = None) -> Link | None:
        if value is None:
            return None
        if isinstance(value, Entry):
            return Link(name_of(value.path), value, text_of(label))
        if isinstance(value, Link):
            return Link(value.target, value.entry, text_of(label) or value.label)
        text = text_of(value)
        target, _, own = whole_wikilink(text, source.dialect) or (text, "", "")
        return Link(target, self.files.resolve(target, source.path), text_of(label) or own)

    def file(self, value: Value, source: Entry) -> Entry | None:
        return link.entry if (link := self.link(value, source)) else None

    def links(self, entry: Entry, *, embeds: bool = False) -> list[Link]:
        pairs = self._graph.outgoing(entry) if self._graph else []
        return [Link(link.target, end) for link, end in pairs if link.embed or not embeds]

    def field(self, entry: Entry, name: str) -> Value:
        """Any other name than a file's own fields is a property, as in `this.topics`."""
        match name:
            case "file":
                return entry
            case "name":
                return name_of(entry.path)
            case "basename" | "ext":
                stem, dot, suffix = entry.path.rpartition("/")[2].rpartition(".")
                if name == "ext":
                    return suffix.lower() if dot else ""
                return stem if dot else suffix
            case "path":
                return entry.path
            case "folder":
                return folder_of(entry.path) or "/"
            case "size":
                return float(entry.stamp.size)
            case "mtime":
                return datetime.fromtimestamp(entry.mtime / 1000, self._zone).replace(tzinfo=None)
            case "ctime":
                if created := self._created(entry.path):
                    return datetime.fromtimestamp(created / 10**9, self._zone).replace(tzinfo=None)
                self.guessed_ctime = True
                return datetime.combine(entry.date, time.min) if entry.stated_day else self.field(entry, "mtime")
            case "tags":
                return [Tag(f"#{tag}") for tag in entry.tags]
            case "links" | "embeds":
                return self.links(entry, embeds=name == "embeds")
            case "backlinks":
                return [self.link(source, entry) for source in self._graph.sources(entry)] if self._graph else []
            case "properties":
                stated = (own for own, column in self._columns.values() if entry.id in column)
                return {own: self.property(entry, own) for own in stated}
        return self.property(entry, name)

    def _has_link(self, entry: Entry | None, other: Value) -> bool:
        if entry is None or (wanted := self.link(other, entry)) is None:
            return False
        return any(equal(link, wanted) for link in self.links(entry))

    def _has_property(self, entry: Entry, name: Value) -> bool:
        return entry.id in self._columns.get(fold(text_of(name)).strip(), ("", {}))[1]

    def methods(self) -> dict[str, Functions]:
        return {
            "file": {
                "asLink": lambda entry, label=None: self.link(entry, entry, label),
                "hasLink": self._has_link,
                "hasProperty": self._has_property,
                "hasTag": _has_tag,
                "inFolder": lambda entry, folder: fold(entry.path).startswith(as_prefix(text_of(folder))),
            },
            "link": {"asFile": lambda link: link.entry, "linksTo": lambda link, to: self._has_link(link.entry, to)},
        }


def _has_tag(entry: Entry, *tags: Value) -> bool:
    return any(has_tag(entry.tags, tag, entry.dialect) for tag in map(text_of, flat(tags)) if tag)


VAULT_METHODS = ("asLink", "hasLink", "hasProperty", "hasTag", "inFolder", "asFile", "linksTo")
