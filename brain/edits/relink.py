"""Rewrite a file's links so that, after a move, each leads where it did, in the style it was written in."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from brain.edits.links import Linker, Unlinkable
from indexer.links.resolver import Resolver, is_index
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.links import TAG_STYLES, Link
from indexer.notes.names import fold, folder_of, is_note, is_within, name_of, without_suffix


class Relinker:
    def __init__(
        self,
        resolver: Resolver,
        moves: dict[str, str],
        may_exist: Callable[[str], bool] = lambda path: False,
        *,
        dialect: Dialect = PLAIN,
        folder: tuple[str, str] | None = None,
        titles: Mapping[str, str] | None = None,
    ) -> None:
        """`resolver` knows the files before the move, and `moves` maps old paths to new ones.

        `may_exist` tells whether something that the resolver does not know, such as a folder, may be at a path.
        `folder` has the old and the new path of a folder that moves whole.
        `titles` maps each folded target that is no path, such as a page's title, to what takes its place.
        """
        self._moves = moves
        self._may_exist = may_exist
        self._dialect = dialect
        self._folder = folder
        self.titles = titles or {}
        self._before = resolver
        self._after = resolver.copy()
        for old in moves:
            self._after.remove(old)
        for new in moves.values():
            self._after.add(new)

    def rewrite(self, path: str, text: str) -> str:
        """Return the text that the file at `path` must have after the move."""
        linker = Linker.read(path, text, self._dialect)
        new_path = self._moves.get(path, path)
        targets = [(link, self._retarget(link, path, new_path)) for link in linker.links]
        edits = [linker.with_target(link, target) for link, target in targets if target != link.target]
        return linker.changed(edits, [(target, link.part) for link, target in targets])

    def retargeted(self, target: str, source: str) -> str:
        """Return the new form of a path that the file `source` mentions. One that names no file stays."""
        if self._before.resolve_path(target, source, "wiki") is None:
            return target
        link = Link(target, "", False, "wiki", (0, 0), (0, 0))
        return self._retarget(link, source, self._moves.get(source, source))

    def _retarget(self, link: Link, source: str, home: str) -> str:
        """Return the target that a link needs once the file that holds it has moved from `source` to `home`."""
        if not link.target or link.style == "block":
            return link.target
        if link.style in TAG_STYLES:
            return self._retagged(link, source)
        old = self._before.resolve_path(link.target, source, link.style)
        if link.style == "card":  # It holds a whole path, or leads nowhere.
            exact = old and fold(old) == fold(link.target)
            return self._moves.get(old, link.target) if old and exact else self._moved_place(link.target)
        if link.style == "wiki" and (title := self._new_title(link, source)):
            return title
        meant = self._before.resolve(link.target, source, link.style)
        if meant and meant != old and is_index(meant):
            return self._to_index(link, source, home, meant)
        if old is None:
            return self._rebased(link, source, home)
        new = self._moves.get(old, old)

        def leads(target: str) -> bool:
            return self._after.resolve_path(target, home, link.style) == new

        if (source, old) == (home, new) and leads(link.target):
            return link.target
        target = next(filter(leads, _spellings(link, source, old, home, new)), None)
        if target is None:
            raise Unlinkable(source)
        differs_only_in_case = fold(target) == fold(link.target) and name_of(old) == name_of(new)
        return link.target if differs_only_in_case and leads(link.target) else target

    def _to_index(self, link: Link, source: str, home: str, old: str) -> str:
        """A link to a folder goes on naming a folder for as long as the note that it opens is an index."""
        new = self._moves.get(old, old)
        slash = "/" if link.target.endswith("/") else ""
        file = replace(link, target=posixpath.join(link.target, posixpath.basename(old)))
        if link.style == "wiki":
            file = replace(file, target=without_suffix(file.target))
        to_file = list(_spellings(file, source, old, home, new))
        to_folder = [(posixpath.dirname(target) or ".") + ending for target in to_file for ending in (slash, "/")]
        for target in (link.target, *(to_folder if is_index(new) else ()), *to_file):
            if self._after.resolve(target, home, link.style) == new:
                return target
        raise Unlinkable(source)

    def _new_title(self, link: Link, source: str) -> str | None:
        """Return what replaces a title that the move takes away, unless the link means another page by it."""
        if fold(link.target) not in self.titles:
            return None
        old = self._before.resolve(link.target, source, link.style)
        return self.titles[fold(link.target)] if old is None or old in self._moves else None

    def _retagged(self, link: Link, source: str) -> str:
        """A tag follows its page's name. In the `tags` property, it stays if the new name cannot be a tag."""
        old = self._before.resolve(link.target, source, link.style)
        if old is None or old not in self._moves:
            return link.target
        page = self._new_title(link, source)
        if page is None and fold(link.target) == fold(name_of(old)) and name_of(old) != name_of(self._moves[old]):
            page = self._dialect.page_name(self._moves[old])
        if page is None:
            return link.target
        can_be_stated = self._dialect.tag_of_page(page).startswith("#") and "," not in page
        return page if link.style == "tag" or can_be_stated else link.target

    def _moved_place(self, place: str) -> str:
        """Return where a place is once the folder has moved."""
        if self._folder and is_within(place, self._folder[0]):
            return self._folder[1] + place.removeprefix(self._folder[0])
        return place

    def _rebased(self, link: Link, source: str, home: str) -> str:
        """A link to a folder, or to something unknown, goes on naming the same place."""
        if link.target.startswith("/"):
            return "/" + self._moved_place(link.target[1:])
        place = _joined(source, link.target)
        goal = self._moved_place(place)
        if _joined(home, link.target) == goal:
            return link.target
        if link.target.startswith(("./", "../")) or (link.style != "wiki" and self._may_exist(place)):
            slash = "/" if link.target.endswith("/") else ""
            return relative(goal, home, dotted=True) + slash
        return link.target


def _spellings(link: Link, source: str, old: str, home: str, new: str) -> Iterator[str]:
    """Yield ways to name `new` from `home`: first the way in which the link named `old` from `source`."""
    written = link.target.rstrip("/")
    path = new if is_note(written) else without_suffix(new)
    steps = path.split("/")
    depth = written.count("/") + 1
    is_relative = _same(_joined(source, written), old)
    slash = link.target[len(written) :]
    if written.startswith("/"):
        yield "/" + path + slash
    elif written.startswith(("./", "../")) or (link.style != "wiki" and is_relative):
        yield relative(path, home, dotted=link.style == "wiki" or written.startswith("./")) + slash
    elif depth == 1 or not _same(written, old):
        yield from ("/".join(steps[-count:]) + slash for count in range(min(depth, len(steps)), len(steps)))
    yield path + slash
    yield relative(path, home, dotted=True) + slash
    yield relative(new, home, dotted=True)


def _same(one: str, other: str) -> bool:
    return fold(without_suffix(one)) == fold(without_suffix(other))


def _joined(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder_of(source), target))


def relative(path: str, home: str, *, dotted: bool) -> str:
    """Return the way to `path` from the file `home`. With `dotted`, it starts with `./` or `../`."""
    steps = path.split("/")
    folders = home.split("/")[:-1]
    while folders and len(steps) > 1 and folders[0] == steps[0]:
        del folders[0], steps[0]
    joined = "/".join([".."] * len(folders) + steps)
    return f"./{joined}" if dotted and not joined.startswith("../") else joined
