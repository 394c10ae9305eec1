"""What the ignore files hide, known by names and sizes. No such file is opened."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from indexer.base.birth import birth_time
from indexer.disk.ignore import PACKAGES, Ignore
from indexer.notes.names import file_name, folder_of, is_note, lineage, printable

_SAMPLE_FILES = 200

Inode = tuple[int, int]
"""A folder's device and inode number, which a rename keeps."""


@dataclass(frozen=True, slots=True)
class Sample:
    """The first files at one place that a .brainignore hides."""

    sizes: dict[str, int]
    folder: str
    """The place itself or, if that is a file, the folder around it."""
    inode: Inode | None
    """The inode of `folder`."""
    born: int | None
    """When `folder` was made. A new folder may be given the inode of one that was deleted."""


@dataclass
class Ignored:
    """What scans have passed over. Once a scan has ended it is replaced, never changed."""

    root: Path
    samples: dict[str, Sample] = field(default_factory=dict)
    """Each key is a file or folder that a .brainignore names."""
    renamed: dict[str, int] = field(default_factory=dict)
    """The present sizes of files whose folder has been renamed, under their old paths."""
    by_git: list[str] = field(default_factory=list)
    """The files and folders that a .gitignore hides."""

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The size of each file that is known to be hidden by a .brainignore."""
        return {path: size for sample in self.samples.values() for path, size in sample.sizes.items()} | self.renamed

    @cached_property
    def notes_by_git(self) -> int:
        """How many notes a .gitignore hides. They are counted on first need, as build folders can be large."""
        return sum(is_note(path) for place in self.by_git for path in files_at(self.root, place))

    def add(self, ignore: Ignore, path: str, *, folder: bool) -> None:
        if ignore.git_skips(path, folder=folder):
            self.by_git.append(path)
        elif ignore.names(path, folder=folder):
            self.samples[path] = _sample(self.root, path, is_folder=folder)

    def after_scan(self, met: Ignored, folders: Mapping[Inode, str], ignore: Ignore, *, whole: bool) -> Ignored:
        """Return what is known after a scan that passed over `met` and went into `folders`."""
        renamed: dict[str, int] = {}
        stayed = dict(self.samples)
        for place, sample in self.samples.items():
            now_at = folders.get(sample.inode) if sample.inode else None
            if now_at and now_at != sample.folder and ignore.hides(place, folder=place == sample.folder):
                renamed |= self._sizes_after_rename(place, sample, now_at)
                del stayed[place]
        if whole:
            return replace(met, renamed=renamed)
        if not renamed and not met.samples:
            return self
        return replace(self, samples=stayed | met.samples, renamed=self.renamed | renamed)

    def _sizes_after_rename(self, place: str, sample: Sample, now_at: str) -> dict[str, int]:
        if sample.born is None or sample.born != birth_time(self.root / now_at):
            return {}
        sizes = _sizes(self.root, now_at + place.removeprefix(sample.folder))
        return {sample.folder + path.removeprefix(now_at): size for path, size in sizes.items()}

    def listed_again(self, ignore: Ignore, places: Iterable[str]) -> Ignored:
        """Return what is known after a new look at these hidden places, or this same object if nothing has changed."""
        samples = dict(self.samples)
        for place in places:
            location = self.root / place
            is_folder = os.path.isdir(location)
            # One that is gone keeps its sample, as a scan may yet find it under another name.
            if os.path.exists(location) and not os.path.islink(location) and ignore.names(place, folder=is_folder):
                samples[place] = _sample(self.root, place, is_folder=is_folder)
        return self if samples == self.samples else replace(self, samples=samples)

    @property
    def folders(self) -> set[str]:
        """The hidden places that are folders. No event tells of a change inside them."""
        return {place for place, sample in self.samples.items() if place == sample.folder}


def named_place(ignore: Ignore, path: str) -> str | None:
    """Return the outermost file or folder around a hidden path that is out of reach, if a .brainignore names it."""
    for place in reversed(lineage(path)[:-1]):
        if file_name(place).startswith("."):
            return None
        if ignore.skips(place, folder=True):
            return place if ignore.names(place, folder=True) else None
    return None


def files_at(root: Path, place: str) -> Iterator[str]:
    """Return the file at a place, or all files below it, in a fixed order. Dot-files and packages are left out."""
    if not os.path.isdir(root / place):
        yield place
    for location, folders, names in os.walk(root / place):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != PACKAGES)
        folder = Path(location).relative_to(root).as_posix()
        paths = (f"{folder}/{name}" for name in sorted(names) if name[0] != ".")
        yield from (path for path in paths if printable(path) == path)


def _sample(root: Path, place: str, *, is_folder: bool) -> Sample:
    folder = place if is_folder else folder_of(place)
    inode = None
    with suppress(OSError):
        status = os.lstat(root / folder)
        inode = (status.st_dev, status.st_ino) if status.st_ino else None
    return Sample(_sizes(root, place), folder, inode, birth_time(root / folder))


def _sizes(root: Path, place: str) -> dict[str, int]:
    sizes = {}
    for file in islice(files_at(root, place), _SAMPLE_FILES):
        with suppress(OSError):
            sizes[file] = os.lstat(os.path.join(root, file)).st_size
    return sizes
