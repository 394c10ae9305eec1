"""Rewrite a file's links so that, after a move, each leads where it did, in the style it was written in."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping

from brain.edits.links import Linker, Unlinkable
from indexer.links.resolver import Resolver
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.links import Link
from indexer.notes.names import fold, folder_of, is_markdown, is_within, name_of, without_suffix


class Relinker:
    def __init__(
        self,
        files: Collection[str],
        moves: dict[str, str],
        may_exist: Callable[[str], bool] = lambda path: False,
        *,
        dialect: Dialect = PLAIN,
        folder: tuple[str, str] | None = None,
        titles: Mapping[str, str] | None = None,
    ) -> None:
        """`moves` maps old paths to new. `may_exist` tells of what a link can lead to besides `files`.

        `folder` has both paths of a folder that moves whole.
        `titles` maps folded targets that name no file to new ones.
        """
        self._moves, self._may_exist, self._dialect = moves, may_exist, dialect
        self._folder, self.titles = folder, titles or {}
        self._before, self._after = Resolver(files), Resolver(moves.get(path, path) for path in files)

    def rewrite(self, path: str, text: str) -> str:
        """The text of the file that is now at `path`, as it must be after the move."""
        linker, home = Linker.read(path, text, self._dialect), self._moves.get(path, path)
        pairs = [(link, link.target and self._retarget(link, path, home)) for link in linker.links]
        edits = [linker.with_target(link, target) for link, target in pairs if target != link.target]
        return linker.changed(edits, [(target, link.part) for link, target in pairs])

    def _retarget(self, link: Link, source: str, home: str) -> str:
        old = self._before.resolve(link.target, source, link.style)
        if link.style == "card":  # It holds a whole path, or leads nowhere.
            exact = old and fold(old) == fold(link.target)
            return self._moves.get(old, link.target) if old and exact else self._along(link.target)
        if link.style == "wiki" and (old is None or old in self._moves) and fold(link.target) in self.titles:
            return self.titles[fold(link.target)]
        if old is None:
            return self._rebased(link, source, home)
        new = self._moves.get(old, old)

        def leads(target: str) -> bool:
            return self._after.resolve(target, home, link.style) == new

        if (source, old) == (home, new) and leads(link.target):
            return link.target
        target = next(filter(leads, _spellings(link, source, old, home, new)), None)
        if target is None:
            raise Unlinkable(source)
        unchanged = fold(target) == fold(link.target) and name_of(old) == name_of(new) and leads(link.target)
        return link.target if unchanged else target

    def _along(self, place: str) -> str:
        """Where a place is once the folder has moved."""
        if self._folder and is_within(place, self._folder[0]):
            return self._folder[1] + place.removeprefix(self._folder[0])
        return place

    def _rebased(self, link: Link, source: str, home: str) -> str:
        """A link to a folder, or to something unknown, goes on naming the same place."""
        if link.target.startswith("/"):
            return "/" + self._along(link.target[1:])
        place = _joined(source, link.target)
        goal = self._along(place)
        if _joined(home, link.target) == goal:
            return link.target
        if link.target.startswith(("./", "../")) or (link.style != "wiki" and self._may_exist(place)):
            return relative(goal, home, dotted=True) + "/" * link.target.endswith("/")
        return link.target


def _spellings(link: Link, source: str, old: str, home: str, new: str) -> Iterator[str]:
    """Ways to name `new` from `home`: first the way in which the link named `old` from `source`."""
    written = link.target.rstrip("/")
    path = new if is_markdown(written) else without_suffix(new)
    steps, depth = path.split("/"), written.count("/") + 1
    beside = _same(_joined(source, written), old)
    slash = link.target[len(written) :]
    if written.startswith("/"):
        yield "/" + path + slash
    elif written.startswith(("./", "../")) or (link.style != "wiki" and beside):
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
    steps, folders = path.split("/"), home.split("/")[:-1]
    while folders and len(steps) > 1 and folders[0] == steps[0]:
        del folders[0], steps[0]
    joined = "/".join([".."] * len(folders) + steps)
    return f"./{joined}" if dotted and not joined.startswith("../") else joined
