"""Where notes speak of a person, a project or a topic."""

from __future__ import annotations

import re
from functools import cache
from itertools import islice, takewhile

from indexer.links.graph import LinkGraph
from indexer.notes.lines import with_newlines
from indexer.notes.names import name_of
from indexer.ranking.passages.scoring import body_start
from indexer.records import Entry, StoredLink, StoredTask, by_path
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS, is_unspaced, simplify, simplify_in_place
from indexer.view.view import View, newest_first

_MOST_NAMES = 20
_MOST_LOOKED_AT = 20
_FULL_NAME = re.compile(r"(?:(?:Dr|Prof|Mrs?|Ms)\.? )?([^\W\d_]{2,}(?:-[^\W\d_]+)?)(?: [^\W\d_][\w.'’-]*){1,3}")
_BARE_LINK = re.compile(r"(?:(?P<level>#{2,6})|(?P<indent>[ \t]*)[-*+]) +\**\[\[[^\[\]]+\]\][*: ]*")
_WORD = re.compile(r"[^\W_]+")
_LEAST_OTHER_WORDS = 2


def links_to(name: str, graph: LinkGraph, note: Entry | None) -> dict[int, list[StoredLink]]:
    """Return the links to a note, or else those that say the name, by the file that holds them and in order."""
    if note:
        links = [link for link, _ in graph.backlinks(note)]
    else:
        links = graph.links_named([name]) if "/" not in name else []
    by_source: dict[int, list[StoredLink]] = {}
    for link in sorted(links, key=lambda link: link.start):
        by_source.setdefault(link.source, []).append(link)
    return by_source


class Mentions:
    def __init__(self, view: View, name: str, note: Entry | None, links: dict[int, list[StoredLink]]) -> None:
        """`note` is the one that has the name, if any does. `links` come from `links_to`."""
        self._view = view
        self._note = note
        self._links = links
        names = [name]
        if note:
            names = [name_of(note.path), note.title, *note.aliases[:_MOST_NAMES]]
            # A name that other notes have too, such as README, mentions none of them in particular.
            names = [name for name in names if len(view.labelled(name)) == 1] or [note.title]
        runs = {tuple(word for word, _ in tokens(simplify(name))) for name in names}
        naming = {number for run in runs for number in view.words.containing(run)}
        self._sources = (naming | self._links.keys()) - {note.id if note else -1} - view.set_aside
        self._named = _pattern(names)
        self._first_name = next(filter(None, map(_first_name, names)), None)
        self.notes = newest_first(sorted((view[number] for number in self._sources), key=by_path))

    def is_linked(self, entry: Entry) -> bool:
        return entry.id in self._links

    def open_tasks(self) -> list[StoredTask]:
        """Those in its own note, those that link to it or name it, and those listed under a link to it."""
        linking = {(link.source, link.line) for links in self._links.values() for link in links}
        listed = cache(self._listed_under)

        def concerns(task: StoredTask) -> bool:
            if task.source not in self._sources:
                return bool(self._note and task.source == self._note.id)
            named = self._named.search(simplify_in_place(task.text)) or self._by_first_name(task.source, task.text)
            return bool(named) or (task.source, task.line) in linking or task.line in listed(task.source)

        return [task for task in self._view.tasks if not task.done and concerns(task)]

    def _listed_under(self, source: int) -> set[int]:
        """The lines below each heading or list item that is nothing but a link to it."""
        if not (links := self._links.get(source)):
            return set()
        lines, found = with_newlines(self._view.document(self._view[source]).text).split("\n"), set[int]()
        for link in links[:_MOST_LOOKED_AT]:
            if link.start >= 0 and (bare := _BARE_LINK.fullmatch(lines[link.line - 1])):
                found.update(range(link.line + 1, link.line + 1 + _count_within(bare, lines[link.line :])))
        return found

    def _by_first_name(self, source: int, text: str) -> list[int]:
        """A note that links to a person may go on with the first name alone."""
        if not self._first_name or source not in self._links:
            return []
        return [found.start() for found in islice(self._first_name.finditer(text), _MOST_LOOKED_AT)]

    def place(self, entry: Entry) -> int:
        """The offset of the mention to show: one in a line that says something, before a bare name or a property."""
        document = self._view.document(entry)
        body, text = body_start(document), with_newlines(document.text)
        linked = [link.start for link in self._links.get(entry.id, [])[:_MOST_LOOKED_AT]]
        named = [found.start() for found in islice(self._named.finditer(document.simple), _MOST_LOOKED_AT)]
        in_body = [at for at in (*linked, *sorted(named + self._by_first_name(entry.id, text))) if at >= body]
        if said := [at for at in in_body if self._says_something(text, at)]:
            return said[0]
        stated = self._named.search(simplify_in_place(document.text))
        return next(iter(in_body + linked), stated.start() if stated else body)

    def _says_something(self, text: str, at: int) -> bool:
        line = text[text.rfind("\n", max(at - 200, 0), at) + 1 or max(at - 200, 0) : at + 200].partition("\n")[0]
        rest = self._named.sub("", simplify_in_place(re.sub(r"\[\[[^\]]*\]\]", "", line)))
        return len(_WORD.findall(rest)) >= _LEAST_OTHER_WORDS


def _count_within(bare: re.Match[str], below: list[str]) -> int:
    """How many of the lines are in that heading's own section, or in that item."""
    deeper = re.compile(r"(?!#{1,6} )" if bare["level"] else rf"{bare['indent']}[ \t]|\s*$")
    return len(list(takewhile(deeper.match, below)))


def namesakes(view: View, name: str) -> list[Entry]:
    """The notes with all of a name's words in their own name, title or an alias, as "Marek" is in "Marek Weiss"."""
    words = [word for word, _ in tokens(simplify(name))]

    def has_them(entry: Entry) -> bool:
        names = (name_of(entry.path), entry.title, *entry.aliases)
        return any({word for word, _ in tokens(simplify(own))}.issuperset(words) for own in names)

    holders = (view[number] for number in view.in_use.words.containing(words[:1]))
    found = [entry for entry in holders if entry.is_note and has_them(entry)]
    return sorted(found, key=lambda entry: (len(entry.title), by_path(entry)))


def _first_name(name: str) -> re.Pattern[str] | None:
    """As it is capitalised, and not where another capitalised word makes it someone else's."""
    found = _FULL_NAME.fullmatch(name)
    if not found or not (found[1][0].isupper() and name.split()[-1][0].isupper()) or found[1].lower() in STOP_WORDS:
        return None
    return re.compile(rf"(?<![^\W_]){re.escape(found[1])}(?![^\W_]| [A-ZÀ-ÖØ-Þ][^\W_])")


def _pattern(names: list[str]) -> re.Pattern[str]:
    """Any of the names, as whole words, in simplified text."""
    forms = []
    for name in names:
        if words := re.findall(r"[^\W_]+(?:\+\+|#)?", simplify_in_place(name)):
            form = r"[\W_]{1,8}".join(map(re.escape, words))
            forms.append(form if is_unspaced(words[0]) else rf"(?<![^\W_]){form}(?![^\W_])")
    return re.compile("|".join(forms) or re.escape(names[0]))
