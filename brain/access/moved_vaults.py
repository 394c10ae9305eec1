"""A vault that is moved or renamed takes its data, its index, its tokens and its entry in the access file along.

Nothing is written into a vault to identify it, so its data folder has a record: its path, its inode and some files.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from brain.access.tokens import Token, Tokens
from brain.base.address import address_file, claim
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import Places, real_path
from brain.base.storage import Malformed, changing, key_for, read_json, read_own_json, write_json

SAMPLE_FILES = 40
_RECORD = "vault.json"
_FORMER_PATHS = "former-paths.json"
_LEAVING_SECONDS = 30


class _Earlier(NamedTuple):
    """What brain knew of a vault before it moved."""

    name: str
    """The name of its folders under data/ and index/."""
    path: str
    """Its former path, or "" if that is not known."""
    certain: bool
    """Whether it is the very folder. If not, it only has the same files, and may be a copy of a vault that is away."""


def remember(places: Places, vault: Path, sizes: Mapping[str, int]) -> None:
    """Record what the vault can be recognised by. `sizes` has the sizes of some of its files."""
    file = places.data_of(vault) / _RECORD
    with suppress(OSError, BrainError):
        status = vault.stat()
        record = {"path": str(vault), "folder": [status.st_dev, status.st_ino], "files": dict(sizes)}
        if sizes and file.parent.is_dir() and _read(file) != {"version": 1, **record}:
            write_json(file, record)


def remembered_vaults(places: Places) -> list[Path]:
    """Every vault of which brain has a record, whether it was set up or not."""
    records = map(_read, sorted(places.data.glob(f"*/{_RECORD}")))
    return [Path(record["path"]) for record in records if isinstance(record.get("path"), str)]


def former_paths(places: Places, vault: Path) -> list[str]:
    """Return the paths from which this very folder was moved."""
    paths = _read(places.data_of(vault) / _FORMER_PATHS).get("paths")
    return list(map(str, paths)) if isinstance(paths, list) else []


def follow_move(places: Places, vault: Path) -> None:
    """If brain knew this vault under another path, bring all that it kept for it here. Raises BrainError."""
    data = places.data_of(vault)
    try:
        if _earlier(places, vault) is None:
            return
        with claim(data, _LEAVING_SECONDS):
            earlier = _earlier(places, vault)
            if earlier is not None:
                # The intent is stored first, so that a crash part-way is finished by the next command.
                write_json(data / _RECORD, {"from": earlier})
                _take_over(places, vault, earlier)
                write_json(data / _RECORD, {"path": str(vault)})
    except OSError as error:
        raise io_error(error, "bring the history of the moved vault along") from error
    except BrainError as error:
        if error.code != Code.BUSY or _earlier(places, vault) is not None:
            raise


def _earlier(places: Places, vault: Path) -> _Earlier | None:
    """Return the vault that this one was moved from, if that move has still to be followed."""
    data = places.data_of(vault)
    if record := _read(data / _RECORD):
        return _Earlier(*record["from"]) if "from" in record else None
    if not vault.is_dir() or not places.data.is_dir() or places.index_of(vault).exists() or any(_contents(data)):
        return None
    present = cache(lambda: _sizes_by_name(vault))
    found = []
    for folder in places.data.iterdir():
        if folder == data or not folder.is_dir():
            continue
        if earlier := _recognise(places, folder.name, vault, present):
            found.append((earlier.certain, folder.stat().st_mtime, earlier))
    if not found:
        return None
    _, _, best = max(found)  # A certain match wins, then the one that was used last.
    return best


def _recognise(places: Places, name: str, vault: Path, present: Callable[[], dict[str, set[int]]]) -> _Earlier | None:
    """Whether the data folder `name` belongs to this vault. `present` gives the sizes of the vault's files, by name."""
    record = _read(places.data / name / _RECORD) or _from_first_release(places, name)
    path = str(record.get("path", ""))
    status = vault.stat()
    if path and real_path(path) == vault:
        return _Earlier(name, path, certain=True)
    same_inode = record.get("folder") == [status.st_dev, status.st_ino]
    if same_inode and os.path.isdir(path) and vault.samefile(path):
        return None  # It is mounted in two places.
    if not same_inode and (not path or os.path.exists(path)):
        return None
    # By name alone, as folders may have been renamed as well.
    sample = [(file.rpartition("/")[2], size) for file, size in (record.get("files") or {}).items()]
    same_name = [(file, size) for file, size in sample if file in present()]
    same_size = [file for file, size in same_name if size in present()[file]]
    # Inodes are used again, so that alone is not enough.
    if same_inode and same_name:
        return _Earlier(name, path, certain=True)
    if path and len(same_name) > len(sample) / 2 and len(same_size) > len(sample) / 4:
        return _Earlier(name, path, certain=False)
    return None


def _sizes_by_name(vault: Path) -> dict[str, set[int]]:
    sizes: dict[str, set[int]] = {}
    for folder, below, names in os.walk(vault):
        below[:] = [name for name in below if not name.startswith(".")]
        for name in names:
            with suppress(OSError):
                sizes.setdefault(name, set()).add(os.lstat(os.path.join(folder, name)).st_size)
    return sizes


def _from_first_release(places: Places, name: str) -> Json:
    """Make up the record of a vault that only the first release has opened, which kept none.

    Its catalogue has the inode and the files, and the access file may have the path.
    """
    import sqlite3

    paths = (path for path in _known_paths(places) if places.data_of(Path(path)).name == name)
    record: Json = {"path": next(paths, "")}
    address = f"{(places.index / name / 'catalogue.sqlite').absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error, LookupError, TypeError, ValueError), closing(sqlite3.connect(address, uri=True)) as db:
        record["folder"] = json.loads(db.execute("SELECT value FROM facts WHERE name = 'root'").fetchone()[0])
        rows = [json.loads(row) for (row,) in db.execute("SELECT entry FROM entries LIMIT ?", (SAMPLE_FILES,))]
        record["files"] = {str(row[0]): row[2][0] for row in rows}
    return record


def file_with_entries(places: Places) -> Path:
    """Return the access file or, while that is missing, its copy, which says which vaults stay off."""
    return places.access_file if os.path.lexists(places.access_file) else places.kept_access_file


def _known_paths(places: Places) -> list[str]:
    with suppress(Malformed):
        stored = read_json(file_with_entries(places)) or {}
        others = stored.get(key_for(stored, "vaults"))
        names = [stored.get(key_for(stored, "notesDir"))]
        if isinstance(others, dict):
            names += others.keys()
        return [os.path.expanduser(name) for name in names if isinstance(name, str) and "\0" not in name]
    return []


def _take_over(places: Places, vault: Path, earlier: _Earlier) -> None:
    """Move the earlier vault's data and index to this one. After an uncertain match, the data is only copied."""
    old = places.data / earlier.name
    new = places.data_of(vault)
    address_file(old).unlink(missing_ok=True)  # This makes an engine that still runs for the old path leave.
    with claim(old, _LEAVING_SECONDS):
        if earlier.path:
            _carry_entry(places, earlier, vault)
        if earlier.certain:
            _carry_tokens(places, earlier, vault)
            for item in _contents(old):
                os.replace(item, new / item.name)
            if earlier.path:
                write_json(new / _FORMER_PATHS, {"paths": sorted({*former_paths(places, vault), earlier.path})})
        else:
            shutil.copytree(
                old, new, dirs_exist_ok=True, ignore=shutil.ignore_patterns("engine.*", _RECORD, _FORMER_PATHS)
            )
        index = places.index / earlier.name
        if index.exists():
            os.replace(index, places.index_of(vault))
    if earlier.certain:
        shutil.rmtree(old, ignore_errors=True)


def _contents(data: Path) -> Iterator[Path]:
    """List what a data folder holds, apart from its record, the engine's files and hidden files."""
    items = list(data.iterdir()) if data.is_dir() else []
    return (item for item in items if item.name != _RECORD and not item.name.startswith(("engine.", ".")))


def _carry_entry(places: Places, earlier: _Earlier, vault: Path) -> None:
    """Give the vault its earlier entry in the access file, or it would be served with no limit on its contexts."""

    def is_at(name: object, path: str | Path) -> bool:
        return isinstance(name, str) and "\0" not in name and real_path(name) == real_path(path)

    with changing(places.config):
        file = file_with_entries(places)
        stored = read_json(file) or {}
        default = key_for(stored, "notesDir")
        vaults = key_for(stored, "vaults")
        others = stored.get(vaults) or {}
        if not isinstance(others, dict) or any(is_at(name, vault) for name in (stored.get(default), *others)):
            return
        if is_at(stored.get(default), earlier.path):
            own = (key_for(stored, name) for name in ("mode", "allowedContexts", "documents"))
            old = stored[default]
            entry = {key: stored[key] for key in own if key in stored}
            stored[default] = str(vault)
        elif old := next((name for name in others if is_at(name, earlier.path)), None):
            entry = others.pop(old)
            others[str(vault)] = entry
        else:
            return
        turned_on = stored.get(key_for(stored, "onlyVaults"))
        if isinstance(turned_on, list) and any(is_at(name, earlier.path) for name in turned_on):
            if earlier.certain:
                turned_on[:] = [name for name in turned_on if not is_at(name, earlier.path)]
            turned_on.append(str(vault))
        if not earlier.certain:
            others[old] = entry  # The earlier vault may come back.
        write_json(file, stored | {vaults: others})


def _carry_tokens(places: Places, earlier: _Earlier, vault: Path) -> None:
    """Point the earlier vault's tokens at this one, or they would open whatever folder comes to have the old path."""

    def moved(token: Token) -> list[Token]:
        return [replace(token, vault=str(vault)) if token.vault == earlier.path else token]

    with suppress(Malformed):  # A damaged file opens nothing, and must not keep the history away.
        Tokens(places.config).rewrite(moved)


def _read(file: Path) -> Json:
    with suppress(Malformed):
        return read_own_json(file) or {}
    return {}
