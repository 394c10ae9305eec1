"""Find the files of a vault: no dot-files, nothing ignored, no symlinks."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from indexer.base import limits
from indexer.base.files import Stamp, evicted_name, is_evicted
from indexer.base.problems import Problem, ProblemKind
from indexer.disk.ignore import Ignore
from indexer.disk.ignore_files import CONTROL_NAMES
from indexer.disk.ignored import Ignored, Inode
from indexer.formats.table import UNKNOWN, format_of
from indexer.notes.decode import decode
from indexer.notes.names import file_name, folder_of, lineage, printable


@dataclass(slots=True)
class Listing:
    ignored: Ignored
    files: dict[str, Stamp] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    inodes: dict[Inode, str] = field(default_factory=dict)
    """This maps each folder's inode, which a rename keeps, to its path."""
    unreadable: set[str] = field(default_factory=set)
    """Paths that may well exist, but could not be looked at."""
    problems: dict[str, Problem] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    """The names on disk of paths that are not valid Unicode."""
    control_files: list[str] = field(default_factory=list)


def scan(root: Path, ignore: Ignore, places: Iterable[str] = ("",)) -> Listing:
    """List what is at or below each of `places`."""
    listing = Listing(Ignored(root))
    base = os.fspath(root)
    pending = [(place, place) for place in places if not place or _reachable(root, ignore, place)]
    while pending:
        path, on_disk = pending.pop()
        location = os.path.join(base, on_disk)
        try:
            status = os.lstat(location)
            if path != on_disk:
                listing.spellings[path] = on_disk
            is_folder = stat.S_ISDIR(status.st_mode)
            if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
                _note_link(root, ignore, path, Path(location), listing)
            elif path and ignore.skips(path, folder=is_folder):
                listing.ignored.add(ignore, path, folder=is_folder)
            elif stat.S_ISREG(status.st_mode):
                listing.files[path] = Stamp.of(status)
            elif is_folder:
                if path.count("/") >= limits.FOLDER_DEPTH:
                    reason = f"It is more than {limits.FOLDER_DEPTH} folders deep; move it up."
                    listing.problems[path] = Problem(ProblemKind.TOO_DEEP, reason, is_folder=True)
                    continue
                listing.folders.add(path)
                listing.inodes[status.st_dev, status.st_ino] = path
                shown, real = (path + "/", on_disk + "/") if path else ("", "")
                names: dict[str, str] = {}
                for name in sorted(os.listdir(location), key=lambda name: printable(name) != name):
                    name = evicted_name(name) or name
                    if name in CONTROL_NAMES:
                        listing.control_files.append(shown + name)
                    elif name[0] != "." and names.setdefault(twin := _shown(name), name) != name:
                        _note_twin(ignore, shown + twin, Path(location, name), listing)
                pending += [(shown + name, real + spelling) for name, spelling in names.items()]
        except (FileNotFoundError, NotADirectoryError):
            if is_evicted(Path(location)) and not ignore.skips(path):
                listing.unreadable.add(path)
                reason = "iCloud has taken it off this disk; download it, or keep the vault downloaded."
                listing.problems[path] = Problem(ProblemKind.EVICTED, reason, is_folder="." not in file_name(path))
        except OSError as error:
            _note_unreadable(ignore, path, error, listing)
    return listing


_JUNCTION = 0xA0000003  # Windows' other kind of link


def _shown(name: str) -> str:
    """A name that is not UTF-8 is read as Windows-1252, like a note's text."""
    if printable(name) == name:
        return name
    return decode(os.fsencode(name))[0] if os.name == "posix" else printable(name)


def _reachable(root: Path, ignore: Ignore, path: str) -> bool:
    """Whether a walk from the root would come to this path, under this very spelling."""
    location = root / path
    try:
        if ignore.hides(path) or os.path.realpath(location.parent) != os.fspath(location.parent):
            return False
        # Where the file system ignores case, a file's old spelling still opens it after a rename.
        twin = root / path.swapcase()
        if (path != path.swapcase() and twin.exists()) or not path.isascii():
            # An evicted file is not listed under its own name, so only its folders can be checked.
            steps = lineage(folder_of(path) if is_evicted(location) else path)[:-1]
            return all(step.rpartition("/")[2] in os.listdir(root / folder_of(step)) for step in steps)
    except PermissionError:
        return True
    except (OSError, ValueError):
        return False
    return True


def _note_link(root: Path, ignore: Ignore, path: str, link: Path, listing: Listing) -> None:
    """What a link within the vault leads to is indexed under its own path. Others are worth a word."""
    target = Path(os.path.realpath(link))
    is_folder = os.path.isdir(target)
    has_text = is_folder or format_of(path).has_text
    if has_text and not target.is_relative_to(root) and not ignore.skips(path, folder=is_folder):
        reason = "It is a symlink that leaves the vault; move its target into the vault, or ignore it."
        listing.problems[path] = Problem(ProblemKind.OUTSIDE, reason, is_folder)


def _note_twin(ignore: Ignore, path: str, location: Path, listing: Listing) -> None:
    is_folder = os.path.isdir(location)
    if not ignore.skips(path, folder=is_folder):
        reason = "Another file has this name in another encoding, and was not indexed; rename it."
        listing.problems[path] = Problem(ProblemKind.TWIN, reason, is_folder)


def _note_unreadable(ignore: Ignore, path: str, error: OSError, listing: Listing) -> None:
    """What cannot even be looked at is taken for a folder, unless its name tells otherwise."""
    is_folder = path in listing.folders or format_of(path) is UNKNOWN
    if not (path and ignore.skips(path, folder=is_folder)):
        listing.unreadable.add(path)
        reason = f"It cannot be read ({error.strerror}); check its permissions."
        listing.problems[path] = Problem(ProblemKind.UNREADABLE, reason, is_folder)
