"""Run one step on every note that fits `where`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from brain.base.errors import BrainError, Code, Json
from brain.base.replies.changes import Outcome
from brain.edits.bases import names_property
from brain.edits.patterns import TooSlow, text_test
from brain.edits.text import check_size as check_note_size
from brain.features.batch.draft import Draft, OverLimit, StepEditor, check_size
from brain.features.batch.steps import read_where
from brain.features.reorganising import linked_headings, reorganiser
from brain.framework.coverage import told
from brain.framework.receivers.editor import ChangeReply
from brain.framework.receivers.files import Files, NoteFile
from brain.framework.receivers.followers import Followers, Obstacle, skipping
from brain.framework.request import Request
from brain.history import disk
from brain.history.plan import Plan, Step
from indexer.notes.decode import decode
from indexer.notes.names import fold
from indexer.queries.gaps import Needs, Part
from indexer.records import Entry


def fitting_notes(draft: Draft, where: Json) -> list[Entry]:
    """Return the readable notes that pass the filters, templates too. An app's backups stay as they are."""
    filters, request = read_where(draft.editor, where)
    with StepEditor(draft, request).vault(synced=True) as vault:
        vault.check_folders(refuse=True)
        vault.check_properties()
        if gaps := vault.gaps(Needs(Part.NAME, filters)):
            vault.warn(told(gaps))
        notes = vault.view.where(filters).notes
    return [note for note in notes if not draft.editor.settings.is_backup(note.path)]


def run_on_each(draft: Draft, request: Request, notes: list[Entry]) -> Iterator[Json]:
    """Yield the tool's reply for each note, or the details of its finding no match there."""
    editor = _EditorOfMany(draft, request)
    _try_on_blank_note(editor)
    paths = _candidates(draft, editor, notes)
    for path in paths:
        draft.check_time()
        try:
            yield request.tool.run(editor, request.arguments | {"path": path}, request.now)
        except (OverLimit, TooSlow, disk.WriteConflict):
            raise
        except BrainError as error:
            if error.code == Code.AMBIGUOUS_TARGET:
                raise
            if error.code == Code.NOT_FOUND:
                yield error.details
            else:
                draft.skipped[path] = _obstacle(request, error)
        except OSError:
            draft.skipped[path] = Obstacle.CLOSED
    if not editor.edits:
        request.warn("No note that fits `where` was changed by it.")
        return
    _follow(draft, request, editor.edits)


def _obstacle(request: Request, error: BrainError) -> Obstacle:
    is_about_text = error.code in (Code.INVALID_REQUEST, Code.CONFLICT)
    return Obstacle.PROPERTIES if is_about_text and request.tool.name == "update_properties" else Obstacle.of(error)


def _try_on_blank_note(editor: _EditorOfMany) -> None:
    """Raise if the arguments are wrong. Whatever fails later then lies with a note, and stops no other."""
    request = editor.request
    try:
        request.tool.run(editor, request.arguments, request.now)
    except BrainError as error:
        if error.code != Code.NOT_FOUND:
            raise


def _candidates(draft: Draft, editor: StepEditor, notes: list[Entry]) -> list[str]:
    """Pass over the notes whose indexed text cannot match, which spares reading most of a vault."""
    may_match = _test_of(editor.request.arguments)
    # The index lacks the text of these, or has it as it was before the batch.
    wanted = {note.path for note in notes if note.problem and not note.has_text}
    wanted |= {note.path for note in notes if draft.tree.step_of(note.path)}
    with draft.editor.vault() as vault:
        for note, text in vault.lease.texts(note.path for note in notes if note.path not in wanted):
            draft.check_time()
            if may_match(text.decode()):
                wanted.add(note.path)
    if may_match(""):
        wanted.update(note.path for note in notes if not note.has_text)
    candidates = [note for note in notes if note.path in wanted]
    check_size(len(candidates), sum(note.stamp.size for note in candidates if note.has_text))
    return [note.path for note in candidates]


def _test_of(arguments: Json) -> Callable[[str], bool]:
    if arguments.get("old_text"):
        return text_test(arguments["old_text"], is_regex=arguments["regex"])
    if "heading" in arguments or arguments["set"]:
        return lambda text: True
    names = [fold(name.strip()) for name in (*arguments["unset"], *arguments["rename"])]
    return lambda text: any(map(fold(text).__contains__, names))


def _follow(draft: Draft, request: Request, edits: list[Step]) -> None:
    """Have the links to changed headings follow, and name the bases that use a renamed property."""
    editor = StepEditor(draft, request)
    paths, rewrite = linked_headings.after_edits(editor, edits)
    followers = reorganiser.followers(editor, paths, skipping(rewrite))
    if old_names := [fold(name.strip()) for name in request.arguments.get("rename", ())]:
        holders = reorganiser.bases(draft.editor, lambda base: names_property(base, old_names))
        followers.leave(dict.fromkeys(holders, Obstacle.BASE))
    editor.commit(Plan([]), Outcome(), followers=followers)


class _EditorOfMany(StepEditor):
    """A note that may not be written is refused only once it is clear that the step would change it."""

    is_one_of_many = True

    def __init__(self, draft: Draft, request: Request) -> None:
        super().__init__(draft, request)
        self.edits: list[Step] = []

    def _take_rights(self) -> None:
        super()._take_rights()
        self.files = _UncheckedFiles(self.files.tree, self.rights, self.vault)

    def commit(
        self,
        plan: Plan,
        reply: ChangeReply,
        mentions: Iterable[str] = (),
        *,
        followers: Followers | None = None,
        broken: list[str] | None = None,
    ) -> ChangeReply:
        (step,) = plan.steps
        if not step.path or step.before == step.after:
            return reply
        self.files.check_open(self.files.note_path(step.path), decode(step.before)[0])
        self.edits.append(step)
        return super().commit(Plan([replace(step, keeps_date=True)]), reply)

    def _follow_what_is_seen(self, plan: Plan) -> None:
        """Sections are not followed, as that would parse each note twice more."""
        for step in plan.steps:
            self.seen.changed(step)


class _UncheckedFiles(Files):
    def note(self, path: str, base_revision: str = "") -> NoteFile:
        """`path` comes from the caller's view, or is empty for a blank note."""
        data = b""
        if path:
            if not self.tree.is_file(self.readable(path)):
                raise disk.WriteConflict(path)
            check_note_size(self.tree.size(path))
            data = self.read(path)
        return NoteFile(path, data, 0, *decode(data))
