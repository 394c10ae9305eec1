"""Follow restricted folders when they are renamed, so that a rename never opens them."""

from __future__ import annotations

import os
import threading
import time
from bisect import bisect_left
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from brain.access.folders import FolderRules, Rule, rule_key
from brain.base.errors import BrainError
from brain.base.storage import Malformed, read_json, write_json
from indexer.notes.names import folder_of, lineage
from indexer.view.view import View

# Sync tools and git move a folder file by file, so a note that has left is remembered for a while.
_LEAVING_SECONDS = 600
_REMEMBERED_FILES = 500


@dataclass(slots=True)
class Trace:
    """What a folder under a restricting rule was like when last seen."""

    rule: str
    folder: str
    inode: int = 0
    files: dict[str, str] = field(default_factory=dict)
    """Paths within it, each with the start of its revision or with its size."""
    left_at: float = 0.0


class MovedFolders:
    """A renamed folder is known by its inode, or, if it was copied, by its files."""

    def __init__(self, root: Path, file: Path) -> None:
        self._root, self._file, self._lock = root, file, threading.Lock()
        self._traces: list[Trace] | None = None
        self._saved: list[dict[str, object]] = []
        self._last: tuple[FolderRules, int, FolderRules] | None = None
        self._by_inode: tuple[list[str], dict[int, list[str]]] = ([], {})
        self.followed: dict[str, str] = {}
        """Each renamed folder, with the name that its rule still has."""

    def apply(self, rules: FolderRules, view: View) -> FolderRules:
        """The rules, with one added for each renamed folder. `view` is that of the whole vault."""
        with self._lock:
            if not self._last or self._last[:2] != (rules, view.version) or self._last[2].problem:
                self._last = (rules, view.version, rules if rules.problem else self._extended(rules, view))
            return self._last[2]

    def _extended(self, rules: FolderRules, view: View) -> FolderRules:
        try:
            traces = self._load() if self._traces is None else self._traces
        except Malformed as error:
            return FolderRules(problem=error.message)
        restricting = {key: rule for key, rule in rules.rules.items() if key and False in (rule.read, rule.write)}
        traces = [trace for trace in traces if trace.rule in restricting]
        known = {(trace.rule, trace.folder) for trace in traces}
        for folder in view.folders if restricting else ():
            if (key := rule_key(folder)) in restricting and (key, folder) not in known:
                traces.append(Trace(key, folder))
        self._traces = self._follow(traces, view)
        self._save(self._traces)
        extended, self.followed = dict(rules.rules), {}
        for trace in self._traces:
            old = restricting[trace.rule]
            own = extended.get(rule_key(trace.folder), Rule(trace.folder))
            flags = [
                False if was is False and now is None else now
                for was, now in ((old.read, own.read), (old.write, own.write))
            ]
            if (rule := Rule(own.folder, *flags)) != own:
                extended[rule_key(trace.folder)] = rule
                self.followed[trace.folder] = old.folder
        return FolderRules(extended)

    def _follow(self, traces: list[Trace], view: View) -> list[Trace]:
        followed: dict[tuple[str, str], Trace] = {}
        for trace in traces:
            inode = self._inode(trace.folder)
            here = _files(view, trace.folder)
            moved = trace.inode and (inode != trace.inode or (trace.files and not here))
            homes = self._homes(trace, view) if moved else []
            for home in homes:
                followed.setdefault((trace.rule, home), Trace(trace.rule, home, self._inode(home), dict(trace.files)))
            if inode and (inode == trace.inode or not trace.inode or homes or trace.files.keys() & here.keys()):
                _refresh(trace, inode, {} if homes else trace.files, here)
            # One that is gone without a trace may be on its way, or in a bin from which it comes back.
            if inode or not homes:
                followed[trace.rule, trace.folder] = trace
        return list(followed.values())

    def _inode(self, folder: str) -> int:
        try:
            return os.lstat(self._root / folder).st_ino or 1
        except OSError:
            return 0

    def _inodes(self, view: View) -> dict[int, list[str]]:
        """The folders by their inodes, looked up again only when the folders are others."""
        if self._by_inode[0] != view.folders:
            self._by_inode = (view.folders, {})
            for folder in view.folders:
                self._by_inode[1].setdefault(self._inode(folder), []).append(folder)
        return self._by_inode[1]

    def _homes(self, trace: Trace, view: View) -> list[str]:
        """The other folders that this one has become."""
        homes = []
        for folder in self._inodes(view).get(trace.inode, ()):
            # Inodes are used again, so an unrelated new folder may have this one's.
            if (
                folder != trace.folder
                and trace.inode != 1
                and (not trace.files or any(os.path.lexists(self._root / folder / name) for name in trace.files))
            ):
                homes.append(folder)
        copies: dict[str, int] = {}
        for name, mark in trace.files.items():
            for path in view.named(name):
                if path.endswith(f"/{name}") and _mark(view, path) == mark:
                    copies[path[: -len(name) - 1]] = copies.get(path[: -len(name) - 1], 0) + 1
        for folder, count in copies.items():
            # A few notes that the owner moved into a larger folder do not make it the old one.
            if folder != trace.folder and 2 * count > min(len(_files(view, folder)), _REMEMBERED_FILES):
                homes.append(folder)
        return [home for home in homes if home not in lineage(folder_of(trace.folder))]

    def _load(self) -> list[Trace]:
        try:
            traces = [Trace(**trace) for trace in (read_json(self._file) or {"folders": []})["folders"]]
            if not all(
                isinstance(t.folder, str) and isinstance(t.rule, str) and isinstance(t.files, dict) for t in traces
            ):
                raise TypeError
        except (KeyError, TypeError) as error:
            raise Malformed(self._file, "it is damaged") from error
        self._saved = list(map(asdict, traces))
        return traces

    def _save(self, traces: list[Trace]) -> None:
        if (stored := list(map(asdict, traces))) != self._saved:
            with suppress(BrainError):  # On a full disk, what is in memory still holds.
                write_json(self._file, {"folders": stored})
                self._saved = stored


def _mark(view: View, path: str) -> str:
    entry = view.get(path)
    assert entry
    return entry.revision[:12] if entry.is_note else str(entry.stamp.size)


def _files(view: View, folder: str) -> dict[str, str]:
    paths, prefix = view.remember("paths", lambda: sorted(entry.path for entry in view.entries)), f"{folder}/"
    first = bisect_left(paths, prefix)
    within = (path for path in paths[first : first + _REMEMBERED_FILES] if path.startswith(prefix))
    return {path.removeprefix(prefix): _mark(view, path) for path in within}


def _refresh(trace: Trace, inode: int, before: dict[str, str], here: dict[str, str]) -> None:
    left = before.keys() - here.keys()
    if left and not trace.left_at:
        trace.left_at = time.time()
    if not left or (here and time.time() - trace.left_at > _LEAVING_SECONDS):
        before, trace.left_at = {}, 0.0
    trace.inode, trace.files = inode, before | here
