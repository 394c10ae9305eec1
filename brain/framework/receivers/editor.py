"""What a handler that changes notes gets: the checks on each file, and the one way to commit."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from sqlite3 import Connection
from typing import Any, Self, TypeVar, cast

from brain.access import agent_locks
from brain.base.errors import BrainError, Code, Json
from brain.base.fitting import Reply, with_lists_cut
from brain.base.replies.changes import Outcome, PlannedFile, Saved
from brain.framework.batch_steps import BATCH_TOOL
from brain.framework.receivers.base import Receiver
from brain.framework.receivers.files import Files, is_app_file, is_os_metadata
from brain.framework.receivers.followers import Followers, why_skipped
from brain.framework.receivers.hidden_links import watching_hidden_links
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tree import Tree
from brain.framework.request import Request
from brain.framework.safeguards import Safeguards
from brain.framework.services import Services
from brain.history import changes, disk, keys
from brain.history.descriptions import Deed, describe
from brain.history.plan import Plan, Step, action_of
from indexer.apps.known import BOOKMARKS, PATH_SETTINGS
from indexer.apps.settings import AppSettings
from indexer.base.errors import Damaged
from indexer.links.outcome import with_effect
from indexer.notes.decode import decode, revision_of
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.names import is_note, lineage
from indexer.notes.parse import Note, parse
from indexer.notes.reuse import reusing

log = logging.getLogger(__name__)

ChangeReply = TypeVar("ChangeReply", bound=Outcome)
Excerpt = TypeVar("Excerpt")
_BYTES_OF_A_SYNC = 1_500_000
"""New notes are indexed so many bytes at a time. One sync of a large import would take several times the memory."""
_SECTIONED_BYTES = 200_000
"""A longer note is not parsed again only to tell which of its sections the caller has seen."""


class Editor(Receiver):
    """Within its `with` block, brain makes no other change to the vault."""

    files: Files
    is_one_of_many = False
    """Whether a batch makes this edit in many notes. It then has the links to changed headings follow all at once."""

    def __init__(self, services: Services, request: Request, *, asking: bool = False) -> None:
        super().__init__(services, request)
        self._root = services.root
        self._index = services.index
        self._history = services.history
        self.safeguards = Safeguards(services, request, asking=asking)
        self.dry_run = bool(request.arguments.get("dry_run"))
        self.committed: list[Step] = []
        """The steps that this call has applied."""
        self._excerpts: dict[object, dict[str, Any]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._history.write_lock(self.request.report_progress))
            stack.enter_context(reusing())
            self._index.disk.check()  # raises if the drive is away, whose mount point must stay empty
            self._reindex(self._history.journal.settle())
            self._take_rights()  # The wait may have been long.
            self.check_places(self.request.references)
            if not self.request.tool.is_offered(self.rights):
                raise BrainError(Code.PERMISSION_DENIED, "The owner has just narrowed your mode. Ask them about it.")
            self._write_lock = stack.pop_all()
        return self

    def _take_rights(self) -> None:
        self.rights = self.services.rights(self.request.grant)
        self.files = Files(Tree(self._index.disk), self.rights, self.vault)

    def check_places(self, references: list[str]) -> None:
        """Bring the rights up to date for the files that a call names."""
        hides_any = self.rights.can_read.hides_files or self._index.disk.ignore.files
        if hides_any and (stale := self._stale_places(references)):
            self.sync(stale)

    def sync(self, places: Iterable[str] = ("",)) -> None:
        """A denied folder may just have been renamed, or a denied note saved, which shows only in the index."""
        self._index.sync(places, with_unread=True)
        self._take_rights()

    def _stale_places(self, references: list[str]) -> list[str]:
        """Return those files, or the new folders around them, where the index may be behind the disk."""
        self._index.catch_up()
        folder = self._index.disk
        places = []
        with self._index.view() as whole:
            known = {"", *whole.folders}
            for reference in references:
                with suppress(BrainError, OSError):
                    path = self.files.readable(reference)
                    entry = whole.get(path)
                    new = [up for up in lineage(path) if up not in known and folder.location(up).is_dir()]
                    indexed_stamp = entry.stamp if entry else None
                    if new:
                        places.append(new[-1])
                    elif path in known or folder.stamp(path) != indexed_stamp:
                        places.append(path)
        return places

    def __exit__(self, *_: object) -> None:
        self._write_lock.close()

    def let_others_write(self) -> None:
        """End the write lock early, for a call that changes no note from here on."""
        self._write_lock.close()

    @cached_property
    def settings(self) -> AppSettings:
        return self._index.disk.read_settings()

    def parse(self, path: str, text: str) -> Note:
        return parse(path, text, self.settings.dialect)

    def vault(self, *, synced: bool = False, fresh: Iterable[str] = ()) -> Reader:
        """With `synced`, the reader knows what was saved a moment ago anywhere in the vault; with `fresh`, there."""
        places = [""] if synced else []
        for place in fresh:
            with suppress(BrainError):
                places.append(self.files.readable(place))
        if places:
            self._index.sync(places, with_unread=True)
        return Reader(self.services, self.request)

    def excerpts(self, take: Callable[[bytes], Excerpt | None]) -> Mapping[str, Excerpt]:
        """Return what a function takes from each note's text in UTF-8, unless that is empty.

        A call goes through the vault only once for each function, so that must depend on the text alone.
        """
        if take not in self._excerpts:
            with self.vault() as vault:
                texts = vault.lease.texts([note.path for note in vault.view.notes])
                self._excerpts[take] = {note.path: excerpt for note, text in texts if (excerpt := take(text))}
        return self._excerpts[take]

    def broken_by(self, steps: list[Step], heirs: Mapping[str, str] | None = None) -> list[str]:
        """Return the readable files with a link that those steps would break. `heirs` is as for `LinkGraph.after`."""
        if not (relevant := with_effect(steps, self.settings.dialect)):
            return []
        with self.vault() as vault:
            with vault.copying() as view:
                outcome = view.graph.after(relevant, heirs)
            return sorted({casualty.source for casualty in outcome.broken(vault.lease.documents)})

    def save_new(self, path: str, text: str, *, from_template: bool = False) -> Saved:
        step = self.files.created(path, text)
        if not from_template:
            self.seen.wrote(step)
        self.check_name_is_new(path)
        if warning := self.settings.dialect.new_note_warning(read_frontmatter(text).properties):
            self.warn(warning)
        return self.save(step, created=True)

    def check_name_is_new(self, path: str) -> None:
        """A new note that takes another's name may be a mistake, and draws that note's links to itself."""
        with self.vault() as vault:
            namesakes = [other for other in vault.view.graph.named(path) if other != path]
        if any(map(is_note, namesakes)):
            self.warn(
                "This note is new, but one in another folder has its name, and links to that name may now lead here. "
                "If you meant that one, undo this change, or have the owner undo it, and use its exact path."
            )

    def save(
        self,
        step: Step,
        *,
        broken: list[str] | None = None,
        created: bool | None = None,
        replacements: int | None = None,
    ) -> Saved:
        """Commit a change to one note. The reply has `created` and `replacements` if they are given."""
        if _has_broken_properties(step.after) and not _has_broken_properties(step.before):
            self.warn("The note's properties can no longer be read, so no filter sees them. Mend its YAML, or undo.")
        reply: Saved = {"path": step.path, "revision": revision_of(step.after)}
        if created is not None:
            reply["created"] = created
        if replacements is not None:
            reply["replacements"] = replacements
        return self.commit(Plan([step]), reply, broken=broken)

    def commit(
        self,
        plan: Plan,
        reply: ChangeReply,
        mentions: Iterable[str] = (),
        *,
        followers: Followers | None = None,
        broken: list[str] | None = None,
    ) -> ChangeReply:
        """Apply the plan and its followers' edits, and return the reply with the keys of an `Outcome`.

        `mentions` are other paths that the reply names, and `broken` the files whose links the change breaks.
        """
        outcome: Outcome = {}
        if broken:
            outcome["broken"] = broken
            self.warn("The files in `broken` have links that no longer lead where they did. Mend those, or undo.")
        steps = self._steps(plan, followers)
        named = [*plan.paths, *mentions, *(broken or ())]
        if followers:
            named += [*followers.steps, *followers.skipped]
        concerned = self.shown(dict.fromkeys(named)) or [f"{folder}/" for folder in (*plan.make, *plan.prune)]
        plan = replace(plan, steps=steps)
        shown_steps = [step for step in steps if self.is_shown(step.path)]

        def answer() -> ChangeReply:
            """The commit may yet give up some followers, so they are looked at each time."""
            return self._fitted(cast(ChangeReply, {**reply, **outcome, **self._report(followers)}))

        if self.dry_run:
            outcome["dry_run"] = True
            outcome["files"] = list(map(_planned, shown_steps))
            return answer()
        if not (steps or plan.make or plan.prune):
            outcome["changed"] = False
            return self.end_without_change(answer(), concerned)
        self.safeguards.authorise(list(map(_described, shown_steps)))
        self._follow_what_is_seen(plan)
        made = disk.missing_folders(self._root, plan)
        plan = replace(plan, description=plan.description or describe(self.deed(plan)))
        change_id = changes.new_id()
        outcome["change_id"] = change_id
        is_hidden = self._is_hidden_from_agents(plan)
        texts = ((step.before, step.after) for step in steps if not step.carried)
        agent_locks.record(self.services.data, texts, by_owner=self.rights.owner)

        def remember(db: Connection) -> None:
            # A connection whose reply was lost has seen its own change all the same.
            stored = {**answer(), "gains": self.request.hashes.gains}
            self.safeguards.remember(db, stored, concerned, change_id)

        def settle_safeguards(db: Connection) -> None:
            self.safeguards.spend(db, change_id)
            if is_hidden:
                changes.mark_hidden(db, change_id)
            remember(db)

        def give_up_followers(db: Connection, left_out: list[str]) -> None:
            assert followers
            followers.give_up(left_out)
            keys.release(db, change_id)
            remember(db)

        tool = "undo_change" if plan.undoes else self.request.tool.name
        caller = self.request.caller
        journal = self._history.journal
        with (
            watching_hidden_links(self.services, self.rights, plan, change_id),
            self._index.changing(self.shown(plan.paths)),
        ):
            journal.commit(
                change_id, plan, caller=caller, tool=tool, on_record=settle_safeguards, on_amend=give_up_followers
            )
            parts = plan.created_in_parts(_BYTES_OF_A_SYNC)
            for part in parts:
                self._reindex(self.shown(part))
            indexed = set(chain.from_iterable(parts))
            self._reindex(self.shown(path for path in (*plan.paths, *made, *plan.prune) if path not in indexed))
        self.committed = shown_steps
        return answer()

    def deed(self, plan: Plan) -> Deed:
        """Return this call, with what the plan does to the files that the owner sees."""
        files = [(step.source, step.target) for step in plan.steps if self.is_shown(step.path)]
        return Deed(self.request.tool.name, self.request.arguments, files, plan.make, plan.prune)

    def _is_hidden_from_agents(self, plan: Plan) -> bool:
        """Whether the owner changes a place that the folder rules deny. Opening it later must not show the change."""
        if not self.rights.owner:
            return False
        rules = self.services.rules.folders(self._index)
        return not all(rules.decide(path, "read").allowed for path in (*self.shown(plan.paths), *plan.prune))

    def _follow_what_is_seen(self, plan: Plan) -> None:
        if plan.undoes:
            return  # It may bring back text that the caller has never seen.
        if self.request.tool.name == BATCH_TOOL:
            return  # Each step has done this, and only those know which text went where.
        for step in plan.steps:
            self.seen.changed(step)
        if len(plan.steps) != 1:
            return
        step = plan.steps[0]
        if step.carried or not is_note(step.path):
            return
        if step.after and max(len(step.before), len(step.after)) < _SECTIONED_BYTES:
            before, after = (self.parse(step.path, decode(data)[0]) for data in (step.before, step.after))
            self.seen.changed_sections(step, before, after)

    def once_saved(self, check: Callable[[], None]) -> None:
        """Run a check of what the committed change has left on the disk."""
        if not self.dry_run:
            check()

    def warn_of_files_left_in(self, folders: list[str]) -> None:
        """Warn if a folder that the change was to remove still holds files."""
        left = {folder for folder in folders if (self._root / folder).is_dir()}
        if self.dry_run or not left:
            return
        with suppress(Damaged, OSError), self.vault() as vault:
            if any(not left.isdisjoint(lineage(entry.path)) for entry in vault.view.entries):
                self.warn(f"The folder {min(left)!r} is still there, with newer files in it. See list_notes.")

    def guard_emptying(self, step: Step) -> None:
        """A step that empties a note needs the approval of a delete."""
        if step.empties:
            self.safeguards.guard_as("delete_note", "Emptying a note counts as deleting it.")

    def _steps(self, plan: Plan, followers: Followers | None) -> list[Step]:
        following = list(followers.steps.values()) if followers else []
        if self.safeguards.guarded:
            # An approval holds for the files as they were, so none may be planned again.
            following = [replace(step, again=None) for step in following]
        return [step for step in plan.steps if step.source != step.target or step.before != step.after] + following

    def _report(self, followers: Followers | None) -> Outcome:
        if followers is None:
            return {}
        if followers.skipped:
            self.warn(f"The files in `skipped` may still have the old name: {why_skipped(followers.skipped)}.")
        report: Outcome = {"updated": self.shown(sorted(followers.steps)), "skipped": sorted(followers.skipped)}
        return report | self.report_of_app_files(followers.steps)

    def report_of_app_files(self, changed: Collection[str]) -> Outcome:
        report: Outcome = {}
        if BOOKMARKS in changed:
            report["bookmarks_updated"] = True
        if any(path in changed for path in PATH_SETTINGS):
            report["settings_updated"] = True
            self.warn("The app's settings follow too. If the app is open, the user must restart it to load them.")
        return report

    def _fitted(self, reply: Reply) -> Reply:
        """Cut a tool's long lists short. The owner's calls have no bound."""
        if not self.safeguards.is_tool:
            return reply
        return with_lists_cut(reply, *(name for name, value in reply.items() if isinstance(value, list)))

    @staticmethod
    def is_shown(path: str) -> bool:
        """An app's settings and bookmarks, and what a system drops into folders, are no files to the caller."""
        return not (is_app_file(path) or is_os_metadata(path))

    def shown(self, paths: Iterable[str]) -> list[str]:
        return list(filter(self.is_shown, paths))

    def end_without_change(self, reply: Reply, concerned: list[str]) -> Reply:
        """Spend the approval and store the reply of a call that changed no note."""
        with self._history.store.transaction(write=True) as db:
            self.safeguards.spend(db, changes.new_id())
            self.safeguards.remember(db, dict(reply), concerned)
        return reply

    def _reindex(self, places: list[str]) -> None:
        try:
            if places:
                self._index.sync(places)
        except Exception:
            # The change stands, so an error here would invite the caller to make it twice.
            log.exception("The index could not follow a change")
            self.warn("The change is saved, but the index could not follow yet, so reads may not show it.")


def _has_broken_properties(data: bytes) -> bool:
    return bool(read_frontmatter(decode(data)[0]).problem)


def _planned(step: Step) -> PlannedFile:
    """Describe a step as a dry run lists it."""
    file: PlannedFile = {"action": action_of(step.source, step.target), "path": step.source or step.path}
    if file["action"] == "move" and step.target:
        file["to"] = step.target
    return file


def _described(step: Step) -> Json:
    """Describe a step as an approval holds it."""
    return {**_planned(step), "revision": step.revision}
