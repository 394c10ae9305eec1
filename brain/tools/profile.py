"""All that a vault says about one person, project or topic."""

from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.names import link_target, resembling
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import shown_properties, task_key
from brain.toolkit.rows import dated_row, task_row
from indexer.notes.names import is_note
from indexer.queries.gaps import Needs, Part
from indexer.ranking.excerpts import line_around, opening
from indexer.ranking.mentions import Mentions, namesakes
from indexer.records import Entry
from indexer.view.view import by_path

_MOST_ALIASES, _MOST_CANDIDATES, _SUMMARY_CHARS = 20, 8, 400


@tool(limit=(20, 100))
def get_profile(
    vault: Reader, target: Annotated[str, Field(description="A name, alias, path or [[link]]", max_length=1000)]
) -> Json:
    """All about a person, project or topic: its note if there is one, the notes that link to it or name it (newest
    first), and its open tasks."""
    view, name = vault.view, link_target(target)
    if not name:
        raise BrainError(Code.INVALID_REQUEST, "`target` is empty. Give the name of a person, a project or a topic.")
    note = _note(vault, target)
    vault.depends_on(Needs(Part.TEXT | Part.LINKS | Part.TASKS, attachments=True, set_aside=False))
    about: Json = {"note": None, "aliases": [], "properties": {}}
    if note:
        document = view.document(note)
        vault.depends_on_file(note, Part.PROPERTIES)
        about = {"note": note.path, "title": note.title, "summary": opening(document, size=_SUMMARY_CHARS)}
        about |= {"aliases": list(note.aliases[:_MOST_ALIASES]), "properties": shown_properties(vault, document)}
    mentions = Mentions(view, name, note)
    if not note:
        candidates = [*(entry.path for entry in namesakes(view, name)), *resembling(view, name)]
        about["candidates"] = list(dict.fromkeys(candidates))[:_MOST_CANDIDATES]
        if not mentions.notes:
            vault.found_nothing()

    def mention(entry: Entry) -> Json:
        document, offset = view.document(entry), mentions.place(entry)
        place = {"line": document.lines((offset, offset))[0], "context": line_around(document, offset)}
        return dated_row(entry) | {"linked": mentions.is_linked(entry)} | place

    page, tasks = vault.page, mentions.open_tasks()
    return page.reserve(about | {"total_mentions": len(mentions.notes)}) | {
        "mentions": page.take("mentions", mentions.notes, mention, by_path, share=0.7),
        "open_tasks": page.take("tasks", tasks, lambda task: task_row(view, task), lambda task: task_key(view, task)),
    }


def _note(vault: Reader, target: str) -> Entry | None:
    try:
        entry = vault.find(target)
    except BrainError as error:
        # A topic may only look like a path that is out of reach: .NET, or TCP/IP.
        is_topic = error.code == Code.PERMISSION_DENIED and not is_note(link_target(target))
        if is_topic or error.code in (Code.NOT_FOUND, Code.IO_ERROR):
            return None
        raise
    return entry if entry.is_note else None
