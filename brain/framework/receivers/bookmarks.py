"""What the owner has bookmarked in Obsidian."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from indexer.notes.names import fold

# The second is from before Obsidian 1.2, and stays behind when it is replaced.
_FILES = (".obsidian/bookmarks.json", ".obsidian/starred.json")
_MOST_BYTES = 8 * 2**20


def read_bookmarks(root: Path, warn: Callable[[str], None]) -> set[str]:
    """The folded paths of files and folders, from groups at any depth. They need not exist or be readable."""
    file = next((file for file in map(root.joinpath, _FILES) if file.is_file()), None)
    if file is None:
        return set()
    try:
        with file.open("rb") as opened:
            waiting = [json.loads(opened.read(_MOST_BYTES))]
    except (OSError, ValueError, RecursionError):
        warn(f".obsidian/{file.name} cannot be read as JSON, so nothing counts as bookmarked.")
        return set()
    paths = set()
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            if isinstance(item.get("items"), list):
                waiting += item["items"]
            if isinstance(item.get("path"), str):
                paths.add(fold(item["path"]).strip("/"))
    return paths
