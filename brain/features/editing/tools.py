"""Change one note, or take a change back."""

from collections import Counter
from datetime import date
from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Saved, Undone
from brain.edits.append import Position, appended
from brain.edits.links import Unlinkable
from brain.edits.outlines import as_block, with_app_properties
from brain.edits.properties import with_properties
from brain.edits.property_names import with_names
from brain.edits.replace import Replacement, replaced_matches
from brain.edits.retitle import Retitler
from brain.edits.sections import find_heading, with_body, with_title
from brain.edits.tasks import State
from brain.edits.text import check_size, is_blank, overwritten, replaced
from brain.features.editing import finishing, undo
from brain.features.editing.daily import daily_path_to_write, day_at, day_of, from_daily_template, from_template, one_of
from brain.features.feedback.remarks import with_feedback
from brain.features.reorganising import reorganiser
from brain.features.reorganising.linked_headings import with_headings
from brain.framework.arguments import LATER, PART, Daily, DryRun, ExactPath, Names, Object, Revision, Template
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import NoteFile
from brain.framework.receivers.followers import skipping
from brain.framework.registry import tool
from brain.history.plan import Plan, Step
from indexer.notes.decode import revision_of
from indexer.notes.frontmatter import read_frontmatter, texts
from indexer.notes.lines import Lines
from indexer.notes.parse import Heading, Note

_EmptyingApproval = Annotated[str, Field(description="To empty a note")]


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True, idempotent=True)
@with_feedback
def write_note(
    editor: Editor,
    path: ExactPath = "",
    content: str | None = None,
    daily: Daily = "",
    template: Template = "",
    create_only: Annotated[bool, Field(description="Fail if the note exists")] = False,
    base_revision: Revision = "",
    approval_id: _EmptyingApproval = "",
) -> Saved:
    """Create a note, or replace all of one that you have read, frontmatter included. To change a part, use edit_note
    or append_note."""
    path, day = _path_and_day(editor, path, daily)
    if content is None and not template:
        raise BrainError(Code.INVALID_REQUEST, "Give the note's `content`, or a `template`.")
    if base_revision.strip().lower().endswith(PART):
        fix = "Use edit_note, or read the whole note and give the revision of its last page."
        message = f"That revision is of a part of the note, so this could drop the rest. {fix}"
        raise BrainError(Code.INVALID_REQUEST, message, path=path)
    note = editor.files.find(path, base_revision)
    content = content or ""
    if note is None:
        start = from_template(editor, template, path, day) if template else ""
        text = _after_template(editor, path, start, content) if start else content
        return editor.save_new(path, text, from_template=bool(start))
    if create_only or template:
        raise BrainError(Code.CONFLICT, "The note exists. Choose another path, or use append_note.", path=path)
    text = overwritten(note.text, content.removeprefix("\ufeff"))
    if not _names_revision(base_revision) and text != note.text and not is_blank(note.text):
        editor.seen.check_note(path, note.data)
    try:
        step = note.edited(text)
    except BrainError:
        data = text.encode()
        check_size(len(data))
        step = Step(path, path, note.data, data)
        editor.warn(f"The note is now saved as UTF-8, since {note.encoding.codec} could not hold it.")
    editor.guard_emptying(step)
    editor.seen.wrote(step)
    if 2 * len(text) < len(note.text):
        editor.warn(f"The note shrank from {len(note.text):,} to {len(text):,} characters. undo_change restores it.")
    if read_frontmatter(note.text).properties and not read_frontmatter(text).body_start:
        editor.warn("The note had properties, and the new content has none. undo_change restores them.")
    return editor.save(step, broken=editor.broken_by([step]), created=False)


def _names_revision(base_revision: str) -> bool:
    return bool(base_revision.strip().lower().removesuffix(PART))


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE)
@with_feedback
def append_note(
    editor: Editor,
    content: str,
    path: ExactPath = "",
    daily: Daily = "",
    heading: Annotated[str, Field(description="An existing heading; Parent#Child or ## Child if it repeats")] = "",
    position: Annotated[Position, LATER] = "end",
    template: Template = "",
    base_revision: Revision = "",
) -> Saved:
    """Add to a note or one section: an item joins its list, other text stands apart. A missing note is created."""
    path, day = _path_and_day(editor, path, daily)
    content = as_block(content) if editor.settings.dialect.is_outline else content
    if note := editor.files.find(path, base_revision):
        text = appended(editor.parse(path, note.text), content, heading, position)
        return editor.save(note.edited(text), created=False)
    start = from_template(editor, template, path, day) if template else ""
    if day and not template:
        try:
            start = from_daily_template(editor, path, day)
        except BrainError:
            # A path that only happens to be a daily note's must not be refused for its template.
            if daily:
                raise
    new = editor.parse(path, start)
    title = " ".join(heading.split())
    if title and not new.headings:
        new = editor.parse(path, appended(new, title if title.startswith("#") else f"## {title}"))
        heading = ""
        position = "end"
    return editor.save_new(path, appended(new, content, heading, position), from_template=bool(start))


def _path_and_day(editor: Editor, path: str, daily: str) -> tuple[str, date | None]:
    """Return the note's path, and its day if it is a daily note."""
    one_of(path, daily)
    if not daily:
        located = editor.files.note_path(path)
        return located, day_at(editor, located)
    day = day_of(daily, editor.now)
    return editor.files.note_path(daily_path_to_write(editor, day)), day


def _after_template(editor: Editor, path: str, start: str, content: str) -> str:
    """Put the content after a template's text, and its properties among the template's."""
    front = read_frontmatter(content)
    if front.problem:
        raise BrainError(Code.INVALID_REQUEST, f"{front.problem} Correct the frontmatter in `content`.")
    text = with_properties(start, front.properties) if front.properties else start
    body = content[front.body_start :]
    return appended(editor.parse(path, text), body) if body.strip() else text


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
@with_feedback
def edit_note(
    editor: Editor,
    path: ExactPath,
    old_text: Annotated[str, Field(description="Exactly as in the note; once, unless line or replace_all")] = "",
    new_text: str | None = None,
    replace_all: bool = False,
    line: Annotated[int | None, LATER, Field(ge=1, description="Picks one of several matches")] = None,
    heading: Annotated[str, LATER, Field(description="Only this section; with no old_text, replaces its body")] = "",
    new_heading: Annotated[str, LATER, Field(description="Renames heading, and rewrites links to it")] = "",
    regex: Annotated[bool, LATER, Field(description="old_text is a pattern; \\1 in new_text")] = False,
    prose_only: Annotated[bool, LATER, Field(description="Spare links, tags, code, property names")] = False,
    task: Annotated[State | None, LATER, Field(description="For the task at line; handles recurrence")] = None,
    base_revision: Revision = "",
    approval_id: _EmptyingApproval = "",
    dry_run: DryRun = False,
) -> Saved:
    """Replace text or a section's body, rename a heading, or tick a task."""
    note = editor.files.note(path, base_revision)
    if task:
        if new_text is not None or heading or new_heading or regex or replace_all:
            raise BrainError(Code.INVALID_REQUEST, "`task` takes only `line`, and old_text to be sure of the task.")
        return finishing.set_task(editor, note, task, line, old_text)
    if (regex or prose_only) and not old_text:
        raise BrainError(Code.INVALID_REQUEST, "`regex` and `prose_only` are about old_text. Give that too.")
    if new_heading and not heading.strip():
        raise BrainError(Code.INVALID_REQUEST, "`new_heading` renames `heading`. Give that too.")
    if new_text is None and (old_text or not new_heading):
        raise BrainError(Code.INVALID_REQUEST, 'Give `new_text`; "" removes the old text.')
    parsed = editor.parse(note.path, note.text) if heading.strip() else None
    found, span = find_heading(parsed, heading, line) if parsed else (None, None)
    spared = 0
    if new_text is None:
        text = note.text
        count = 0
    elif parsed and found and not old_text:
        text = _replace_body(editor, note, parsed, found, new_text, base_revision)
        count = 1
    else:
        # A line that picked a section by its heading does not pick the match as well.
        line = None if found and line == Lines(note.text).at(found.start) else line
        if regex or prose_only:
            wanted = Replacement(old_text, new_text, regex, prose_only, replace_all)
            text, count, spared = replaced_matches(note.path, note.text, editor.settings.dialect, wanted, span, line)
        else:
            text, count = replaced(note.path, note.text, old_text, new_text, every=replace_all, within=span, line=line)
    step = note.edited(text)
    editor.guard_emptying(step)
    finishing.warn_of_ended_series(editor, note, text)
    if found and new_heading:
        return _rename_heading(editor, note, step, text, found, new_heading, count)
    if prose_only:
        return finishing.save_prose(editor, note, text, count, spared)
    return editor.save(step, broken=editor.broken_by([step]), replacements=count)


def _replace_body(editor: Editor, note: NoteFile, parsed: Note, heading: Heading, body: str, base_revision: str) -> str:
    """Return the note's text with that body under the heading."""
    text = with_body(parsed, heading, body)
    if not _names_revision(base_revision) and text != note.text:
        editor.seen.check_section(parsed, note.data, heading)
    after = editor.parse(note.path, text)
    editor.seen.wrote_section(after, heading.start)
    if _titles(parsed) - _titles(after):
        editor.warn("The section had subsections, which were replaced too. undo_change restores them.")
    return text


def _titles(note: Note) -> Counter[str]:
    return Counter(heading.text for heading in note.headings)


def _rename_heading(
    editor: Editor, note: NoteFile, edit: Step, text: str, heading: Heading, title: str, replacements: int
) -> Saved:
    """Rename a heading in `text`, which is the note after `edit`. That may have changed the section's body."""
    before = editor.parse(note.path, text)
    if heading not in before.headings:
        raise BrainError(Code.INVALID_REQUEST, "old_text changes the heading too. Use that or new_heading, not both.")
    after = editor.parse(note.path, with_title(before, heading, title))
    if len(after.headings) != len(before.headings):
        raise BrainError(Code.INVALID_REQUEST, "`new_heading` would not be read as a heading there. Use plain words.")
    if editor.is_one_of_many:
        return editor.save(note.edited(after.text), replacements=replacements)
    with editor.vault(synced=True) as vault:
        retitler = Retitler(before, after, vault.view.graph.files.resolver, editor.settings.dialect)
    paths, rewrite = with_headings(editor, reorganiser.linking(editor, [note.path]) - {note.path}, retitler.rewrite)
    step = note.edited(rewrite(note.path, after.text))
    followers = reorganiser.followers(editor, paths - {note.path}, skipping(rewrite, Unlinkable))
    reply: Saved = {"path": note.path, "revision": revision_of(step.after), "replacements": replacements}
    return editor.commit(Plan([step]), reply, followers=followers, broken=editor.broken_by([edit]))


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True, idempotent=True)
@with_feedback
def update_properties(
    editor: Editor,
    path: ExactPath,
    set: Annotated[Object, Field(description="Names with their new values; a list replaces the old list")] = {},  # noqa: B006
    unset: Annotated[Names, Field(description="Names to remove")] = (),
    rename: Annotated[Object, LATER, Field(description="Old names with their new ones")] = {},  # noqa: B006
    base_revision: Revision = "",
) -> Saved:
    """Set, remove or rename frontmatter properties. Other properties, comments and quoting stay as they are."""
    if not (set or unset or rename):
        raise BrainError(Code.INVALID_REQUEST, 'Give `set`, such as {"status": "done"}, `unset` or `rename`.')
    if not all(isinstance(name, str) for name in rename.values()):
        raise BrainError(Code.INVALID_REQUEST, 'Write `rename` like {"state": "status"}. `unset` removes a property.')
    note = editor.files.note(path, base_revision)
    dialect = editor.settings.dialect
    tags = set.get("tags")
    if isinstance(tags, list) and not dialect.tags_hold_spaces and any(" " in tag for tag in texts(tags)):
        editor.warn("Obsidian takes a tag with a space in it for invalid. Join its words with -, as in to-visit.")
    text = with_names(editor.parse(note.path, note.text), rename) if rename else note.text
    if rename and text == note.text and not editor.is_one_of_many:
        editor.warn("The note has no property of an old name in `rename`.")
    if set or unset:
        text = with_app_properties(editor.parse(note.path, text), set, unset, dialect)
    step = note.edited(text)
    return editor.save(step, broken=editor.broken_by([step]))


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def undo_change(editor: Editor, change_id: str, dry_run: DryRun = False) -> Undone:
    """Restore every file of an earlier change, unless one has changed since. The undo has a change_id of its own."""
    return undo.take_back(editor, change_id)
