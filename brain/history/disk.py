"""Apply a plan to the vault: all of it, or none."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from brain.base.errors import BrainError, Code
from brain.history import metadata
from brain.history.atomic_rename import exchange, is_listed, rename_new
from brain.history.leftovers import discard, keep_beside
from brain.history.plan import Plan, Step
from brain.history.writers import await_writers
from indexer.base.files import flush_folder, is_evicted, open_regular, retry_while_in_use, stage
from indexer.notes.names import folder_of, lineage, with_ancestors

_SAMPLE_BYTES = 64 * 1024
_WRITERS = 16
"""Each flush waits for the disk, which serves those that wait together in one go."""


class WriteConflict(BrainError):
    """Another program saved a file after the plan was made. The plan was not applied."""

    def __init__(self, path: str) -> None:
        message = "Another program saved the note meanwhile, so nothing was changed. Read it again, then retry."
        super().__init__(Code.CONFLICT, message, path=path)


class InUse(BrainError):
    """Another program has a file open for writing. What it wrote from now on would go to the displaced file."""

    def __init__(self, path: str) -> None:
        message = "Another program is writing to the note, so nothing was changed. Retry once it has closed the file."
        super().__init__(Code.BUSY, message, path=path)


class Stranded(BrainError):
    """A change failed, and so did taking it back."""

    def __init__(self) -> None:
        super().__init__(
            Code.IO_ERROR,
            "The disk failed part-way through the change. It is recorded, and will be finished before the next "
            "change. Check the disk, then read the note before you retry.",
        )


def read(file: Path, *, carried: bool = False) -> bytes | None:
    """Return the file's bytes, or its fingerprint if it is only `carried`. None if there is no regular file there."""
    try:
        with open_regular(file) as opened:
            return fingerprint(opened) if carried else opened.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def fingerprint(file: BinaryIO) -> bytes:
    """Return a hash of the file's size and both its ends. A rename loses no byte, so this is enough to recognise it."""
    start = file.read(_SAMPLE_BYTES)
    size = os.fstat(file.fileno()).st_size
    file.seek(max(len(start), size - _SAMPLE_BYTES))
    return hashlib.sha256(b"%d " % size + start + file.read(_SAMPLE_BYTES)).digest()


def check_present(root: Path, path: str) -> None:
    """Refuse a note that is only in the cloud. It still exists, so it can be neither changed nor made anew."""
    if is_evicted(root / path):
        message = "iCloud has taken that file off this disk, so nothing was changed. Ask the owner to download it."
        raise BrainError(Code.IO_ERROR, message, path=path)


def missing_folders(root: Path, plan: Plan) -> list[str]:
    """Return the folders that the plan has to create, parents first."""
    needed = {*plan.make, *(folder_of(step.target) for step in plan.steps if step.target)}
    return sorted(folder for folder in with_ancestors(needed) if folder and not (root / folder).is_dir())


def prune(root: Path, folders: Iterable[str]) -> list[str]:
    """Remove, and return, those of the folders that are empty."""
    removed = []
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            (root / folder).rmdir()
            removed.append(folder)
    return removed


@contextmanager
def applied(
    root: Path, plan: Plan, keep: Callable[[list[tuple[Path, Step]]], None] | None = None
) -> Iterator[list[Step]]:
    """Apply the plan durably, and take it back if it fails or the block raises. Yields the steps that were left out.

    Whatever needs disk space comes first, in hidden files. The rest is renames, and each displaced file is kept
    until the end: taking back needs no space, and a save that slipped in is seen instead of destroyed.
    `keep` may then take those files over.
    """
    made: list[str] = []
    # By each step's path: its hidden file, which holds the new bytes at first and the displaced ones afterwards.
    spares: dict[str, Path] = {}
    reversals: dict[str, list[Callable[[], None]]] = {}
    missed: dict[str, Step] = {}
    done: set[str] = set()

    @contextmanager
    def unless_optional(step: Step) -> Iterator[None]:
        """Let a conflict fail the whole plan, unless the step can be planned again: then leave only it out."""
        try:
            yield
        except (WriteConflict, InUse, PermissionError):
            if not step.again:
                raise
            _reverse(reversals.get(step.path, []))
            missed[step.path] = step

    try:
        _make_folders(root, plan, made)
        for step, error in _stage_all(root, plan.steps, spares):
            with unless_optional(step):
                raise error
        replaced = [(step, root / step.source) for step in plan.steps if step.source and step.path in spares]
        held = await_writers((file, spares[step.path]) for step, file in replaced)
        for step in (step for step in plan.steps if step.path not in missed):
            with unless_optional(step):
                if step.source and root / step.source in held:
                    raise InUse(step.source)
                _carry_out(root, step, spares, reversals.setdefault(step.path, []))
        if plan.whole:
            _check_vacated(root, plan, spares.values())
        modes = {folder: (root / folder).stat().st_mode for folder in plan.prune if (root / folder).is_dir()}
        pruned = prune(root, modes)
        reversals[""] = [partial(_remake, root / folder, modes[folder]) for folder in pruned]
        _flush(root, [*plan.paths, *made, *plan.prune])
        displaced = [step for step, _ in replaced if step.path not in missed]
        held = await_writers((spares[step.path], root / step.path) for step in displaced)
        for step in displaced:
            with unless_optional(step):
                _check_displaced(step, spares[step.path], held)
        _flush(root, list(missed))
        yield list(missed.values())
        made = []  # The change stands, so the new folders stay.
        done = {step.path for step in displaced} - missed.keys()
    except BaseException:
        for step_reversals in reversed(reversals.values()):
            _reverse(step_reversals)
        _flush(root, plan.paths)
        raise
    finally:
        if keep:
            keep([(spares[step.path], step) for step in plan.steps if step.path in done])
        for step in (step for step in plan.steps if step.path in spares):
            with suppress(OSError):  # What stays is dealt with when the change is next settled.
                if step.path in done:
                    spares[step.path].unlink()
                else:
                    ours = [hashlib.sha256(data).digest() for data in (step.before, step.after)]
                    discard(spares[step.path], root / step.path, ours)
        prune(root, made)
    prune(root, plan.prune)  # Some could not go earlier, as they held a displaced file.


def _reverse(reversals: list[Callable[[], None]]) -> None:
    try:
        while reversals:
            reversals.pop()()
    except OSError as error:
        raise Stranded from error


def _check_vacated(root: Path, plan: Plan, spares: Iterable[Path]) -> None:
    """Raises if something has come into a folder that is to move whole, so that the move is planned again."""
    if not is_listed(root / min(plan.make)):
        return  # The folder is only respelled, on a disk that ignores letter case.
    vacated = {root / folder for folder in plan.prune}
    arrivals = {entry for folder in vacated if folder.is_dir() for entry in folder.iterdir()} - vacated - set(spares)
    # A file that has moved cannot go back once an editor has saved it again at its old path.
    if arrivals and arrivals.isdisjoint(root / path for path in plan.paths):
        raise WriteConflict(min(plan.prune))


def _remake(folder: Path, mode: int) -> None:
    folder.mkdir(exist_ok=True)
    with suppress(OSError):
        folder.chmod(stat.S_IMODE(mode))


def _make_folders(root: Path, plan: Plan, made: list[str]) -> None:
    """Create the missing folders, and add each to `made`. One that replaces another gets that one's permissions."""
    ends = {(folder_of(step.target), folder_of(step.source)) for step in plan.steps if step.source and step.target}
    vacated = set(plan.prune)
    pairs = (pair for new, old in ends for pair in zip(lineage(new), lineage(old), strict=False))
    # A folder with no file is known by its place: both trees sort alike, below any parents that only one of them has.
    predecessors = dict(zip(sorted(plan.make, reverse=True), sorted(plan.prune, reverse=True), strict=False))
    predecessors |= {new: old for new, old in pairs if old in vacated}
    for folder in missing_folders(root, plan):
        (root / folder).mkdir()
        made.append(folder)
        if folder in predecessors:
            with suppress(OSError):
                shutil.copymode(root / predecessors[folder], root / folder)


def _check_displaced(step: Step, spare: Path, held: set[Path]) -> None:
    """Raise if another program has the displaced file open, or saved it just before it was displaced."""
    if spare in held:
        raise InUse(step.source or step.path)
    if read(spare) != step.before:
        raise WriteConflict(step.source or step.path)


def _flush(root: Path, paths: list[str]) -> None:
    for folder in {folder_of(path) for path in paths}:
        flush_folder(root / folder)


def _stage_all(root: Path, steps: list[Step], spares: dict[str, Path]) -> list[tuple[Step, Exception]]:
    """Stage each step that has bytes to write, and add its file to `spares`. Returns those that failed."""
    failures: list[tuple[Step, Exception]] = []

    def stage_each(share: list[Step]) -> None:
        for step in share:
            try:
                spares[step.path] = _stage(root, step)
            except Exception as error:
                failures.append((step, error))
                if not step.again:
                    return

    writing = [step for step in steps if not step.source or not step.target or step.before != step.after]
    if len(writing) <= _WRITERS:
        stage_each(writing)
        return failures
    with ThreadPoolExecutor(_WRITERS, "staging") as pool:
        list(pool.map(stage_each, (writing[first::_WRITERS] for first in range(_WRITERS))))
    return failures


def _stage(root: Path, step: Step) -> Path:
    """Write the step's new bytes to a hidden file beside the target, with the right permissions and dates."""
    file = root / step.path
    # A new note is as private as its folder, whichever program happened to start the engine.
    # Its owner may always write it: Windows marks folders read-only to say that they have an icon of their own.
    like_folder = (file.parent.stat().st_mode & 0o664) | 0o600
    spare = stage(file, step.after, like_folder if step.mode is None else step.mode)
    try:
        if step.source and step.target:
            metadata.inherit(root / step.source, spare, keeps_date=step.keeps_date, restored=step.dates)
        elif step.target and step.dates:
            metadata.restore(spare, step.dates)
    except OSError as error:
        spare.unlink()
        if isinstance(error, FileNotFoundError):
            raise WriteConflict(step.source or step.path) from None
        raise
    return spare


def _carry_out(root: Path, step: Step, spares: dict[str, Path], reversals: list[Callable[[], None]]) -> None:
    """Make the renames of one step, and add to `reversals` a function that takes back each."""
    file = root / step.path
    spare = spares.get(step.path)
    check_present(root, step.path)
    if step.source and read(root / step.source, carried=step.carried) != step.before:
        raise WriteConflict(step.source)
    try:
        if step.source and step.source != step.path:
            rename_new(root / step.source, file)
            reversals.append(partial(rename_new, file, root / step.source))
        if spare and not step.source:
            rename_new(spare, file)
            reversals.append(partial(_withdraw, file, spare, step.after))
        elif spare and not step.target:
            retry_while_in_use(os.replace, file, spare)
            reversals.append(partial(_reinstate, spare, file))
        elif spare:
            spares[step.path] = exchange(spare, file)
            reversals.append(partial(_swap_back, spares, step.path, file))
    except (FileExistsError, FileNotFoundError):
        raise WriteConflict(step.path) from None


def _withdraw(file: Path, spare: Path, written: bytes) -> None:
    """Take back a file's creation, unless another program has saved it since."""
    if read(file) == written:
        retry_while_in_use(os.replace, file, spare)


def _reinstate(spare: Path, file: Path) -> None:
    """Take back a file's deletion. If its path has been taken since, it returns as a conflict copy."""
    try:
        rename_new(spare, file)
    except FileExistsError:
        keep_beside(spare, file)


def _swap_back(spares: dict[str, Path], path: str, file: Path) -> None:
    spares[path] = exchange(spares[path], file)
