"""Tell what is in the way of an undo, and which later change has put it there."""

from __future__ import annotations

import os
from pathlib import Path
from sqlite3 import Connection
from typing import Literal

from brain.base.replies.owner import Obstacle
from brain.history import changes, disk
from brain.history.changes import Change

_MOST = 10
_LATER_CHANGES = """
SELECT id, undoes FROM changes
WHERE number > (SELECT number FROM changes WHERE id = :id) AND state != 'pending' AND (
    EXISTS (SELECT 1 FROM files WHERE change = number AND :path IN (source, target))
    OR :path IN (SELECT value FROM json_each(made) UNION ALL SELECT value FROM json_each(pruned))
)
ORDER BY number
"""


def obstacles(db: Connection, change: Change, root: Path) -> list[Obstacle]:
    """Describe the first few paths that are not as the change left them."""
    found: list[Obstacle] = []
    for path in _paths_in_the_way(change, root)[:_MOST]:
        later = _last_writer(db, change, root, path)
        obstacle: Obstacle = {
            "path": path,
            "state": _state(change, root, path),
            "by": later.id if later else None,
            "by_description": later.title if later else None,
        }
        found.append(obstacle)
    return found


def _paths_in_the_way(change: Change, root: Path) -> list[str]:
    """Of a new folder that is no longer empty, it is the contents that are in the way."""
    paths = []
    for path in change.changed_since(root):
        if path in change.made and (root / path).is_dir():
            within = (f"{path}/{child.name}" for child in sorted((root / path).iterdir()))
            paths += [child for child in within if child not in change.made]
        else:
            paths.append(path)
    return paths


def _state(change: Change, root: Path, path: str) -> Literal["gone", "edited", "new"]:
    if not os.path.lexists(root / path):
        return "gone"
    return "edited" if any(file.target == path for file in change.files) else "new"


def _last_writer(db: Connection, change: Change, root: Path, path: str) -> Change | None:
    """Return the later change that left a path as it is. None if another program has."""
    in_force: list[str] = []
    for change_id, undoes in db.execute(_LATER_CHANGES, {"id": change.id, "path": path}).fetchall():
        # A change and its undo cancel out. An undo of anything earlier is a change like any other.
        if in_force and in_force[-1] == undoes:
            in_force.pop()
        else:
            in_force.append(change_id)
    if not in_force:
        return None
    last = changes.find(db, in_force[-1])
    return last if _is_as_left(last, root, path) else None


def _is_as_left(change: Change, root: Path, path: str) -> bool:
    """Whether this one path is as the change left it, whatever has become of its other files."""
    for file in change.files:
        if file.target == path:
            present = disk.read(root / path, carried=file.carried)
            return present is not None and changes.digest(present) == file.after
    return os.path.lexists(root / path) == (path in change.made)
