"""Which file a link means."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator

from indexer.notes.links import Style
from indexer.notes.names import fold, folder_of, is_note, lineage, name_of, without_suffix

_MOST_UNCACHED = 4
"""Up to this many files of one name are sorted again for each link, since a cache of every name would be large."""
_INDEX_NAMES = ("index", "_index", "readme")
"""A link to a folder opens the note of the first of these names in it."""


def link_name(target: str) -> str:
    """Return the key that a link's target shares with every file that it might mean."""
    return fold(name_of(target.rstrip("/"))).strip()


def is_index(path: str) -> bool:
    return is_note(path) and link_name(path) in _INDEX_NAMES


def names_leading_to(path: str) -> set[str]:
    """Return the `link_name` of every link that might mean the file by its path, or by its folder's."""
    return {link_name(path), link_name(folder_of(path)), "", ".", ".."} if is_index(path) else {link_name(path)}


class Resolver:
    """Resolves links against a set of files, whatever order the files were added in.

    A link means a file by its path or name, as in Obsidian. Failing that, it means a file by one of its *link names*,
    such as the title, aliases and block ids of a Logseq page. A link to a folder means its index.
    """

    def __init__(
        self,
        paths: Iterable[str] = (),
        *,
        groups: tuple[_PathGroups, _PathGroups] | None = None,
        is_hidden: Callable[[str], bool] = lambda path: False,
    ) -> None:
        """The keywords are for `copy` and `hiding`."""
        self._by_file_name, self._by_link_name = groups or (_PathGroups(), _PathGroups())
        self._is_hidden = is_hidden
        self._namesakes: dict[str, _Namesakes] = {}
        for path in paths:
            self.add(path)

    def add(self, path: str, link_names: Iterable[str] = ()) -> None:
        self._by_file_name.add(link_name(path), path)
        self._namesakes.pop(link_name(path), None)
        for name in link_names:
            self._by_link_name.add(fold(name), path)

    def remove(self, path: str, link_names: Iterable[str] = ()) -> None:
        self._by_file_name.discard(link_name(path), path)
        self._namesakes.pop(link_name(path), None)
        for name in link_names:
            self._by_link_name.discard(fold(name), path)

    def copy(self) -> Resolver:
        """Return a resolver whose files can be added and removed apart from this one's."""
        return Resolver(groups=(self._by_file_name.copy(), self._by_link_name.copy()), is_hidden=self._is_hidden)

    def hiding(self, is_hidden: Callable[[str], bool]) -> Resolver:
        """Return a resolver to which some files do not exist. It shares this one's files, so neither may change."""
        return Resolver(groups=(self._by_file_name, self._by_link_name), is_hidden=is_hidden)

    def named(self, target: str) -> dict[str, str]:
        """Return the paths of the files that share the target's name, each with its folded form."""
        return self._visible(self._by_file_name.get(link_name(target)))

    def resolve(self, target: str, source: str, style: Style = "wiki") -> str | None:
        """Return the path that a link in the file `source` leads to."""
        if target.endswith("/") and (index := self._index_of(target, source, style)):
            return index
        return (
            self.resolve_path(target, source, style) or self._by_name(target) or self._index_of(target, source, style)
        )

    def _index_of(self, target: str, source: str, style: Style) -> str | None:
        """Return the index of the folder whose exact path a link gives."""
        names = [name for name in _INDEX_NAMES if name in self._by_file_name]
        if not names or style not in ("wiki", "markdown", "definition"):
            return None
        starts = [""] if target.startswith("/") else [f"/{folder_of(source)}/"]
        if not target.startswith(("/", ".")):
            starts.insert(0 if style == "wiki" else 1, "/")
        folders = (posixpath.normpath(f"{start}{target}".lstrip("/") or ".") for start in starts)
        paths = (self.resolve_path(f"/{folder}/{name}", source) for folder in folders for name in names)
        return next(filter(None, paths), None)

    def resolve_path(self, target: str, source: str, style: Style = "wiki") -> str | None:
        """Resolve a link by the files' paths alone, without their link names."""
        name = link_name(target)
        if name not in self._by_file_name:
            return None
        namesakes = self._namesakes.get(name)
        if namesakes is None:
            files = self._by_file_name.get(name)
            namesakes = _Namesakes(self._visible(files))
            if len(files) > _MOST_UNCACHED:
                self._namesakes[name] = namesakes
        return namesakes.choose(target, source, style)

    def resolve_anywhere(self, target: str) -> str | None:
        """Return the only file that has this bare name. A link to it leads there from any file, in any style."""
        name = fold(without_suffix(target))
        return self._only_file(name, self._by_file_name.get(name))

    def sole_names(self) -> list[str]:
        """Return the folded names that `resolve_anywhere` finds a file for."""
        return [name for name, files in self._by_file_name.items() if self._only_file(name, files)]

    def _only_file(self, name: str, files: dict[str, str]) -> str | None:
        if len(files) != 1 or not name:
            return None
        ((path, folded),) = files.items()
        return path if folded.rpartition("/")[2] == name and not self._is_hidden(path) else None

    def _by_name(self, target: str) -> str | None:
        if not (named := self._by_link_name.get(fold(target))):
            return None
        paths = self._visible(named)
        return min(paths, key=lambda path: (fold(path), path), default=None)

    def _visible(self, paths: dict[str, str]) -> dict[str, str]:
        return {path: folded for path, folded in paths.items() if not self._is_hidden(path)}


class _PathGroups:
    """Paths grouped by a key. A copy shares each group until that is changed, which makes copying quick."""

    def __init__(self) -> None:
        self._groups: dict[str, str | dict[str, str]] = {}
        """Most groups have one path, which stands bare, as a dictionary would take 300 bytes more."""
        self._unshared: set[str] | None = None
        """The keys whose groups may be changed in place. None stands for all, until a copy is made."""

    def get(self, key: str) -> dict[str, str]:
        """Return the group's paths, each with its folded form without a note's suffix."""
        group = self._groups.get(key, {})
        return {group: fold(without_suffix(group))} if isinstance(group, str) else group

    def __contains__(self, key: str) -> bool:
        return key in self._groups

    def items(self) -> Iterator[tuple[str, dict[str, str]]]:
        return ((key, self.get(key)) for key in self._groups)

    def add(self, key: str, path: str) -> None:
        if key in self._groups:
            self._changeable(key)[path] = fold(without_suffix(path))
        else:
            self._groups[key] = path

    def discard(self, key: str, path: str) -> None:
        group = self._changeable(key)
        group.pop(path, None)
        if not group:
            del self._groups[key]

    def copy(self) -> _PathGroups:
        other = _PathGroups()
        other._groups = self._groups.copy()
        other._unshared = set()
        self._unshared = set()
        return other

    def _changeable(self, key: str) -> dict[str, str]:
        group = self.get(key)
        if self._unshared is not None and key not in self._unshared:
            group = group.copy()
            self._unshared.add(key)
        self._groups[key] = group
        return group


class _Namesakes:
    """Files of one name, arranged so that a link costs no more when every folder has its `index.md`."""

    def __init__(self, files: dict[str, str]) -> None:
        """`files` maps each path to its folded form."""
        self._by_folded: dict[str, list[str]] = {}
        for path, folded in files.items():
            self._by_folded.setdefault(folded, []).append(path)
        self._by_tail: dict[str, list[str]] | None = None
        self._nearest: dict[str, dict[str, str]] = {}

    def choose(self, target: str, source: str, style: Style) -> str | None:
        """Prefer an exact path, then a file in the source's own folder, then the shortest path.

        A Markdown link tries the source's folder first, as every other Markdown tool does.
        """
        if not self._by_folded:
            return None
        target = target.rstrip("/")
        written = without_suffix(target)
        suffix = fold(target.removeprefix(written))
        folder = folder_of(source)
        relative = posixpath.normpath(posixpath.join(folder, written))
        if written.startswith(("./", "../")):
            return self._at(relative, suffix)
        absolute = posixpath.normpath(written.lstrip("/"))
        if written.startswith("/"):
            return self._at(absolute, suffix)
        places = (relative, absolute) if style in ("markdown", "definition") else (absolute, relative)
        for place in places:
            if path := self._at(place, suffix):
                return path
        nearest = self._nearest_to(absolute)
        return nearest.get(folder) or nearest.get("")

    def _at(self, place: str, suffix: str) -> str | None:
        """Of the files whose paths differ only in case or suffix, return the one that is spelled most like the link."""

        def differences(path: str) -> tuple[bool, bool, bool, str]:
            other_case = without_suffix(path) != place
            other_suffix = not fold(path).endswith(suffix)
            other_kind = is_note(path) != bool(suffix)
            return other_case, other_suffix, other_kind, path

        paths = self._by_folded.get(fold(place))
        if not paths:
            return None
        return paths[0] if len(paths) == 1 else min(paths, key=differences)

    def _nearest_to(self, tail: str) -> dict[str, str]:
        """Map each folder to the shortest path within it that ends in `tail`."""
        if self._by_tail is None:
            by_tail: dict[str, list[str]] = {}
            for folded, paths in self._by_folded.items():
                while folded := folded.partition("/")[2]:
                    by_tail.setdefault(folded, []).extend(paths)
            self._by_tail = by_tail
        if tail not in self._nearest:
            matches = self._by_tail.get(fold(tail), ())
            ranked = sorted(matches, key=lambda path: (path.count("/"), len(path), tail not in path, path))
            self._nearest[tail] = {folder: path for path in reversed(ranked) for folder in lineage(folder_of(path))}
        return self._nearest[tail]
