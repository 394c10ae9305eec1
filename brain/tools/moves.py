"""Move a note, an attachment or a folder, or delete a note, together with every link to it."""

from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code, Json
from brain.edits.bases import links_in_base, quoted_beside
from brain.edits.links import Unlinkable
from brain.edits.relink import Relinker
from brain.history.plan import Plan, Step
from brain.toolkit.arguments import NAMES_FILE, ApprovalId, ExactPath, Revision
from brain.toolkit.broken_links import anchors_of, broken_by
from brain.toolkit.change_arguments import LATER, DryRun
from brain.toolkit.followers import Followers, Obstacle, Rewrite
from brain.toolkit.hierarchies import nested_by_name, new_targets, retitled
from brain.toolkit.linked_headings import with_headings
from brain.toolkit.names import resembling
from brain.toolkit.registry import tool
from brain.toolkit.reorganiser import Reorganiser
from indexer.attachments.kinds import kind_of
from indexer.notes.decode import decode, revision_of
from indexer.notes.links import Resolver
from indexer.notes.names import fold, folder_of, is_markdown, is_note, is_within, lineage, without_suffix


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def move_note(
    editor: Reorganiser,
    path: Annotated[str, NAMES_FILE, Field(description="Exact path of a note, attachment or folder")],
    to: Annotated[str, NAMES_FILE, Field(description="Its whole new path")],
    base_revision: Revision = "",
    dry_run: DryRun = False,
) -> Json:
    """Move or rename; never overwrites. Child pages and links follow, except in the files listed in `skipped`."""
    source = editor.locate(path)
    editor.check_no_symlink(path)
    if not (editor.is_folder(source) or editor.is_file(source)):
        raise _missing(editor, source)
    if is_note(source) and editor.is_file(source):
        return _move_page(editor, editor.note(path, base_revision).path, to, base_revision)
    if base_revision:
        raise BrainError(Code.INVALID_REQUEST, "Only a note has a revision. Leave out base_revision.")
    target = _destination(editor, source, to)
    if editor.is_file(source):
        return _commit(editor, {source: target}, Plan([]), {"path": target, "from": source})
    if is_within(fold(target), fold(source)) and fold(target) != fold(source):
        raise BrainError(Code.INVALID_REQUEST, "A folder cannot move into itself. Give a path outside it.")
    if is_note(target):
        raise BrainError(Code.INVALID_REQUEST, "`path` is a folder. Add .md to it for the note, or drop it from `to`.")
    contents = editor.contents(source, target)
    moves = {old: target + old.removeprefix(source) for old in contents.files}
    new_folders = [target + old.removeprefix(source) for old in contents.folders]
    folders = Plan([], make=new_folders, prune=contents.folders, whole=True)
    reply = {"path": target, "from": source, "moved": len(editor.shown(moves))}
    reply = _commit(editor, moves, folders, reply, folder=(source, target))
    editor.warn_of_files_left_in(contents.folders)
    return reply


def _missing(editor: Reorganiser, path: str) -> BrainError:
    with editor.vault() as vault:
        candidates = [*resembling(vault.view, path), *get_close_matches(path[:200], vault.view.folders[:2000])]
    message = "Nothing has that exact path; a note's ends in .md. Try a candidate."
    return BrainError(Code.NOT_FOUND, message, candidates=candidates)


def _move_page(editor: Reorganiser, source: str, to: str, base_revision: str) -> Json:
    target = _destination(editor, source, to)
    family = _family(source, target)
    with editor.vault(fresh=[family]) as vault:
        within = sorted(entry.path for entry in vault.view.entries if family and is_within(entry.path, family))
    children = {old: without_suffix(target) + old.removeprefix(family) for old in within if is_note(old)}
    vacated = sorted({up for old in children for up in lineage(folder_of(old)) if is_within(up, family)})
    children |= nested_by_name(editor, source, target)
    children = {old: located for old, new in children.items() if (located := editor.note_path(new)) != old}
    for old, new in children.items():
        editor.check_vacant(new, leaving={source, family, old})
    if not all(map(is_note, within)):
        editor.warn("Attachments stay in the old folder; links to them were kept working.")
    reply: Json = {"path": target, "from": source}
    if children and not editor.dry_run:
        reply |= editor.listed("children", list(children.values()))
    return _commit(editor, {source: target} | children, Plan([], prune=vacated), reply, revision=base_revision)


def _destination(editor: Reorganiser, source: str, to: str) -> str:
    is_file = editor.is_file(source)
    if folder := _other_folder(editor, source, to):
        message = "`to` is a folder that exists. Give the whole new path, as in the candidate; folders do not merge."
        raise BrainError(Code.CONFLICT, message, candidates=[f"{folder}/{source.rpartition('/')[2]}"])
    target = editor.locate(to)
    editor.check_no_symlink(to)
    if is_file and _suffix(source) != _suffix(target):
        message = "A file keeps its kind, so `to` must end as `path` does. Give its whole new path, with the suffix."
        raise BrainError(Code.INVALID_REQUEST, message)
    if not is_file:
        editor.is_folder(target)  # raises if a folder of that name is ignored
    elif target == source and fold(to) == fold(source):
        # A disk that ignores case answers a new spelling with the old one.
        target = f"{folder_of(source)}/{to.rpartition('/')[2]}".removeprefix("/")
    if target == source:
        raise BrainError(Code.CONFLICT, "It is already at that path. Give another.", path=source)
    editor.check_vacant(target, leaving={source})
    return target


def _other_folder(editor: Reorganiser, source: str, to: str) -> str:
    with suppress(BrainError):
        if fold(place := editor.locate(to.rstrip("/"))) != fold(source) and editor.is_folder(place):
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
    editor: Reorganiser,
    moves: dict[str, str],
    folders: Plan,
    reply: Json,
    *,
    folder: tuple[str, str] | None = None,
    revision: str = "",
) -> Json:
    places = [*folders.make, *folders.prune] if folder else []
    followers, rewrite = _followers(editor, moves, [*moves, *moves.values(), *places], folder)
    steps = []
    for old, new in moves.items():
        named = old == reply["from"]
        try:
            steps.append(_moved(editor, rewrite, old, new, revision if named else ""))
        except BrainError as error:
            if (
                (named and is_note(old))
                or isinstance(error, Unlinkable)
                or error.code not in (Code.INVALID_REQUEST, Code.TOO_LARGE)
            ):
                raise
            # Its text cannot be edited, which must not hold back the rest.
            steps.append(editor.carried(old, new))
            followers.skipped[new] = Obstacle.of(error)
    if not folder and is_note(reply["path"]):
        reply |= {"revision": revision_of(steps[0].after)}
    settings = editor.settings
    set_places = (settings.daily_folder, settings.daily_template, settings.templates_folder, settings.templater_folder)
    if any(is_within(fold(place.strip("/")), fold(reply["from"])) for place in (*set_places, *settings.excluded)):
        editor.warn("Obsidian's settings still name the old path, for daily notes, templates or excluded files.")
    return editor.commit(replace(folders, steps=steps), reply, followers=followers)


def _moved(editor: Reorganiser, rewrite: Rewrite, old: str, new: str, revision: str) -> Step:
    if not editor.shown([old]) or not (is_markdown(old) or kind_of(old) == "canvas"):
        return editor.carried(old, new)
    file = editor.existing(editor.locate(old), revision)
    if (text := retitled(editor, old, new, rewrite(old, file.text))) != file.text:
        editor.editable(old)  # raises for Markdown that is only read
    return replace(file.edited(text, to=new), keeps_date=True)


def _relinker(editor: Reorganiser, moves: dict[str, str], folder: tuple[str, str] | None) -> Relinker:
    with editor.vault(synced=True) as vault:
        files, titles = [entry.path for entry in vault.view.entries], new_targets(vault.view, moves)
    return Relinker(files, moves, editor.may_exist, dialect=editor.settings.dialect, folder=folder, titles=titles)


def _followers(
    editor: Reorganiser, moves: dict[str, str], ends: list[str], folder: tuple[str, str] | None
) -> tuple[Followers, Rewrite]:
    """The other files' edits, and how the files that move are rewritten."""
    relinker = _relinker(editor, moves, folder)
    paths, rewrite = with_headings(editor, {*editor.linking([*ends, *relinker.titles]), *moves}, relinker.rewrite)
    followers = editor.followers(paths - moves.keys(), rewrite)
    before, after = Resolver(moves), Resolver(moves.values())
    places = {fold(place) for place in (folder[:1] if folder else moves)}

    def names_it(base: str) -> bool:
        strayed = (before.resolve(link, "") and not after.resolve(link, "") for link in links_in_base(base))
        return any(strayed) or any(places.intersection(lineage(one)) for one in quoted_beside(base, "folder", "path"))

    followers.skipped |= {moves.get(path, path): Obstacle.BASE for path in editor.bases(names_it)}
    return followers, rewrite


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def delete_note(
    editor: Reorganiser,
    path: ExactPath,
    redirect_to: Annotated[str, LATER, Field(description="Path of the note that links lead to instead")] = "",
    base_revision: Revision = "",
    approval_id: ApprovalId = "",
    dry_run: DryRun = False,
) -> Json:
    """Delete a note. The first call gives an approval_id for the owner to approve; then repeat it with that id."""
    note = editor.note(path, base_revision)
    editor.check_no_symlink(path)
    step = Step(note.path, None, note.data, mode=note.mode)
    reply: Json = {"path": note.path, "revision": step.revision, "deleted": not dry_run}
    if not redirect_to:
        with editor.vault() as vault:
            broken = broken_by(vault, [step])
        return editor.commit(Plan([step]), reply, broken=broken)
    heir = _heir(editor, note.path, redirect_to)
    moves = {note.path: heir}
    followers, _ = _followers(editor, moves, [note.path], None)
    anchors = anchors_of(editor.parse(heir, decode(editor.read(heir))[0]))
    with editor.vault() as vault:
        links = vault.view.backlinks(entry) if (entry := vault.view.get(note.path)) else []
    broken = sorted({source.path for link, source in links if link.part and anchors.lacks(link.part)})
    return editor.commit(Plan([step]), reply | {"redirect_to": heir}, [heir], followers=followers, broken=broken)


def _heir(editor: Reorganiser, path: str, redirect_to: str) -> str:
    heir = editor.readable(redirect_to)
    if heir == path:
        raise BrainError(Code.INVALID_REQUEST, "`redirect_to` is the note to delete. Give the one that stays.")
    with editor.vault(fresh=[heir]) as vault:
        if not (entry := vault.view.get(heir)) or not entry.is_note:
            message = "No note has the exact path in `redirect_to`. Try a candidate."
            raise BrainError(Code.NOT_FOUND, message, candidates=resembling(vault.view, heir))
        vault.whole_text(entry)  # raises if it is too large, or cannot be read
    return heir
