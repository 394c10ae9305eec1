"""Read the vault as a notebook: contexts that hold trees of pages."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import NAMES_FILE, QueryText
from brain.toolkit.page_tree import PageTree
from brain.toolkit.reader import Reader
from brain.toolkit.registry import PAGES, tool
from brain.toolkit.results import results, searched
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part
from indexer.records import Entry

Context = Annotated[str, Field(description="Only this context")]


def _row(pages: PageTree, note: Entry) -> Json:
    return {"id": pages.id_of(note), "title": note.title, "breadcrumb": pages.breadcrumb(note)}


@tool(sets=PAGES, limit=(10, 50))
def search_pages(vault: Reader, query: QueryText, context: Context = "") -> Json:
    """Find pages by words and meaning, in titles, breadcrumbs and bodies. Each hit has its best passage."""
    search = searched(vault, query, Filters((PageTree.of(vault).context(context),) if context else ()))
    pages = PageTree.of(vault)
    ranking = (ranked for ranked in search.ranking() if ranked.entry.is_note)
    return results(vault, search, ranking, lambda note: _row(pages, note))


@tool(sets=PAGES, limit=(200, 500))
def list_contexts(vault: Reader) -> Json:
    """List the contexts, which are the top-level folders, with the number of pages in each."""
    vault.depends_on(Needs(Part.NAME))
    counts = Counter(note.path.partition("/")[0] for note in vault.view.notes)
    names = PageTree.of(vault).contexts
    return {"contexts": vault.page.take("contexts", names, lambda name: {"name": name, "pages": counts[name]}, str)}


@tool(sets=PAGES, limit=(100, 500))
def list_pages(vault: Reader, context: Context = "") -> Json:
    """List pages as a tree, each parent before its children."""
    pages = PageTree.of(vault)
    prefix = f"{pages.context(context)}/" if context else ""
    vault.depends_on(Needs(Part.NAME, Filters((prefix,)), properties=("id", "title", "order", "createdAt")))
    notes = [note for note in pages.in_order if note.path.startswith(prefix)]
    if not notes:
        vault.found_nothing()
    rows = vault.page.take("pages", notes, lambda note: _row(pages, note), lambda note: note.path)
    return {"pages": rows, "total": len(notes)}


@tool(sets=PAGES, cursor=True)
def get_page(vault: Reader, id: Annotated[str, NAMES_FILE, Field(description="A page's id or path")]) -> Json:
    """Read a page's whole Markdown. A long page comes in parts."""
    pages = PageTree.of(vault)
    try:
        note = pages.with_id(id) or vault.note(id)
    except BrainError as error:
        if error.code != Code.NOT_FOUND:
            raise
        message = "No page has that id. Use an id from list_pages or search_pages, or a candidate's path."
        raise BrainError(Code.NOT_FOUND, message, **error.details) from None
    document = vault.whole_text(note)
    about = vault.page.reserve(_row(pages, note) | {"path": note.path})
    start, end = vault.page.take_text("content", document.text, note.revision)
    vault.seen.read(note, document, (start, end))
    return about | {"content": document.text[start:end]}
