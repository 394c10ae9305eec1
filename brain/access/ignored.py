"""Find a folder that a .brainignore hid under its old name. Its files are known by name and size, and never read."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from brain.access.folders import FolderRules
from brain.access.look import Look
from brain.access.traces import Hold, Trace
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore import Ignore
from indexer.notes.fingerprint import attachment_fingerprint
from indexer.notes.names import file_name, folder_of


def note_ignored(look: Look, disk: VaultFolder) -> None:
    """Trace the ignored files that the last scan met. Earlier traces stay while a pattern still hides their path."""
    sizes = disk.ignored.sizes
    files = {}
    for path, trace in look.traces.ignored.items():
        has_expired = trace.left_at and not look.is_recent(trace.left_at)
        if path not in sizes and not has_expired and disk.ignore.hides(path):
            files[path] = trace
    files |= {path: Trace((attachment_fingerprint(path, size),)) for path, size in sizes.items() if size}
    look.note_departures(files, sizes.__contains__)
    look.traces.ignored = files


def ignored_holds(look: Look, ignore: Ignore, rules: FolderRules) -> dict[str, Hold]:
    """Return the holds for new folders that have received several ignored files, or most of a folder that is gone."""
    holds = {}
    gone = dict(look.folders_gone(look.traces.ignored))
    for hold, paths in _arrivals(look, ignore).items():
        if not rules.stated(hold.folder, "read").allowed:
            continue
        is_renamed = any(look.folders_with(gone.get(hold.origin, []), [hold.folder]))
        if _hides_all_in(ignore, hold.origin) and (is_renamed or len(paths) > 1):
            holds[hold.folder] = hold
        elif is_renamed:  # Only some of its files were ignored.
            holds |= dict.fromkeys(paths, hold)
    return holds


def _arrivals(look: Look, ignore: Ignore) -> dict[Hold, list[str]]:
    """Return the files in new folders that have the name and size of an ignored file that has left."""
    sources = defaultdict(list)
    for path, trace in look.traces.ignored.items():
        sources[trace.fingerprints[0]].append(path)

    @cache
    def departed(fingerprint: str) -> dict[str, str]:
        """Return the files of that name and size that have left, by the name of their folder."""
        return {file_name(folder_of(path)): path for path in sources[fingerprint] if not look.is_on_disk(path)}

    arrivals = defaultdict(list)
    if not look.traces.ignored or not look.new_folders:
        return {}
    for entry in look.view.entries:
        left = departed(attachment_fingerprint(entry.path, entry.stamp.size))
        if left and folder_of(entry.path) in look.new_folders and not look.is_written(entry):
            # Many folders may each have an index.md of one size.
            source = left.get(file_name(folder_of(entry.path))) or next(iter(left.values()))
            home = look.home_of(entry.path, source, lambda folder: _hides_all_in(ignore, folder_of(folder)))
            arrivals[home].append(entry.path)
    return arrivals


def _hides_all_in(ignore: Ignore, folder: str) -> bool:
    """Whether the patterns hide the whole folder, as they would any new note in it."""
    return bool(folder) and ignore.hides(f"{folder}/any note.md")
