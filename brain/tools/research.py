"""`search` and `fetch`, in the shapes that ChatGPT's connectors require."""

from typing import Annotated
from urllib.parse import quote

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import NAMES_FILE, QueryText
from brain.toolkit.reader import Reader
from brain.toolkit.registry import RESEARCH, tool
from brain.toolkit.results import results, searched
from indexer.filters import Filters
from indexer.records import Entry


def _names(entry: Entry) -> Json:
    return {"id": entry.path, "url": f"vault://note/{quote(entry.path, errors='surrogatepass')}"}


@tool(sets=RESEARCH, limit=(10, 50))
def search(vault: Reader, query: QueryText) -> Json:
    """Find the user's notes by words and meaning. Each result has its best passage, and the id to fetch."""
    return results(vault, searched(vault, query, Filters()), extra=_names)


@tool(sets=RESEARCH, cursor=True)
def fetch(vault: Reader, id: Annotated[str, NAMES_FILE, Field(description="From a result of search")]) -> Json:
    """Read a note's whole text. A long one comes in parts."""
    entry = vault.find(id)
    document = vault.whole_text(entry)
    about = vault.page.reserve(_names(entry) | {"title": entry.title, "metadata": {"path": entry.path}})
    start, end = vault.page.take_text("text", document.text, entry.revision or str(entry.stamp.mtime_ns))
    vault.seen.read(entry, document, (start, end))
    return about | {"text": document.text[start:end]}
