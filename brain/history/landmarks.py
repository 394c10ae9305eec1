"""Landmarks let an undo find a folder that lost a file to the change, even if it has been renamed since."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from brain.history.plan import Plan
from indexer.disk.ignored import files_at
from indexer.notes.names import folder_of

_KEPT_NAMES = 9


class Landmark(NamedTuple):
    """What a folder is recognised by: its inode, and some of its files."""

    inode: int
    names: list[str]
    """A few of the files that stayed, by their paths in the folder."""


def landmarks_of(root: Path, plan: Plan) -> dict[str, Landmark]:
    """Return a landmark for each folder that loses a file to the plan, and stays."""
    leaving = {step.source for step in plan.steps if step.source and step.source != step.target}
    landmarks = {}
    for folder in set(map(folder_of, leaving)) - {"", *plan.prune}:
        staying = (path.removeprefix(f"{folder}/") for path in files_at(root, folder) if path not in leaving)
        with suppress(OSError):
            landmarks[folder] = Landmark((root / folder).stat().st_ino, list(islice(staying, _KEPT_NAMES)))
    return landmarks
