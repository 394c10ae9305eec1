"""All that a vault says about one person, project or topic."""

import re
from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.names import link_target, resembling
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import shown_properties, task_key, task_row
from indexer.notes.names import is_note, name_of
from indexer.ranking.excerpts import line_around, opening
from indexer.records import Entry, StoredLink
from indexer.text.tokens import tokens
from indexer.text.words import is_unspaced, simplify, simplify_in_place
from indexer.view.view import View, by_path, newest_first

_MOST_NAMES, _SUMMARY_CHARS = 20, 400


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
    about: Json = {"note": None, "aliases": [], "properties": {}}
    if note:
        document, aliases = view.document(note), list(note.aliases[:_MOST_NAMES])
        about = {"note": note.path, "title": note.title, "summary": opening(document, size=_SUMMARY_CHARS)}
        about |= {"aliases": aliases, "properties": shown_properties(vault, document)}
        names, links = [name_of(note.path), note.title, *aliases], [link for link, _ in view.backlinks(note)]
        # A name that other notes have too, such as README, mentions none of them in particular.
        names = [name for name in names if len(view.labelled(name)) == 1] or [note.title]
    else:
        names, links = [name], view.links_named(name) if "/" not in name else []
    first_links = {link.source: link for link in sorted(links, key=lambda link: -link.start)}
    runs = {tuple(word for word, _ in tokens(simplify(name))) for name in names}
    sources = {number for run in runs for number in view.words.containing(run)}
    sources = (sources | first_links.keys()) - {note.id if note else -1}
    mentioning = newest_first(sorted((view[number] for number in sources), key=by_path))
    pattern, linking_lines = _pattern(names), {(link.source, link.line) for link in links}
    tasks = [
        task
        for task in view.tasks
        if not task.done
        and (
            (task.source, task.line) in linking_lines
            or (task.source in sources and pattern.search(simplify_in_place(task.text)))
            or (note and task.source == note.id)
        )
    ]
    if not note and not mentioning:
        vault.found_nothing()
        about["candidates"] = resembling(view, name)
    page = vault.page
    return page.reserve(about | {"total_mentions": len(mentioning)}) | {
        "mentions": page.take(
            "mentions", mentioning, lambda e: _mention(view, e, first_links.get(e.id), pattern), by_path, share=0.7
        ),
        "open_tasks": page.take("tasks", tasks, lambda task: task_row(view, task), lambda task: task_key(view, task)),
    }


def _note(vault: Reader, target: str) -> Entry | None:
    try:
        entry = vault.find(target)
    except BrainError as error:
        # A topic may only look like a path that is out of reach: .NET, or TCP/IP.
        if error.code == Code.NOT_FOUND or (error.code == Code.PERMISSION_DENIED and not is_note(link_target(target))):
            return None
        raise
    return entry if entry.is_note else None


def _pattern(names: list[str]) -> re.Pattern[str]:
    """Any of the names, as whole words, in simplified text."""
    forms = []
    for name in names:
        if words := re.findall(r"[^\W_]+(?:\+\+|#)?", simplify_in_place(name)):
            form = r"[\W_]{1,8}".join(map(re.escape, words))
            forms.append(form if is_unspaced(words[0]) else rf"(?<![^\W_]){form}(?![^\W_])")
    return re.compile("|".join(forms) or re.escape(names[0]))


def _mention(view: View, entry: Entry, link: StoredLink | None, pattern: re.Pattern[str]) -> Json:
    document = view.document(entry)
    if link:
        offset = link.start
    else:
        # Failing the prose, the name is in a property, or only in the file's own name.
        found = pattern.search(document.simple) or pattern.search(simplify_in_place(document.text))
        offset = found.start() if found else document.spans[0][0] if document.spans else 0
    shown = {"path": entry.path, "title": entry.title, "date": entry.date.isoformat(), "linked": bool(link)}
    return shown | {"line": document.lines((offset, offset))[0], "context": line_around(document, offset)}
