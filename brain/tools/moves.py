"""Move a note, with its child pages and every link to them."""

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code, Json
from brain.edits.relink import Relinker
from brain.history.disk import Overtaken
from brain.history.plan import Plan, Step
from brain.toolkit.arguments import ExactPath, Revision
from brain.toolkit.editor import Editor
from brain.toolkit.paging import listed
from brain.toolkit.registry import tool
from indexer.notes.decode import decode, revision_of
from indexer.notes.names import fold, folder_of, is_note, is_within, lineage, without_suffix


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def move_note(editor: Editor, path: ExactPath, to: ExactPath, base_revision: Revision = "") -> Json:
    """Move or rename a note, and rewrite the links to it. The notes in the folder of its own name move with it.

    Never overwrites. `updated` lists the notes whose links were rewritten, `skipped` those that may not be written.
    """
    source = editor.note(path, base_revision).path
    target = _destination(editor, source, to)
    with editor.vault(synced=True) as vault:
        view = vault.view
        files = [entry.path for entry in view.entries]
        family = _family(source, target)
        moves = {source: target} | {
            child: without_suffix(target) + child.removeprefix(family)
            for child in sorted(files)
            if family and is_note(child) and is_within(child, family)
        }
        # Only a link that shares a name with either end can come to lead elsewhere.
        named = (link for end in {*moves, *moves.values()} for link in view.links_named(end))
        linking = {view[link.source].path for link in named}
    vacated = sorted({up for old in moves for up in lineage(folder_of(old)) if family and is_within(up, family)})
    moves |= {old: editor.note_path(new) for old, new in moves.items() if old != source}
    moves = {old: new for old, new in moves.items() if old != new}
    for new in moves.values():
        editor.check_vacant(new, leaving={source, family})
    relinker = Relinker(files, moves, editor.may_exist)
    notes = (editor.note(old, base_revision if old == source else "") for old in moves)
    steps = [note.edited(relinker.rewrite(note.path, note.text), to=moves[note.path]) for note in notes]
    updated, skipped = _relink(editor, relinker, sorted(linking - moves.keys()))
    if skipped:
        editor.warn("The skipped notes may not be written, so their links were left as they were. Tell the owner.")
    if family and any(is_within(file, family) and not is_note(file) for file in files):
        editor.warn("Attachments stay in the old folder; links to them were kept working.")
    reply: Json = {"path": target, "revision": revision_of(steps[0].after), "from": source}
    reply |= listed("updated", [step.path for step in updated]) | listed("skipped", skipped)
    if children := list(moves.values())[1:]:
        reply |= listed("children", children)
    return editor.commit(Plan(steps + updated, prune=vacated), reply, skipped)


def _destination(editor: Editor, source: str, to: str) -> str:
    target = editor.note_path(to)
    if target == source and fold(to) == fold(source):
        # A disk that ignores case answers a new spelling with the old one.
        target = f"{folder_of(source)}/{to.rpartition('/')[2]}".removeprefix("/")
    if target == source:
        raise BrainError(Code.CONFLICT, "The note is already at that path. Give another.", path=source)
    editor.check_vacant(target, leaving={source})
    return target


def _family(source: str, target: str) -> str:
    """The folder of the note's children, if they go along. A note at the root is not its context's parent."""
    folder = without_suffix(source)
    return folder if "/" in folder and not is_within(target, folder) else ""


def _relink(editor: Editor, relinker: Relinker, paths: list[str]) -> tuple[list[Step], list[str]]:
    """The edits to those notes that need one, and the notes that need one and may not have it."""
    steps, skipped = [], []
    for path in paths:
        data = editor.read(path)
        text = decode(data)[0]
        if (rewritten := relinker.rewrite(path, text)) == text:
            continue
        try:
            step = editor.note(path).edited(rewritten)
        except Overtaken:
            raise
        except BrainError:
            skipped.append(path)
            continue
        if step.before != data:
            raise Overtaken(path)
        steps.append(step)
    return steps, skipped
