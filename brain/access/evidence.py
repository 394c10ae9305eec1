"""Find the new folders that have received restricted files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from brain.access.folders import Flag, FolderRules, rule_key
from brain.access.look import Look, is_most
from brain.access.traces import Hold
from indexer.disk.ignored import files_at
from indexer.notes import fingerprint as texts
from indexer.notes.names import file_name, folder_of, is_note, name_of
from indexer.records import Entry

_TEMPLATE_BYTES = 10_000
_MOST_SOURCES = 25  # Thousands of notes may have one text.


class Evidence:
    """Compares the files that are not restricted for one flag with the traces of those that are."""

    def __init__(self, look: Look, flag: Flag, rules: FolderRules) -> None:
        self._look, self._flag, self._rules = look, flag, rules
        self._trail = trail = look.traces.trails[flag]
        # A single copy is restricted already, but may yet turn out to be part of a move.
        self._copies = {path for path, hold in trail.holds.items() if path != hold.folder}
        originals = {path: trace for path, trace in trail.files.items() if path not in self._copies}
        self._sources: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        """Traced paths by fingerprint and name. Under the empty name are all whose latest text that is."""
        self._lines: dict[str, dict[str, str]] = defaultdict(dict)
        """The paths of notes that have just left, by name and longest line."""
        for path, trace in originals.items():
            for fingerprint in trace.fingerprints:
                self._sources[fingerprint][file_name(path)].append(path)
            if trace.fingerprints:
                self._sources[trace.fingerprints[0]][""].append(path)
            if trace.longest_line and look.is_recent(trace.left_at):
                self._lines[file_name(path)][trace.longest_line] = path
        others = (entry for entry in (look.view.entries if originals else ()) if entry.path not in originals)
        self._matches = {entry: sources for entry in others if (sources := self._sources_of(entry))}

    def _sources_of(self, entry: Entry) -> list[str]:
        # Traces of older versions have the start of the revision.
        if paths := self._sources.get(entry.fingerprint) or self._sources.get(entry.revision[:12]):
            # Any note may once have been stock text, so only a hidden note's latest text counts under another name.
            latest = paths[""][-_MOST_SOURCES:] if entry.fingerprint in self._sources else []
            namesakes = paths[file_name(entry.path)][-_MOST_SOURCES:]
            return list(dict.fromkeys(namesakes[::-1] + latest)) if self._flag == "read" else namesakes
        left = self._lines.get(file_name(entry.path), {})
        shared = self._own_lines(entry, lambda line: texts.fingerprint_of(line) in left) if left else []
        return [left[texts.fingerprint_of(line)] for line in shared]

    def holds(self, seen: Mapping[str, str]) -> dict[str, Hold]:
        """The holds that are called for. `seen` has the fingerprint of each file that was there at the last look."""
        common = self._trail.common = self._open_texts(seen)
        holds: dict[str, Hold] = {}
        copies: dict[str, dict[str, Hold]] = defaultdict(dict)
        for entry, sources in self._matches.items():
            hold = self._look.home_of(entry.path, sources[0], self._is_part)
            is_undecided = hold.folder in self._look.new_folders and hold.folder not in holds
            if not is_undecided or entry.fingerprint in common or self._look.is_written(entry):
                continue
            if texts.STOCK_ATTACHMENT.fullmatch(entry.fingerprint) or (entry.is_note and not self._own_lines(entry)):
                common.add(entry.fingerprint)
            elif entry.is_note and not any(map(self._look.is_on_disk, sources)):
                holds[hold.folder] = hold
            elif self._flag == "read":
                copies[hold.folder][entry.path] = hold
        stock = {entry.path for entry in self._matches if entry.fingerprint in common}
        for folder, held in copies.items():
            files = set(files_at(self._look.root, folder)) - stock
            notes = set(filter(is_note, files)) or files
            holds = ({folder: min(held.values())} if is_most(notes & held.keys(), notes) else held) | holds
        return {hold.folder: hold for hold in self._renamed_whole()} | holds

    def _open_texts(self, seen: Mapping[str, str]) -> set[str]:
        """The texts that the owner has in the open too. A note that was moved there is no longer traced."""
        look, common = self._look, {entry.fingerprint for entry in self._matches} & self._trail.common
        for entry, sources in self._matches.items():
            if entry.fingerprint not in common and entry.path not in self._copies:
                left = [source for source in sources if not look.is_on_disk(source)]
                is_old = not left if look.traces.ages is None else folder_of(entry.path) not in look.new_folders
                was_open = entry.fingerprint in self._sources and seen.get(entry.path) == entry.fingerprint
                if (is_old or was_open) and not look.is_written(entry):
                    common.add(entry.fingerprint)
                    for source in left:
                        self._trail.files.pop(source, None)
        return common

    def _is_part(self, folder: str) -> bool:
        """Whether the folder has its restriction from the one around it."""
        return rule_key(folder) not in self._rules.rules and not self._rules.stated(folder, self._flag).allowed

    def _own_lines(self, note: Entry, is_wanted: Callable[[str], bool] = bool) -> list[str]:
        lines = filter(is_wanted, texts.written_lines(self._look.view.document(note).text))
        return [line for line in lines if not texts.is_from_template(line, name_of(note.path), self._template_lines)]

    @cached_property
    def _template_lines(self) -> set[str]:
        short = (note for note in self._look.view.notes if note.stamp.size < _TEMPLATE_BYTES)
        ids = (note.id for note in short if note.fingerprint not in self._sources and not self._look.is_written(note))
        return texts.lines_of_templates(self._look.view.texts(ids).values())

    def _renamed_whole(self) -> Iterator[Hold]:
        """A rule's folder is gone, its texts are nowhere, and a folder has just appeared with mostly its file names."""
        look, files = self._look, self._trail.files
        found = {trace.fingerprints[:1] for trace in files.values() if not trace.left_at}
        found.update((entry.fingerprint,) for entry in self._matches if entry.fingerprint not in self._trail.common)
        for old, names in look.folders_gone(files):
            written = {trace.fingerprints[:1] for name in names if (trace := files[f"{old}/{name}"]).longest_line}
            if getattr(self._rules.rules.get(rule_key(old)), self._flag, None) is False and found.isdisjoint(written):
                for new in look.folders_with(names, look.new_folders.difference(look.traces.ages or ())):
                    present = {path.removeprefix(f"{new}/") for path in files_at(look.root, new)} or set(names)
                    if self._rules.stated(new, self._flag).allowed and is_most(present.intersection(names), present):
                        yield Hold(old, new)
