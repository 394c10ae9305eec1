"""The tools that move or delete a file, or rename a tag, together with every link to it."""

from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Deleted, Moved, Retagged
from brain.edits.links import Unlinkable
from brain.edits.retag import Retagger
from brain.features.reorganising import reorganiser
from brain.features.reorganising.broken_links import broken_by
from brain.features.reorganising.following import MoveRewriter, tag_followers, warn_of_settings_left
from brain.features.reorganising.hierarchies import nested_by_name, retitled
from brain.framework.arguments import LATER, NAMES_FILE, ApprovalId, DryRun, ExactPath, Folders, Revision
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.followers import Obstacle, Rewrite
from brain.framework.receivers.names import resembling
from brain.framework.registry import tool
from brain.history.plan import Plan, Step
from indexer.attachments.formats.table import format_of, is_writable
from indexer.filters import Filters
from indexer.notes.decode import revision_of
from indexer.notes.names import fold, folder_of, is_note, is_within, lineage, without_suffix


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def move_note(
    editor: Editor,
    path: Annotated[str, NAMES_FILE, Field(description="Exact path of a note, attachment or folder")],
    to: Annotated[str, NAMES_FILE, Field(description="Its whole new path")],
    base_revision: Revision = "",
    dry_run: DryRun = False,
) -> Moved:
    """Move or rename; never overwrites. Child pages and links follow, except in the files listed in `skipped`."""
    source = editor.files.locate(path)
    reorganiser.check_no_symlink(editor, path)
    if not (reorganiser.is_folder(editor, source) or reorganiser.is_file(editor, source)):
        raise _missing(editor, source)
    if is_writable(source) and reorganiser.is_file(editor, source):
        return _move_page(editor, editor.files.note(path, base_revision).path, to, base_revision)
    if base_revision:
        raise BrainError(Code.INVALID_REQUEST, "Only a note has a revision. Leave out base_revision.")
    target = _destination(editor, source, to)
    if reorganiser.is_file(editor, source):
        return _commit(editor, {source: target}, Plan([]), {"path": target, "from": source})
    if is_within(fold(target), fold(source)) and fold(target) != fold(source):
        raise BrainError(Code.INVALID_REQUEST, "A folder cannot move into itself. Give a path outside it.")
    if is_writable(target):
        raise BrainError(Code.INVALID_REQUEST, "`path` is a folder. Add .md to it for the note, or drop it from `to`.")
    contents = reorganiser.contents(editor, source, target)
    moves = {old: target + old.removeprefix(source) for old in contents.files}
    new_folders = [target + old.removeprefix(source) for old in contents.folders]
    folders = Plan([], make=new_folders, prune=contents.folders, whole=True)
    reply: Moved = {"path": target, "from": source, "moved": len(editor.shown(moves))}
    reply = _commit(editor, moves, folders, reply, folder=(source, target))
    editor.warn_of_files_left_in(contents.folders)
    return reply


def _missing(editor: Editor, path: str) -> BrainError:
    with editor.vault() as vault:
        candidates = [*resembling(vault.view, path), *get_close_matches(path[:200], vault.view.folders[:2000])]
    message = "Nothing has that exact path; a note's ends in .md. Try a candidate."
    return BrainError(Code.NOT_FOUND, message, candidates=candidates)


def _move_page(editor: Editor, source: str, to: str, base_revision: str) -> Moved:
    target = _destination(editor, source, to)
    family = _family(source, target)
    with editor.vault(fresh=[family]) as vault:
        within = sorted(entry.path for entry in vault.view.entries if family and is_within(entry.path, family))
    children = {old: without_suffix(target) + old.removeprefix(family) for old in within if is_writable(old)}
    vacated = sorted({up for old in children for up in lineage(folder_of(old)) if is_within(up, family)})
    children |= nested_by_name(editor, source, target)
    children = {old: located for old, new in children.items() if (located := editor.files.note_path(new)) != old}
    for old, new in children.items():
        editor.files.check_vacant(new, leaving={source, family, old})
    if not all(map(is_writable, within)):
        editor.warn("Attachments stay in the old folder; links to them were kept working.")
    reply: Moved = {"path": target, "from": source}
    if children and not editor.dry_run:
        reply["children"] = list(children.values())
    folder = (family, without_suffix(target)) if vacated else None
    moves = {source: target} | children
    return _commit(editor, moves, Plan([], prune=vacated), reply, folder=folder, revision=base_revision)


def _destination(editor: Editor, source: str, to: str) -> str:
    is_file = reorganiser.is_file(editor, source)
    if folder := _other_folder(editor, source, to):
        message = "`to` is a folder that exists. Give the whole new path, as in the candidate; folders do not merge."
        raise BrainError(Code.CONFLICT, message, candidates=[f"{folder}/{source.rpartition('/')[2]}"])
    target = editor.files.locate(to)
    reorganiser.check_no_symlink(editor, to)
    if is_file and _suffix(source) != _suffix(target):
        message = "A file keeps its kind, so `to` must end as `path` does. Give its whole new path, with the suffix."
        raise BrainError(Code.INVALID_REQUEST, message)
    if not is_file:
        reorganiser.is_folder(editor, target)  # raises if a folder of that name is ignored
    elif target == source and fold(to) == fold(source):
        # A disk that ignores case answers a new spelling with the old one.
        target = f"{folder_of(source)}/{to.rpartition('/')[2]}".removeprefix("/")
    if target == source:
        raise BrainError(Code.CONFLICT, "It is already at that path. Give another.", path=source)
    editor.files.check_vacant(target, leaving={source})
    return target


def _other_folder(editor: Editor, source: str, to: str) -> str:
    with suppress(BrainError):
        if fold(place := editor.files.locate(to.rstrip("/"))) != fold(source) and reorganiser.is_folder(editor, place):
            return place
    return ""


def _suffix(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return fold(suffix) if dot else ""


def _family(source: str, target: str) -> str:
    """The folder of the note's children, if they go along. A note at the root is not its context's parent."""
    folder = without_suffix(source)
    return folder if "/" in folder and not is_within(target, folder) else ""


def _commit(
    editor: Editor,
    moves: dict[str, str],
    folders: Plan,
    reply: Moved,
    *,
    folder: tuple[str, str] | None = None,
    revision: str = "",
) -> Moved:
    """`folder` has the old and the new path of the folder whose notes move. `folders` says whether all of it does."""
    rewriter = MoveRewriter(editor, moves, folder, whole=folders.whole)
    places = [*folders.make, *folders.prune] if folders.whole else []
    followers = rewriter.followers([*moves, *moves.values(), *places])
    steps = []
    for old, new in moves.items():
        named = old == reply["from"]
        try:
            steps.append(_moved(editor, rewriter.rewrite, old, new, revision if named else ""))
        except BrainError as error:
            if (
                (named and is_writable(old))
                or isinstance(error, Unlinkable)
                or error.code not in (Code.INVALID_REQUEST, Code.TOO_LARGE)
            ):
                raise
            # Its text cannot be edited, which must not hold back the rest.
            steps.append(reorganiser.carried(editor, old, new))
            followers.skipped[new] = Obstacle.of(error)
    if not folders.whole and is_writable(reply["path"]):
        reply["revision"] = revision_of(steps[0].after)
    followers.leave(rewriter.unmended())
    reply = editor.commit(replace(folders, steps=steps), reply, followers=followers)
    if not editor.dry_run and (folders.whole or len(moves) > 1):
        warn_of_settings_left(editor, reply["from"], reply["path"])
    return reply


def _moved(editor: Editor, rewrite: Rewrite, old: str, new: str, revision: str) -> Step:
    if not editor.shown([old]) or not format_of(old).has_links:
        return reorganiser.carried(editor, old, new)
    file = editor.files.existing(editor.files.locate(old), revision)
    if (text := retitled(editor, old, new, rewrite(old, file.text))) != file.text:
        editor.files.editable(old)  # raises for Markdown that is only read
    return replace(file.edited(text, to=new), keeps_date=True)


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def delete_note(
    editor: Editor,
    path: ExactPath,
    redirect_to: Annotated[str, LATER, Field(description="Path of the note that links lead to instead")] = "",
    base_revision: Revision = "",
    approval_id: ApprovalId = "",
    dry_run: DryRun = False,
) -> Deleted:
    """Delete a note. The first call gives an approval_id for the owner to approve; then repeat it with that id."""
    note = editor.files.note(path, base_revision)
    reorganiser.check_no_symlink(editor, path)
    step = Step(note.path, None, note.data, mode=note.mode)
    reply: Deleted = {"path": note.path, "revision": step.revision, "deleted": not dry_run}
    if not redirect_to:
        with editor.vault() as vault:
            broken = broken_by(vault, [step])
        return editor.commit(Plan([step]), reply, broken=broken)
    heir = _heir(editor, note.path, redirect_to)
    moves = {note.path: heir}
    rewriter = MoveRewriter(editor, moves, None, whole=False)
    followers = rewriter.followers([note.path])
    followers.leave(rewriter.unmended())
    with editor.vault() as vault:
        broken = broken_by(vault, [step, *followers.steps.values()], moves)
    broken = [path for path in broken if path not in followers.skipped]
    reply["redirect_to"] = heir
    return editor.commit(Plan([step]), reply, [heir], followers=followers, broken=broken)


def _heir(editor: Editor, path: str, redirect_to: str) -> str:
    heir = editor.files.readable(redirect_to)
    if heir == path:
        raise BrainError(Code.INVALID_REQUEST, "`redirect_to` is the note to delete. Give the one that stays.")
    with editor.vault(fresh=[heir]) as vault:
        if not (entry := vault.view.get(heir)) or not entry.is_note:
            message = "No note has the exact path in `redirect_to`. Try a candidate."
            raise BrainError(Code.NOT_FOUND, message, candidates=resembling(vault.view, heir))
        vault.whole_text(entry)  # raises if it is too large, or cannot be read
    return heir


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def rename_tag(editor: Editor, tag: str, to: str, scope: Folders = (), dry_run: DryRun = False) -> Retagged:
    """Rename or merge a tag and those nested under it, in properties and text."""
    retagger = Retagger(tag, to, editor.settings.dialect)
    in_scope = Filters(scope).place_test()
    with editor.vault(synced=True) as vault:
        vault.check_folders()
        notes = [note for note in vault.view.notes if in_scope(note.path)]
    tagged = [note.path for note in notes if any(map(retagger.covers, note.tags))]
    # Broken frontmatter may hold the tag without the index knowing.
    holders = {*tagged, *(note.path for note in notes if note.problem)}
    followers = tag_followers(editor, retagger, holders, in_scope, everywhere=not scope)
    if not tagged and all(map(is_note, followers.steps)):  # The index has no canvas's tags.
        known = sorted({name for note in notes for name in note.tags})
        message = f"No note{' in that scope' if scope else ''} has that tag. Try a candidate, or list_tags."
        raise BrainError(Code.NOT_FOUND, message, candidates=get_close_matches(retagger.old, known[:5000], 5))
    reply: Retagged = {"tag": retagger.old, "to": retagger.new}
    return editor.commit(Plan([]), reply, followers=followers)
