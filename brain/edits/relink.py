"""Rewrite a note's links so that, after a move, each leads where it did, in the style it was written in."""

from __future__ import annotations

import html
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

import yaml

from brain.base.errors import BrainError, Code
from brain.edits.text import splice
from brain.edits.yaml_text import outline
from indexer.notes.lines import with_newlines
from indexer.notes.links import Link, Resolver
from indexer.notes.markdown import read_structure
from indexer.notes.names import fold, folder_of, is_note, name_of, without_suffix
from indexer.notes.parse import Note, parse

_HTML_ADDRESS = re.compile(r"""(?i)\s(?:src|href)=(["'])(?![a-z][a-z0-9+.-]*:|//)([^"'#?<>\n]+)(?=[#?]|\1)""")
_UNSAFE_IN_ADDRESS = re.compile(r"""[%#?:;<>"\\|]""")
_UNSAFE_IF_BARE = re.compile(r"[\s()]")


class Relinker:
    def __init__(
        self, files: Collection[str], moves: dict[str, str], may_exist: Callable[[str], bool] = lambda path: False
    ) -> None:
        """`moves` maps old paths to new. `may_exist` tells of what a link can lead to besides `files`."""
        self._moves, self._may_exist = moves, may_exist
        self._before, self._after = Resolver(files), Resolver(moves.get(path, path) for path in files)

    def rewrite(self, path: str, text: str) -> str:
        """The text of the note that is now at `path`, as it must be after the move."""
        note, home = parse(path, text), self._moves.get(path, path)
        links = _all_links(note)
        targets = [self._retarget(link, path, home) for link in links]
        edits = [
            (link.target_span, _written(note, link, target))
            for link, target in zip(links, targets, strict=True)
            if target != link.target
        ]
        if not edits:
            return text
        rewritten = parse(home, splice(text, edits))
        # Whatever a new name does to the Markdown or YAML around it, reading the result shows.
        if [link.target for link in _all_links(rewritten)] != targets:
            raise _unlinkable(path)
        return rewritten.text

    def _retarget(self, link: Link, source: str, home: str) -> str:
        old = self._before.resolve(link.target, source, link.style)
        if old is None:
            return self._rebased(link, source, home)
        new = self._moves.get(old, old)

        def leads(target: str) -> bool:
            return self._after.resolve(target, home, link.style) == new

        if (source, old) == (home, new) and leads(link.target):
            return link.target
        target = next(filter(leads, _spellings(link, source, old, home, new)), None)
        if target is None:
            raise _unlinkable(source)
        unchanged = fold(target) == fold(link.target) and name_of(old) == name_of(new) and leads(link.target)
        return link.target if unchanged else target

    def _rebased(self, link: Link, source: str, home: str) -> str:
        """A relative link to something unknown goes on naming the same place."""
        if folder_of(source) == folder_of(home) or link.target.startswith("/"):
            return link.target
        place = _joined(source, link.target)
        if link.target.startswith(("./", "../")) or (link.style != "wiki" and self._may_exist(place)):
            return _relative(place, home, dotted=True) + "/" * link.target.endswith("/")
        return link.target


def _unlinkable(path: str) -> BrainError:
    message = "A link cannot be written to the new path, so nothing was moved. Choose one without # ^ [ ] | ` or $."
    return BrainError(Code.INVALID_REQUEST, message, path=path)


def _all_links(note: Note) -> list[Link]:
    """The note's links, and the addresses in its HTML, such as that of a sized image."""
    links = list(note.links)
    if _HTML_ADDRESS.search(note.text):
        source = with_newlines(note.text)
        for span in read_structure(source, note.frontmatter.body_start).html:
            for found in _HTML_ADDRESS.finditer(source, *span):
                links.append(Link(unquote(html.unescape(found[2])), "", False, "markdown", found.span(), found.span(2)))
    return links


def _spellings(link: Link, source: str, old: str, home: str, new: str) -> Iterator[str]:
    """Ways to name `new` from `home`: first the way in which the link named `old` from `source`."""
    written = link.target.rstrip("/")
    path = new if is_note(written) else without_suffix(new)
    steps, depth = path.split("/"), written.count("/") + 1
    beside = _same(_joined(source, written), old)
    slash = link.target[len(written) :]
    if written.startswith("/"):
        yield "/" + path + slash
    elif written.startswith(("./", "../")) or (link.style != "wiki" and beside):
        yield _relative(path, home, dotted=link.style == "wiki" or written.startswith("./")) + slash
    elif depth == 1 or not _same(written, old):
        yield from ("/".join(steps[-count:]) + slash for count in range(min(depth, len(steps)), len(steps)))
    yield path + slash
    yield _relative(path, home, dotted=True) + slash
    yield _relative(new, home, dotted=True)


def _same(one: str, other: str) -> bool:
    return fold(without_suffix(one)) == fold(without_suffix(other))


def _joined(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder_of(source), target))


def _relative(path: str, home: str, *, dotted: bool) -> str:
    steps, folders = path.split("/"), home.split("/")[:-1]
    while folders and len(steps) > 1 and folders[0] == steps[0]:
        del folders[0], steps[0]
    relative = "/".join([".."] * len(folders) + steps)
    return f"./{relative}" if dotted and not relative.startswith("../") else relative


def _written(note: Note, link: Link, target: str) -> str:
    """The characters that spell `target` at the link's place."""
    start, end = link.target_span
    in_properties = start < note.frontmatter.body_start
    if link.style == "wiki":
        return target.replace("'", "''") if in_properties and "'" in target and _single_quoted(note, start) else target
    opening = note.text[start - 1]
    unsafe = [_UNSAFE_IN_ADDRESS] if opening == "<" else [_UNSAFE_IN_ADDRESS, _UNSAFE_IF_BARE]
    if in_properties or opening in "'\"":
        unsafe.append(re.compile("'"))
    if note.text[start:end].isascii() and not link.target.isascii():
        unsafe.append(re.compile(r"[^\x00-\x7f]"))
    return "".join(quote(one) if any(kind.match(one) for kind in unsafe) else one for one in target)


def _single_quoted(note: Note, offset: int) -> bool:
    start, end = note.frontmatter.span
    with suppress(yaml.YAMLError):
        return outline(note.text[start:end]).quote_at(offset - start) == "'"
    return False
