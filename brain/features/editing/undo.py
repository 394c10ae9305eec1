"""Take a change back, within the caller's present rights."""

from __future__ import annotations

from brain.access.look import is_most
from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Undone
from brain.framework.batch_steps import BATCH_TOOL, STEP_TOOLS
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import is_os_metadata
from brain.history import changes
from brain.history.changes import Change
from brain.history.landmarks import Landmark
from brain.history.plan import Plan
from indexer.links.outcome import with_effect
from indexer.notes.decode import revision_of
from indexer.notes.names import folder_of, lineage

_MOST_NAMES = 25


def take_back(editor: Editor, change_id: str) -> Undone:
    with editor.services.history.store.transaction() as db:
        past = changes.find(db, change_id)
        repeated = changes.repeated_tool(db, past)
    _check_reach(editor, past)
    if renamed := _renamed_folders(editor, past):
        past = past.returning_to(renamed)
        _check_reach(editor, past)
    _check_repeat(editor, repeated)
    plan = past.reversal(editor.services.root)
    if repeated and any(step.empties for step in plan.steps):
        _check_repeat(editor, "delete_note")
    if repeated == BATCH_TOOL:
        # The history does not tell which tools a batch ran, but it does tell whether one deleted a note.
        deletes = any(not step.target for step in plan.steps)
        for tool in STEP_TOOLS:
            if deletes or tool != "delete_note":
                _check_repeat(editor, tool)
    steps = [step for step in plan.steps if editor.is_shown(step.path)]
    for step in steps:
        if step.source and step.carried:
            editor.files.check_open(step.source, "")
        elif step.source:
            editor.files.find(step.source)  # raises if it is locked
    _check_twins(editor, plan)
    paths = editor.shown(past.paths) or [*past.made, *past.pruned]
    reply: Undone = {"path": paths[0], "undone": past.id, "restored": paths}
    if steps:
        first = steps[0]
        reply["path"] = first.path
        if not first.carried:
            reply["revision"] = revision_of(first.after if first.target else first.before)
    # A look at the whole vault costs far more than the rest, and most edits touch no link.
    if plan.make or plan.prune or with_effect(steps, editor.settings.dialect):
        editor.sync()
    casualties = sorted(set(editor.broken_by(steps)).difference(plan.paths))
    with editor.vault() as vault:
        linking = list(map(vault.view.get, casualties))
        # The links of a restored or older note only go back to where they led before.
        broken = [note.path for note in linking if note and not past.came_after(note.mtime / 1000)]
    reply = editor.commit(plan, reply, broken=broken)
    if plan.make:
        editor.warn_of_files_left_in(plan.prune)
    return reply


def _renamed_folders(editor: Editor, past: Change) -> dict[str, str]:
    """Return the present path of each folder that the change took a file out of, and that has been renamed since."""
    left = {folder_of(file.source) for file in past.files if file.source and file.source != file.target}
    found = {folder: _present_path(editor, folder, past.landmarks.get(folder)) for folder in left - {"", *past.pruned}}
    return {folder: path for folder, path in found.items() if path != folder}


def _present_path(editor: Editor, folder: str, landmark: Landmark | None) -> str:
    """Find a folder again by its inode and the names of its files. Return its old path if it cannot be found."""
    inode = _inode(editor, folder)
    if inode and (not landmark or landmark.inode == inode):
        return folder
    editor.services.index.sync()
    rules = editor.services.rules.folders(editor.services.index)
    hidden = editor.services.rules.hidden_files_that_left(folder)
    names = (landmark and landmark.names) or hidden[:_MOST_NAMES]
    with editor.services.index.view() as whole:

        def holds_most_names(path: str) -> bool:
            return is_most([name for name in names if whole.get(f"{path}/{name}")], names)

        heirs = list(filter(holds_most_names, whole.folders))
        denied = [path for path in whole.folders if not rules.decide(path, "read").allowed]
    # Inodes are used again, so one alone counts only where a mistake would show nothing to agents.
    candidates = heirs or denied
    same = [path for path in candidates if landmark and _inode(editor, path) == landmark.inode]
    # A single name, such as index.md, is too little to go by.
    alike = heirs if len(names) > 1 else [path for path in heirs if path in denied]
    if same or (len(alike) == 1 and folder not in heirs):
        return (same or alike)[0]
    if hidden and not inode and rules.decide(folder, "read").allowed:
        message = "The folder of that change was hidden from agents, and is gone. Create it again, then undo."
        raise BrainError(Code.CONFLICT, message)
    return folder


def _inode(editor: Editor, folder: str) -> int | None:
    location = editor.services.root / folder
    return location.stat().st_ino if location.is_dir() else None


def _check_repeat(editor: Editor, tool: str | None) -> None:
    """Refuse an undo that would do a guarded tool's work again. `tool` is None if it is not known."""
    if not editor.rights.owner and (tool is None or tool in editor.safeguards.guarded_tools):
        message = "That would repeat a change that needs the owner's approval. Make the original call again."
        raise BrainError(Code.PERMISSION_DENIED, message)


def _check_twins(editor: Editor, plan: Plan) -> None:
    """Nothing comes back beside a newer file or folder of its name in another letter case."""
    leaving = {*(step.source for step in plan.steps), *plan.prune}
    arriving = {*plan.make, *(step.target for step in plan.steps if step.target and step.target != step.source)}
    places = {place for path in arriving for place in lineage(path)[:-1]}
    twins: set[str] = set()
    for place in places:
        spellings = editor.files.twins(place)
        if place not in spellings:
            twins.update(spellings)
    twins -= leaving
    if twins:
        message = "A name of that change is now taken in another letter case, so nothing was restored. Rename that."
        visible = [twin for twin in sorted(twins) if not editor.services.index.disk.ignore.hides(twin)]
        raise BrainError(Code.CONFLICT, message, paths=visible[:50])


def _check_reach(editor: Editor, past: Change) -> None:
    """Refuse unless the caller may reach every file. No path is named, as the change may be another caller's."""
    folders = [folder_of(path) for path in past.paths if is_os_metadata(path)] if past.files else past.paths
    places = [*editor.shown(past.paths if past.files else ()), *(f"{folder}/page.md" for folder in folders)]
    try:
        # A folder that has since become a symlink must not carry the undo elsewhere.
        within = all(editor.files.locate(path).casefold() == path.casefold() for path in places)
    except BrainError:
        within = False
    if not within or (not past.files and editor.rights.contexts is not None):
        fix = "Check .brainignore and symlinks" if editor.rights.owner else "The owner can run `brain undo`"
        raise BrainError(Code.PERMISSION_DENIED, f"That change touched files that you may not write. {fix}.")
