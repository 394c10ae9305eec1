"""What a handler that reads gets: the vault, narrowed to what its caller may read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from typing import Self

from brain.access import paths
from brain.access.grants import ToolSet
from brain.access.rights import Reach, Rights
from brain.base.errors import BrainError, Code
from brain.framework.arguments import read_conditions
from brain.framework.conditions import doubts
from brain.framework.coverage import Coverage, told
from brain.framework.receivers import names
from brain.framework.receivers.base import Receiver
from brain.framework.request import Request
from brain.framework.services import Services
from indexer.apps.known import read_bookmarks
from indexer.base.problems import ProblemKind
from indexer.embedding.base import Reranker
from indexer.filters import as_prefix
from indexer.notes.names import NOTE_SUFFIX, fold, lineage, with_ancestors
from indexer.queries.gaps import Gaps, Needs, Part, gaps, gaps_in, hiding
from indexer.records import Document, Entry
from indexer.status import IndexStatus
from indexer.view.lease import Lease, Views
from indexer.view.model import Model
from indexer.view.vectors import VectorView
from indexer.view.view import View

_NAMED_FOLDERS = 3


class Reader(Receiver):
    """The index stands still from the first use of `view` until it is released, and other calls may have to wait.

    So a handler only looks up and copies in it. The view is released at the end of a `copying` block, and by the gate
    before it makes a reply's rows or cuts its text.
    """

    def __init__(
        self, services: Services, request: Request, *, answers: bool = False, planned: Views | None = None
    ) -> None:
        """A reader that `answers` is the handler's own: it waits for earlier saves, and sets the reply's coverage.

        With `planned` views, it sees the vault as the earlier steps of a batch leave it.
        """
        super().__init__(services, request)
        self._index = services.index
        self._answers = answers
        self._is_planned = planned is not None
        self._coverage = Coverage()
        self._known_rights: Rights | None = None
        self.lease = Lease(planned or services.index.views, self._present_reach, self._note_coverage)
        if answers:
            request.page.release_view = self.release

    @property
    def view(self) -> View:
        return self.lease.view

    def copying(self) -> AbstractContextManager[View]:
        return self.lease.copying()

    def release(self) -> None:
        self.lease.release()

    def _note_coverage(self, view: View) -> None:
        self._coverage.note(self._index.status(view), view)

    def _present_reach(self) -> Reach:
        self._known_rights = self.services.rights(self.request.grant)
        return self._known_rights.can_read

    @property
    def rights(self) -> Rights:
        """The caller's rights, as they were when the view was last opened."""
        self._known_rights = self._known_rights or self.services.rights(self.request.grant)
        return self._known_rights

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.callback(self.lease.close)
            if not (self._index.views.held or self._is_planned):
                self._catch_up()
            stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            has_failed = failure[0] is not None
            if not has_failed and self._answers and self.request.tool.tells_coverage:
                self.check_folders()
                self.check_properties()
                self.release()
                self.request.coverage = self._coverage.to_json()
        finally:
            self.lease.close()

    def _catch_up(self) -> None:
        """A file that is asked for by path is never stale, even before the watcher has seen its change."""
        if self._answers:
            self._coverage.behind = self._index.catch_up(self.request.arrived)
            self._coverage.unseen = not self._index.look_if_polled()
        for asked in self.request.references:
            self.refresh(asked)
        if self._answers:
            self._test_properties()

    def _test_properties(self) -> None:
        """Test the `properties` filter's conditions outside the view, which then finds their outcomes ready."""
        if wanted := self.request.arguments.get("properties"):
            conditions = read_conditions(wanted, self.now)
            with self.copying() as view:
                columns = [view.values(condition.name) for condition in conditions]
            for column, condition in zip(columns, conditions, strict=True):
                column.passing(condition)

    def refresh(self, asked: str) -> None:
        """Index the file at that path again if it has changed. The view is then another."""
        with suppress(BrainError, OSError):
            entry = self.view.get(path := self.locate(asked))
            if self._index.disk.stamp(path) != (entry.stamp if entry else None):
                self.lease.close()
                # It may take the notes beside it to tell that its folder is a denied one under a new name.
                hides_any = self.rights.can_read.hides_files or bool(self._index.disk.ignore.files)
                self._index.sync([path], with_unread=hides_any)

    def check_folders(self, *, refuse: bool = False) -> None:
        """A mistyped folder would otherwise read as "nothing there", or leave in what was meant to be left out."""
        for name in ("scope", "exclude"):
            if unknown := self._unknown_folders(self.request.arguments.get(name, ())):
                named = ", ".join(repr(folder[:50]) for folder in unknown[:_NAMED_FOLDERS])
                more = f" and {len(unknown) - _NAMED_FOLDERS} more" if unknown[_NAMED_FOLDERS:] else ""
                which = "which are no folders" if unknown[1:] else "which is no folder"
                fix = "Give the path from the vault's root, as list_notes shows it, or leave it out."
                message = f"`{name}` names {named}{more}, {which} that you can read. {fix}"
                if refuse:
                    raise BrainError(Code.NOT_FOUND, message, candidates=names.folders_like(self.view, unknown[0]))
                self.warn(message)

    def _unknown_folders(self, folders: Sequence[str]) -> list[str]:
        if not folders:
            return []
        view = self.view
        known = view.remember("known folders", lambda: _places(view.folders))
        unknown = [folder for folder in dict.fromkeys(folders) if as_prefix(folder) not in known]
        if unknown:  # A file's path serves too.
            known = view.remember("known files", lambda: _places(entry.path for entry in view.entries))
        return [folder for folder in unknown if as_prefix(folder) not in known]

    def check_properties(self) -> None:
        if wanted := self.request.arguments.get("properties"):
            for doubt in doubts(self.view, read_conditions(wanted, self.now)):
                self.warn(doubt)

    def locate(self, path: str) -> str:
        """Return the real spelling of an exact path, which need not exist. It is refused if it is out of reach."""
        # A hidden attachment is not in the view, and a refusal would tell that it exists.
        return paths.locate(self._index.disk, self.rights.can_read.allows_place, path)

    def find(self, reference: str) -> Entry:
        """Find the file that a path, a name, an alias or a [[link]] means."""
        try:
            return names.find(self.view, self.locate, reference)
        except BrainError as error:
            skipped = self._index.skipped(self.view) if error.code == Code.NOT_FOUND else {}
            target = names.link_target(reference, self.view.settings.dialect)
            if problem := hiding(skipped, target) or hiding(skipped, target + NOTE_SUFFIX):
                message = f"It may exist, but it or its folder was not read. {problem.reason}"
                raise BrainError(Code.IO_ERROR, message) from error
            raise

    def note(self, reference: str) -> Entry:
        """Find a note as `find` does, and refuse an attachment."""
        entry = self.find(reference)
        if not entry.is_note:
            fix = "Use preview_file." if self.rights.tools == ToolSet.NOTES else "These tools read only notes."
            message = f"That is an attachment, not a note. {fix}"
            raise BrainError(Code.INVALID_REQUEST, message, path=entry.path)
        return entry

    def whole_text(self, note: Entry) -> Document:
        """Return the note's document. It raises if the index holds less than the note, which could pass for it."""
        document = self.view.document(note)
        if note.problem and not document.text:
            code = Code.TOO_LARGE if ProblemKind.TOO_LARGE in note.problem_kinds else Code.IO_ERROR
            raise BrainError(code, f"The note cannot be read. {note.problem}", path=note.path)
        if note.problem:
            self.warn("This note has a problem; vault_status says which.")
        self.depends_on_file(note, Part.TEXT)
        # A resource has no coverage that could say so.
        if self.request.tool.resource and self._coverage.gaps:
            raise BrainError(Code.IO_ERROR, told(self._coverage.gaps), path=note.path)
        return document

    def gaps(self, needs: Needs) -> Gaps:
        """Find the files that were not wholly read, and could change an answer with these needs."""
        if self.rights.tools == ToolSet.PAGES:
            needs = replace(needs, attachments=False)
        return gaps(self.view, self._index.skipped(self.view), needs)

    def depends_on(self, needs: Needs) -> None:
        """Say what the answer is drawn from, so that coverage tells when some of that was not read."""
        self._coverage.gaps |= self.gaps(needs)

    def depends_on_file(self, entry: Entry, parts: Part) -> None:
        self._coverage.gaps |= gaps_in(entry, self._index.skipped(self.view), parts)

    def knows_every_word(self) -> bool:
        """Whether the index has the text of all that the caller may read, so that what it lacks is really absent."""
        self._coverage.note(self.status, self.view)
        return not self._coverage.is_behind and not self.gaps(Needs(Part.TEXT, attachments=True))

    def bookmarked(self, view: View) -> View:
        """Return the part of a view that is bookmarked in Obsidian."""
        marked = read_bookmarks(self.services.root, self.warn)
        return view.only(note.id for note in view.notes if marked.intersection(lineage(fold(note.path))))

    @property
    def status(self) -> IndexStatus:
        return self._index.status(self.view)

    @property
    def has_model(self) -> bool:
        """Whether the vault has a model other than `none`."""
        return self._index.backlog.enabled

    def wants_vectors(self, failure: str = "") -> None:
        """Say that the answer is better with vectors, so that coverage tells when some are missing."""
        self._coverage.uses_vectors = True
        self._coverage.failure = failure

    def reranker(self, *, for_english: bool) -> Reranker | None:
        """Return the reranker, if there is one that is of use. While it is being fetched, coverage says so."""
        self.release()
        reranking = self._index.reranking
        if reranking.knows_only_english and not for_english:
            return None
        if reranker := reranking.get():
            return reranker
        status = reranking.status
        if status.activity:
            self.lacks_second_look(f"The reranker is not ready: {status.activity}.")
        return reranking.get() if status.runtime else None  # It has arrived this moment.

    def lacks_second_look(self, reason: str) -> None:
        self._coverage.reranker = f"The passages got no second look. {reason}"

    def needs_model(self) -> None:
        self.wants_vectors()
        if not self.has_model:
            message = "This needs vectors, and the model is `none`. Use search_notes, or ask the owner to set a model."
            raise BrainError(Code.CAPABILITY_UNAVAILABLE, message)

    def vectors(self, model: Model | None = None) -> VectorView:
        """Return the vectors, or refuse the call. With `model`, they must still be that one's."""
        self.needs_model()
        if (vectors := self.view.vectors) is None or model not in (None, vectors.model):
            message = f"{self._index.backlog.why_not_ready} Try again shortly, or use search_notes."
            raise BrainError(Code.PROVIDER_UNAVAILABLE, message)
        return vectors


def _places(paths: Iterable[str]) -> set[str]:
    """Return the paths and the folders above them, as filters compare them."""
    return set(map(as_prefix, {"", *with_ancestors(paths)}))
