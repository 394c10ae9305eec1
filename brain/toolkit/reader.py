"""What a handler gets: the vault, narrowed to what its caller may read."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Self

from rapidfuzz import fuzz, process

from brain.access import paths
from brain.base.errors import BrainError, Code
from brain.toolkit.paging import Page
from brain.toolkit.request import Call
from indexer.base.files import Stamp
from indexer.filters import Filters
from indexer.index import Pending
from indexer.notes.names import fold, is_note, name_of, without_suffix
from indexer.records import Entry
from indexer.stores.stores import VectorIndex
from indexer.view.view import View

_PATH_ARGUMENTS = ("path", "a", "b", "id")
_CANDIDATES = 20
_CHECKED_FOLDERS = 5


class Reader:
    """`view` and all that rests on it work within a `with` block, during which the index stands still."""

    def __init__(self, call: Call) -> None:
        self._call, self._index, self._stack = call, call.engine.index, ExitStack()
        self.warn, self.attach_image = call.warn, call.attach_image
        self.rights = call.rights
        self._view: View | None = None
        self._uses_vectors = self._found_nothing = False
        self._failure = ""

    def __enter__(self) -> Self:
        if not self._index.stores.lock.held:
            self._catch_up()
        with ExitStack() as stack:
            stack.enter_context(self._index.stores.lock.reading())
            # Worked out under the lock, so that a denied folder's rename cannot slip in between.
            self.rights = self._call.rights = self._call.present_rights()
            self._view = stack.enter_context(self._index.view(self.rights.can_read))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._stack:
            if not failure[0] and self._call.tool.receiver is Reader:
                self._call.coverage = self._coverage()
                self._check_folders()
            self._view = None

    def _catch_up(self) -> None:
        """A file that is asked for by path is never stale, even before the watcher has seen its change."""
        for asked in filter(None, map(self._call.arguments.get, _PATH_ARGUMENTS)):
            with suppress(BrainError, OSError):
                path = self.locate(str(asked))
                entry, location = self._index.stores.entries.by_path.get(path), self.location(path)
                stamp = Stamp.of(os.stat(location)) if os.path.isfile(location) else None
                if stamp != (entry.stamp if entry else None):
                    self._index.sync([path])

    def _check_folders(self) -> None:
        """A mistyped folder would otherwise read as "nothing there", or leave in what was meant to be left out."""
        for name in ("scope", "exclude"):
            for folder in self._call.arguments.get(name, ())[:_CHECKED_FOLDERS]:
                within = Filters((folder,)).place_test()
                if not any(map(within, chain([""], self.view.folders, (entry.path for entry in self.view.entries)))):
                    fix = "Give its path from the vault's root, as list_notes shows it."
                    self.warn(f"`{name}` names {folder[:100]!r}, which is no folder that you can read. {fix}")

    @property
    def view(self) -> View:
        if self._view is None:
            raise RuntimeError("Use a Reader within a `with` block.")
        return self._view

    @property
    def page(self) -> Page:
        return self._call.page

    def locate(self, path: str) -> str:
        """The real spelling of an exact path, which need not exist. Raises permission_denied if it is out of reach."""
        return paths.locate(self._index.root, self._index.disk, self.rights.can_read, path)

    def location(self, path: str) -> Path:
        """Where a located path is on disk."""
        return self._index.disk.location(path)

    def find(self, reference: str) -> Entry:
        """The file that a path, a name, an alias or a [[link]] means."""
        refusal, matches = None, list[Entry]()
        try:
            if entry := self.view.get(self.locate(reference)):
                return entry
        except BrainError as error:
            if error.code != Code.PERMISSION_DENIED:
                raise
            refusal = error
        target = link_target(reference)
        if not os.path.isabs(target) and ".." not in target.split("/"):
            matches = self.matching(reference.strip()) or self.matching(target)
        if len(matches) == 1:
            return matches[0]
        if matches:
            candidates = sorted(entry.path for entry in matches)[:_CANDIDATES]
            message = f"{len(matches)} files have that name. Give one of the candidates' paths."
            raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=candidates)
        # A bare name is no path, so it is not refused for lying at a root that is denied.
        if refusal and ("/" in target or is_note(target) or target.startswith(".")):
            raise refusal
        if "/" in target:
            self.locate(target)
        message = "No note has that path, name or alias. Try a candidate, or search_notes."
        raise BrainError(Code.NOT_FOUND, message, candidates=self.resembling(target))

    def note(self, reference: str) -> Entry:
        """Like `find`, for tools that take only notes."""
        entry = self.find(reference)
        if not entry.is_note:
            raise BrainError(
                Code.INVALID_REQUEST, "That is an attachment, not a note. Use preview_file.", path=entry.path
            )
        return entry

    def matching(self, target: str) -> list[Entry]:
        """The files that answer to a name: by their path's end, else by alias or title."""
        wanted = fold(without_suffix(target.removeprefix("./")))
        named = self.view.named(target)
        found = [path for path, folded in named.items() if folded == wanted] if "/" in wanted or is_note(target) else []
        found = found or [path for path, folded in named.items() if f"/{folded}".endswith(f"/{wanted}")]
        exact = [path for path in found if f"/{without_suffix(path)}".endswith(f"/{without_suffix(target)}")]
        if len(found) > 1 and len({fold(path) for path in found}) == 1 and exact:
            found = exact
        if found:
            return [entry for entry in map(self.view.get, found) if entry]
        labelled = self.view.labelled(target)
        by_alias = [entry for entry in labelled if wanted in map(fold, entry.aliases)]
        return by_alias or [entry for entry in labelled if fold(entry.title) == wanted]

    def resembling(self, target: str) -> list[str]:
        """The paths of a few files with a name like this one."""
        names = self.view.remember("names", lambda: {e.path: fold(name_of(e.path)) for e in self.view.entries})
        close = process.extract(fold(name_of(target))[:200], names, scorer=fuzz.ratio, limit=50, score_cutoff=60)
        found = [entry.path for entry in self.view.labelled(name_of(target))]
        return list(dict.fromkeys([*found, *(path for _, _, path in sorted(close, key=lambda c: (-c[1], c[2])))]))[:5]

    @property
    def has_model(self) -> bool:
        """False with the model `none`."""
        return self._index.backlog.enabled

    def wants_vectors(self, failure: str = "") -> None:
        """Say that the answer is better with vectors, so that coverage tells when some are missing."""
        self._uses_vectors, self._failure = True, failure

    def needs_model(self) -> None:
        self.wants_vectors()
        if not self.has_model:
            message = "This needs vectors, and the model is `none`. Use search_notes, or ask the owner to set a model."
            raise BrainError(Code.CAPABILITY_UNAVAILABLE, message)

    def space(self) -> VectorIndex:
        """The vectors, for a tool that can say nothing without them."""
        self.needs_model()
        if (space := self.view.space) is None:
            raise BrainError(
                Code.PROVIDER_UNAVAILABLE, f"{self._model_state()} Try again shortly, or use search_notes."
            )
        return space

    def found_nothing(self) -> None:
        self._found_nothing = True

    @property
    def pending(self) -> Pending:
        return self._index.pending(self.view)

    @property
    def model(self) -> str:
        return self._index.backlog.model

    def problems(self) -> list[tuple[str, str]]:
        """Each path in view that is not wholly indexed, with the reason."""
        found = self.view.remember("problems", lambda: [(e.path, e.problem) for e in self.view.entries if e.problem])
        places = self._index.disk.problems.items()
        return sorted([*found, *(pair for pair in places if self.rights.can_read(pair[0]))])

    def _model_state(self) -> str:
        backlog = self._index.backlog
        return backlog.error or f"The model is not ready: {backlog.activity or 'starting'}."

    def _coverage(self) -> dict[str, str]:
        index, pending, reason = self._index, self.pending, ""
        if index.error:
            reason = index.error
        elif pending.words or not index.synced.is_set():
            reason = f"{pending.words or 'Some'} files are still being read"
        elif self._uses_vectors and self.has_model:
            if self._failure or self.view.space is None:
                reason = f"By words alone. {self._failure or self._model_state()}"
            elif pending.vectors:
                total = self.view.remember("searchable", lambda: sum(entry.has_text for entry in self.view.entries))
                reason = f"{total - pending.vectors} of {total} notes have vectors so far. {index.backlog.error}"
        if reason:
            return {"state": "partial", "reason": reason.strip()[:600]}
        return {"state": "no_results" if self._found_nothing else "complete"}


def link_target(reference: str) -> str:
    """What `[[Note#Heading|label]]` points at. Any other text is returned as it is."""
    text = reference.strip()
    if text.removeprefix("!").startswith("[[") and text.endswith("]]"):
        return text.removeprefix("!")[2:-2].partition("|")[0].removesuffix("\\").partition("#")[0].strip() or text
    return text
