"""Notes seen as trees of pages: `Work/Projects.md` is the parent of `Work/Projects/Alpha.md`."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property
from itertools import islice
from math import inf, isfinite

from brain.base.errors import BrainError, Code
from brain.framework.receivers.reader import Reader
from indexer.notes.frontmatter import texts
from indexer.notes.names import NOTE_SUFFIX, fold, folder_of, lineage, name_of
from indexer.records import Entry, facet
from indexer.view.view import View

Place = tuple[float, float, str, str]
_ID_CHARS = 200


class PageTree:
    """The pages of one view."""

    def __init__(self, view: View) -> None:
        self._view = view

    @classmethod
    def of(cls, vault: Reader) -> PageTree:
        return vault.view.remember("pages", lambda: cls(vault.view))

    @cached_property
    def contexts(self) -> list[str]:
        """The top-level folders with anything in view, even if only a folder deep within them is."""
        return list(dict.fromkeys(folder.partition("/")[0] for folder in self._view.folders))

    def context(self, name: str) -> str:
        """Return a context as it is spelled on disk."""
        bare = name.strip().strip("/")
        found = [bare] if bare in self.contexts else [known for known in self.contexts if fold(known) == fold(bare)]
        if not found:
            message = "There is no such context. Use one of the candidates."
            raise BrainError(Code.NOT_FOUND, message, candidates=self.contexts)
        return found[0]

    @cached_property
    def _claims(self) -> dict[str, list[Entry]]:
        """The pages by their `id` property, folded. Entries hold that, so no page's text is fetched."""
        claims: dict[str, list[Entry]] = {}
        for note in self._view.notes:
            if stated := note.first_value("id"):
                claims.setdefault(facet("id", stated), []).append(note)
        return claims

    def _stated_id(self, note: Entry) -> str:
        properties = self._view.document(note).properties if note.first_value("id") else {}
        values = (text for key, value in properties.items() if fold(key).strip() == "id" for text in texts(value))
        return next(values, "").strip()

    def id_of(self, note: Entry) -> str:
        """A page's id is its `id` property if no other page in view has the same, and else its path."""
        stated = self._stated_id(note)
        return stated if stated and self.with_id(stated) == note else note.path

    def with_id(self, name: str) -> Entry | None:
        """Find the page whose `id` property this is. For a path, use the vault."""
        name = name.strip()
        claims = self._claims.get(facet("id", name), []) if len(name) <= _ID_CHARS else []
        found = list(islice((note for note in claims if self._stated_id(note) == name), 2))
        return found[0] if len(found) == 1 and not self._view.get(name) else None

    @cached_property
    def in_order(self) -> list[Entry]:
        """The pages, depth first. A folder with no page of its name stands among the pages by that name."""

        @cache
        def trail(folder: str) -> tuple[Place, ...]:
            if not folder:
                return ()
            parent = self._view.get(folder + NOTE_SUFFIX) if "/" in folder else None
            return (*trail(folder_of(folder)), _place(folder + NOTE_SUFFIX, parent))

        return sorted(self._view.notes, key=lambda note: (*trail(folder_of(note.path)), _place(note.path, note)))

    def breadcrumb(self, note: Entry) -> str:
        """Join the context, each parent's title or else its folder's name, then the page's title."""
        steps = []
        for folder in reversed(lineage(folder_of(note.path))[:-1]):
            parent = self._view.get(folder + NOTE_SUFFIX) if "/" in folder else None
            steps.append(parent.title if parent else name_of(folder + NOTE_SUFFIX))
        return " / ".join([*steps, note.title])


def _place(path: str, note: Entry | None) -> Place:
    """Siblings go by `order`, then `createdAt`, then name. A page without the property comes later."""
    order = note.first_value("order") if note else ""
    created = note.first_value("createdat") if note else ""
    return _number(order), _moment(created), fold(name_of(path)), name_of(path)


def _number(text: str) -> float:
    with suppress(ValueError):
        if text and isfinite(number := float(text)):
            return number
    return inf


def _moment(text: str) -> float:
    """Read an ISO time, or epoch milliseconds, as epoch milliseconds."""
    with suppress(ValueError, OverflowError, OSError):
        if "-" in text:
            return datetime.fromisoformat(text.upper()).timestamp() * 1000
    return _number(text)
