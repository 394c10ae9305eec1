"""The tools that read the vault as trees of pages, and add a page or a context."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, count
from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code
from brain.base.replies.changes import CreatedContext, CreatedPage
from brain.base.replies.pages import Contexts, ContextSize, PageHit, PageName, Pages, PageText
from brain.base.replies.search import Hit, Results
from brain.edits.append import appended
from brain.edits.names import check_name, safe_name
from brain.edits.new_links import new_link, plain_link
from brain.edits.properties import with_properties
from brain.features.feedback.remarks import with_feedback
from brain.features.pages.page_tree import PageTree
from brain.features.search.results import extended_results, run_search
from brain.framework.arguments import NAMES_FILE, DryRun, QueryText
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import NoteFile
from brain.framework.receivers.names import resembling
from brain.framework.receivers.reader import Reader
from brain.framework.registry import BOTH, PAGES, tool
from brain.framework.rows import Rows
from brain.history.plan import Plan, Step
from indexer.filters import Filters
from indexer.notes.decode import revision_of
from indexer.notes.names import NOTE_SUFFIX, folder_of, name_of, without_suffix
from indexer.queries.gaps import Needs, Part
from indexer.records import Entry

Context = Annotated[str, Field(description="Only this context")]
TITLE_CHARS = 1000


def _row(vault: Reader, note: Entry) -> PageName:
    """The note may be from an earlier view."""
    pages = PageTree.of(vault)
    present = vault.view.get(note.path)
    return {
        "id": pages.id_of(present) if present else note.path,
        "title": note.title,
        "breadcrumb": pages.breadcrumb(note),
    }


@tool(sets=PAGES, limit=(10, 50), finds=("results",), joining="rows")
def search_pages(vault: Reader, query: QueryText, context: Context = "") -> Results[PageHit]:
    """Find pages by words and meaning, in titles, breadcrumbs and bodies. Each hit has its best passage."""
    search = run_search(vault, query, Filters((PageTree.of(vault).context(context),) if context else ()))
    ranking = (ranked for ranked in search.ranking() if ranked.entry.is_note)

    def page_hit(hit: Hit, note: Entry) -> PageHit:
        return {**hit, **_row(vault, note)}

    return extended_results(vault, search, ranking, page_hit)


@tool(sets=PAGES, limit=(200, 500), joining="rows")
def list_contexts(vault: Reader) -> Contexts:
    """List the contexts, which are the top-level folders, with the number of pages in each."""
    vault.depends_on(Needs(Part.NAME))
    counts = Counter(note.path.partition("/")[0] for note in vault.view.notes)

    def row(name: str) -> ContextSize:
        return {"name": name, "pages": counts[name]}

    return {"contexts": Rows(PageTree.of(vault).contexts, row, identity=str)}


@tool(sets=PAGES, limit=(100, 500), finds=("pages",), joining="rows")
def list_pages(vault: Reader, context: Context = "") -> Pages:
    """List pages as a tree, each parent before its children."""
    pages = PageTree.of(vault)
    prefix = f"{pages.context(context)}/" if context else ""
    vault.depends_on(Needs(Part.NAME, Filters((prefix,)), properties=("id", "title", "order", "createdAt")))
    notes = [note for note in pages.in_order if note.path.startswith(prefix)]
    return {"pages": Rows(notes, partial(_row, vault), identity=lambda note: note.path), "total": len(notes)}


@tool(sets=PAGES, cursor=True)
def get_page(vault: Reader, id: Annotated[str, NAMES_FILE, Field(description="A page's id or path")]) -> PageText:
    """Read a page's whole Markdown. A long page comes in parts."""
    pages = PageTree.of(vault)
    try:
        note = pages.with_id(id) or vault.note(id)
    except BrainError as error:
        if error.code != Code.NOT_FOUND:
            raise
        message = "No page has that id. Use an id from list_pages or search_pages, or a candidate's path."
        raise BrainError(Code.NOT_FOUND, message, **error.details) from None
    with vault.copying():
        document = vault.whole_text(note)
        reply: PageText = {**_row(vault, note), "path": note.path, "content": ""}
    start, end = vault.page.text_span(document.text, note.revision, beside=reply)
    vault.seen.read(note, document, (start, end))
    reply["content"] = document.text[start:end]
    return reply


@tool(pack=Pack.OPERATIONS, mode=Mode.ADD, sets=BOTH)
@with_feedback
def create_page(
    editor: Editor,
    title: Annotated[str, Field(max_length=TITLE_CHARS)],
    text: Annotated[str, Field(description="Markdown body")] = "",
    parent_id: Annotated[str, Field(description="The parent page's id or path")] = "",
    context: Annotated[str, Field(description="Top-level folder, for a page with no parent")] = "",
    dry_run: DryRun = False,
) -> CreatedPage:
    """Create a page under a parent page, which gains a link to it at its end, or at the top of a context."""
    if not (title := " ".join(title.split())):
        raise BrainError(Code.INVALID_REQUEST, "A page needs a title. Give one.")
    folder, parent = _place(editor, parent_id, context)
    if level := editor.settings.dialect.page_level:
        editor.warn(
            f"The vault's app nests pages by name, not by folder. For that, write_note a file like a{level}b.md."
        )
    stem = f"{folder}/{safe_name(title)}"
    stems = chain([stem], (f"{stem} {number}" for number in count(2)))
    candidates = (editor.files.note_path(each + NOTE_SUFFIX) for each in stems)
    path = next(path for path in candidates if not editor.files.twins(path))
    steps = [editor.files.created(path, _page_text(title, text))]
    editor.check_name_is_new(path)
    editor.seen.wrote(steps[0])
    if parent:
        steps.append(_linked(editor, parent, path))
    reply: CreatedPage = {"id": path, "path": path, "revision": revision_of(steps[0].after)}
    return editor.commit(Plan(steps), reply)


@tool(pack=Pack.OPERATIONS, mode=Mode.ADD, sets=BOTH)
def create_context(editor: Editor, name: str) -> CreatedContext:
    """Create a context: a top-level folder."""
    if editor.rights.contexts is not None:
        message = "You are limited to some contexts, and cannot create others. Use one of them, or ask the owner."
        raise BrainError(Code.PERMISSION_DENIED, message)
    name = name.strip().rstrip("/")
    if "/" in name or name.startswith("."):
        raise BrainError(Code.INVALID_REQUEST, "A context's name has no slash and no leading dot. Choose another.")
    check_name(name)
    editor.files.locate(f"{name}/page{NOTE_SUFFIX}")
    editor.files.check_vacant(name)
    reply: CreatedContext = {"name": name, "path": name}
    return editor.commit(Plan([], make=[name]), reply)


def _place(editor: Editor, parent_id: str, context: str) -> tuple[str, NoteFile | None]:
    """Return the new page's folder, and its parent."""
    with editor.vault() as vault:
        pages = PageTree.of(vault)
        if not parent_id and not context:
            raise BrainError(Code.INVALID_REQUEST, "Give a parent_id, or a context.", candidates=pages.contexts)
        context = context and pages.context(context)
        if not parent_id:
            return context, None
        known = pages.with_id(parent_id)
        if not known and not parent_id.lower().endswith(NOTE_SUFFIX):
            message = "No page has that id. Use an id from list_pages or search_pages, or a candidate's path."
            raise BrainError(Code.NOT_FOUND, message, candidates=resembling(vault.view, parent_id))
    parent = editor.files.note(known.path if known else parent_id)
    if not folder_of(parent.path):
        raise BrainError(Code.INVALID_REQUEST, "A note at the root cannot be a parent. Give a context instead.")
    if context not in ("", parent.path.partition("/")[0]):
        raise BrainError(Code.INVALID_REQUEST, "The parent is in another context. Give only one of the two.")
    return without_suffix(parent.path), parent


def _page_text(title: str, text: str) -> str:
    own = {"title": title, "createdAt": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")}
    text = text if not text or text.endswith(("\n", "\r")) else f"{text}\n"
    try:
        # An id of its own could take another page's away.
        return with_properties(text, own, ["id"])
    except BrainError:
        return with_properties("", own) + text


def _linked(editor: Editor, parent: NoteFile, child: str) -> Step:
    """Append a link to the child to its parent, in the vault's style of link."""
    settings = editor.settings
    note = editor.parse(parent.path, parent.text)
    name = name_of(child)
    with editor.vault() as vault:
        is_unique = not vault.view.graph.named(child)
    link, target = new_link(settings, parent.path, child, name, is_unique=is_unique)
    if [found.target for found in editor.parse(parent.path, link).links] == [target]:
        with suppress(BrainError):
            return parent.edited(appended(note, link))
    label = name.encode("ascii", "xmlcharrefreplace").decode()
    return parent.edited(appended(note, plain_link(parent.path, child, label)))
