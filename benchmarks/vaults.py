"""A person's vault, seen as brain sees it: no dot-files, nothing ignored, and no app's old copies."""

from __future__ import annotations

import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from brain.base.places import Places, real_path
from indexer.apps.known import SETTINGS_FILES, backup_folders
from indexer.base.files import private_folder
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore_files import KEPT_FILE
from indexer.notes.decode import decode
from indexer.notes.names import is_note, is_within
from indexer.sync.describing import read_file


def is_vault(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and tarfile.is_tarfile(path))


@contextmanager
def opened(path: Path) -> Iterator[Path]:
    """Give the vault's folder. An archive is unpacked into one that only its owner can read."""
    if path.is_dir():
        yield real_path(path)
        return
    with tempfile.TemporaryDirectory() as folder, tarfile.open(path) as archive:
        for member in archive:
            # The archive holds one folder, which is the vault.
            parts = PurePosixPath(member.name).parts
            file = real_path(Path(folder, *(parts[1:] or parts)))
            if member.isfile() and file.is_relative_to(real_path(folder)) and (content := archive.extractfile(member)):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.read())
                os.utime(file, (member.mtime, member.mtime))
        yield real_path(folder)


def inherit_ignore_rules(root: Path, data: Path) -> None:
    """Give a data folder the rules that the owner's brain remembers, as those hold while a .brainignore is missing."""
    private_folder(data)
    with suppress(FileNotFoundError):
        shutil.copy(Places.find().data_of(root) / KEPT_FILE, data)


def visible_notes(root: Path) -> dict[str, str]:
    """Return the text of each note that brain would index and search, by path."""
    with tempfile.TemporaryDirectory() as data:
        inherit_ignore_rules(root, Path(data))
        folder = VaultFolder(root, None, lambda: False, Path(data))
        ignore = None
        # A scan may meet a further ignore file.
        while ignore is not folder.read_ignore():
            ignore = folder.ignore
            listing = folder.scan(ignore, [""])
    backups = list(backup_folders(listing.folders, folder.settings, listing.files.get))
    notes = {}
    for path in sorted(filter(is_note, listing.files)):
        if any(is_within(path, backup) for backup in backups):
            continue
        with suppress(OSError):
            content, _ = read_file(root / listing.spellings.get(path, path))
            if content is not None:
                notes[path] = decode(content)[0]
    return notes


def app_settings(root: Path) -> dict[str, str]:
    """Return the files that tell brain the vault's app, its templates and its excluded files, by path."""
    names = [name for name in SETTINGS_FILES if not is_note(name) and (root / name).is_file()]
    return {name: decode((root / name).read_bytes())[0] for name in names}
