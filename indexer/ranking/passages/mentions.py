"""Where notes speak of a person, a project or a topic."""

from __future__ import annotations

import re
from functools import cache, cached_property, partial
from itertools import islice, takewhile

from indexer.notes.lines import with_newlines
from indexer.notes.names import name_of
from indexer.ranking.passages.scoring import body_start
from indexer.records import Document, Entry, StoredLink, StoredTask, by_path
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS, is_unspaced, simplify, simplify_in_place
from indexer.view.lease import Lease
from indexer.view.view import View

_MOST_NAMES = 20
_MOST_LOOKED_AT = 20
_FULL_NAME = re.compile(r"(?:(?:Dr|Prof|Mrs?|Ms)\.? )?([^\W\d_]{2,}(?:-[^\W\d_]+)?)(?: [^\W\d_][\w.'’-]*){1,3}")
_BARE_LINK = re.compile(r"(?:(?P<level>#{2,6})|(?P<indent>[ \t]*)[-*+]) +\**\[\[[^\[\]]+\]\][*: ]*")
_WORD = re.compile(r"[^\W_]+")
_LEAST_OTHER_WORDS = 2
_LINE_REACH = 200


class Mentions:
    """It copies what it needs from a view when it is made. Ask it after that view is released."""

    def __init__(self, view: View, name: str, note: Entry | None) -> None:
        """`note` is the one that has the name, if any does."""
        self._name = name
        self._note = note
        names = _names_of(view, note) if note else [name]
        self._graph = view.graph.around([note.path if note else name])
        self._set_aside = view.set_aside
        self.tasks = view.tasks
        phrases = {tuple(word for word, _ in tokens(simplify(name))) for name in names}
        self._naming = {doc_id for phrase in phrases for doc_id in view.words.containing(phrase)}
        self.names = names

    @cached_property
    def _named(self) -> re.Pattern[str]:
        return _pattern(self.names)

    @cached_property
    def _first_name(self) -> re.Pattern[str] | None:
        return next(filter(None, map(_first_name, self.names)), None)

    @cached_property
    def _links(self) -> dict[int, list[StoredLink]]:
        """The links to the note, or else those that say the name, by the file that holds them and in order."""
        if self._note:
            links = [link for link, _ in self._graph.backlinks(self._note)]
        else:
            links = self._graph.links_named([self._name]) if "/" not in self._name else []
        by_source: dict[int, list[StoredLink]] = {}
        for link in sorted(links, key=lambda link: link.start):
            by_source.setdefault(link.source, []).append(link)
        return by_source

    @cached_property
    def _sources(self) -> set[int]:
        own = {self._note.id} if self._note else set()
        return (self._naming | self._links.keys()) - own - self._set_aside

    def notes(self) -> list[Entry]:
        """Return the files that link to the subject or name it, newest first."""
        entries = [self._graph.files[doc_id] for doc_id in self._sources]
        return sorted(entries, key=lambda entry: (-entry.date.toordinal(), by_path(entry)))

    def naming(self) -> list[Entry]:
        """Return the other files that have one of the names, in no set order."""
        return [self._graph.files[doc_id] for doc_id in self._sources & self._naming]

    def is_linked(self, entry: Entry) -> bool:
        return entry.id in self._links

    def open_tasks(self, lease: Lease) -> list[StoredTask]:
        """Return the tasks in its own note, those that link to it or name it, and those listed under a link to it."""
        linking = {(link.source, link.line) for links in self._links.values() for link in links}
        listed = cache(partial(self._listed_under, lease))

        def concerns(task: StoredTask) -> bool:
            if task.source not in self._sources:
                return bool(self._note and task.source == self._note.id)
            if (task.source, task.line) in linking or self._named.search(simplify_in_place(task.text)):
                return True
            return bool(self._by_first_name(task.source, task.text)) or task.line in listed(task.source)

        return [task for task in self.tasks.in_order if not task.done and concerns(task)]

    def _listed_under(self, lease: Lease, source: int) -> set[int]:
        """Return the lines below each heading or list item that is nothing but a link to the subject."""
        links = self._links.get(source, [])
        document = lease.document(self._graph.files[source]) if links else None
        if document is None:
            return set()
        lines = with_newlines(document.text).split("\n")
        found: set[int] = set()
        for link in links[:_MOST_LOOKED_AT]:
            if link.start >= 0 and (bare := _BARE_LINK.fullmatch(lines[link.line - 1])):
                found.update(range(link.line + 1, link.line + 1 + _count_within(bare, lines[link.line :])))
        return found

    def _by_first_name(self, source: int, text: str) -> list[int]:
        """A note that links to a person may go on with the first name alone."""
        if not self._first_name or source not in self._links:
            return []
        return [found.start() for found in islice(self._first_name.finditer(text), _MOST_LOOKED_AT)]

    def place(self, entry: Entry, document: Document, *, is_unchanged: bool) -> int:
        """Return the offset of the mention to show. One in a line that says something goes before a bare name.

        The places of links are only known in a file that `is_unchanged` since they were copied.
        """
        body = body_start(document)
        text = with_newlines(document.text)
        links = self._links.get(entry.id, []) if is_unchanged else []
        linked = [link.start for link in links[:_MOST_LOOKED_AT]]
        named = [found.start() for found in islice(self._named.finditer(document.simple), _MOST_LOOKED_AT)]
        named += self._by_first_name(entry.id, text)
        in_body = [at for at in (*linked, *sorted(named)) if at >= body]
        said = [at for at in in_body if self._says_something(text, at)]
        if offsets := said or in_body or linked:
            return offsets[0]
        stated = self._named.search(simplify_in_place(document.text))
        return stated.start() if stated else body

    def _says_something(self, text: str, at: int) -> bool:
        earliest = max(at - _LINE_REACH, 0)
        start = text.rfind("\n", earliest, at) + 1 or earliest
        line = text[start : at + _LINE_REACH].partition("\n")[0]
        rest = self._named.sub("", simplify_in_place(re.sub(r"\[\[[^\]]*\]\]", "", line)))
        return len(_WORD.findall(rest)) >= _LEAST_OTHER_WORDS


def _names_of(view: View, note: Entry) -> list[str]:
    """A name that other notes have too, such as README, mentions none of them in particular."""
    names = [name_of(note.path), note.title, *note.aliases[:_MOST_NAMES]]
    return [name for name in names if len(view.labelled(name)) == 1] or [note.title]


def _count_within(bare: re.Match[str], below: list[str]) -> int:
    """Count the lines that are in that heading's own section, or in that item."""
    deeper = re.compile(r"(?!#{1,6} )" if bare["level"] else rf"{bare['indent']}[ \t]|\s*$")
    return len(list(takewhile(deeper.match, below)))


def namesakes(view: View, name: str) -> list[Entry]:
    """Return the notes with all of a name's words in a name of their own, as "Marek" is in "Marek Weiss"."""
    words = [word for word, _ in tokens(simplify(name))]

    def has_them(entry: Entry) -> bool:
        names = (name_of(entry.path), entry.title, *entry.aliases)
        return any({word for word, _ in tokens(simplify(own))}.issuperset(words) for own in names)

    holders = (view[doc_id] for doc_id in view.in_use.words.containing(words[:1]))
    found = [entry for entry in holders if entry.is_note and has_them(entry)]
    return sorted(found, key=lambda entry: (len(entry.title), by_path(entry)))


def _first_name(name: str) -> re.Pattern[str] | None:
    """Match a person's first name as it is capitalised, unless another capitalised word makes it someone else's."""
    found = _FULL_NAME.fullmatch(name)
    if not found or not (found[1][0].isupper() and name.split()[-1][0].isupper()) or found[1].lower() in STOP_WORDS:
        return None
    return re.compile(rf"(?<![^\W_]){re.escape(found[1])}(?![^\W_]| [A-ZÀ-ÖØ-Þ][^\W_])")


def _pattern(names: list[str]) -> re.Pattern[str]:
    """Match any of the names, as whole words, in simplified text."""
    forms = []
    for name in names:
        if words := re.findall(r"[^\W_]+(?:\+\+|#)?", simplify_in_place(name)):
            form = r"[\W_]{1,8}".join(map(re.escape, words))
            forms.append(form if is_unspaced(words[0]) else rf"(?<![^\W_]){form}(?![^\W_])")
    return re.compile("|".join(forms) or re.escape(names[0]))
