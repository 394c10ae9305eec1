"""Print a note, the tasks, or the evidence for a question, for a person or for a pipe."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from brain.base.errors import BrainError, Json
from brain.base.replies import calls
from brain.base.replies.common import Task
from brain.cli.app import USE, JsonOption, VaultOption, app, owner_session
from brain.cli.filters import with_filters
from brain.cli.output import complain, end_without_match, print_exactly, print_json, print_places, remark
from brain.cli.search import every_page, remark_on
from brain.client.session import Session

_LINES = re.compile(r"(\d+)?([:-])?(\d+)?")


@app.command(rich_help_panel=USE)
def read(
    notes: Annotated[list[str], typer.Argument(metavar="NOTE", help="A path, a name or an alias.")],
    vault: VaultOption = None,
    heading: Annotated[str | None, typer.Option(metavar="TEXT", help="Only this section.")] = None,
    lines: Annotated[str | None, typer.Option(metavar="FROM:TO", help="Only these lines: 12, 12:20 or 12:.")] = None,
) -> None:
    """Print notes as they are written."""
    part = {"heading": heading, **_line_range(lines)}
    has_failed = False
    with owner_session(vault) as session:
        session.ask(calls.SYNCED)
        for note in notes:
            try:
                print_exactly(_text(session, {"path": _from_here(note, session.vault), **part}))
            except BrainError as error:
                complain(error, as_json=False)
                has_failed = True
    if has_failed:
        raise typer.Exit(1)


def _line_range(lines: str | None) -> Json:
    if lines is None:
        return {}
    found = _LINES.fullmatch(lines.strip())
    if not found or not (found[1] or found[3]):
        raise typer.BadParameter("Write --lines like 12, 12:20 or 12:.")
    return {"line_start": found[1], "line_end": found[3] if found[2] else found[1]}


def _from_here(note: str, vault: Path) -> str:
    """A shell completes paths from the working folder. Those that brain prints, from the vault's root, come first."""
    if not os.path.isabs(note) and not note.startswith(("./", "../")) and os.path.isfile(vault / note):
        return note
    place = Path(os.path.realpath(note))
    return place.relative_to(vault).as_posix() if os.path.isfile(place) and place.is_relative_to(vault) else note


def _text(session: Session, arguments: Json) -> str:
    pages = []
    cursor = None
    while True:
        envelope = session.call(calls.READ_NOTE, arguments | {"cursor": cursor})
        pages.append(calls.READ_NOTE.data(envelope)["content"])
        if not (cursor := envelope.get("page", {}).get("next_cursor")):
            remark_on(envelope)
            return "".join(pages)


@app.command(rich_help_panel=USE)
@with_filters
def tasks(
    vault: VaultOption = None,
    done: Annotated[bool, typer.Option("--done", help="Those that are done, in place of the open ones.")] = False,
    every: Annotated[bool, typer.Option("--all", help="Both.")] = False,
    due_before: Annotated[str | None, typer.Option(metavar="DATE", help="A day, today, or 7d ahead.")] = None,
    scheduled_before: Annotated[str | None, typer.Option(metavar="DATE", help="The same, by that date.")] = None,
    done_since: Annotated[str | None, typer.Option(metavar="DATE", help="Done from this day on, or in 7d.")] = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, help="How many; all by default.")] = None,
    *,
    filters: Json,
    as_json: JsonOption = False,
) -> None:
    """List the open tasks, each as path:line:text."""
    if done and every:
        raise typer.BadParameter("Give either --done or --all, but not both.")
    state = "done" if done or done_since else "open"
    arguments = filters | {"due_before": due_before, "scheduled_before": scheduled_before, "done_since": done_since}
    arguments["filter"] = "all" if every else state
    with owner_session(vault) as session:
        session.ask(calls.SYNCED)
        envelope = every_page(session, calls.GET_TASKS, arguments, "tasks", limit, 500)
    rows = calls.GET_TASKS.data(envelope)["tasks"]
    if as_json:
        print_json(envelope)
    else:
        print_places((task["path"], task["line"], _task_text(task)) for task in rows)
        remark_on(envelope)
        if envelope["page"]["has_more"]:
            remark("There are more tasks; leave out --limit to see all.")
    if not rows:
        end_without_match("No task matches.")


def _task_text(task: Task) -> str:
    """A date that stands on a line below the task, or in another form, is added."""
    days = {"due": task["due"], "scheduled": task.get("scheduled")}
    added = "".join(f" ({name} {day})" for name, day in days.items() if day and day not in task["text"])
    return f"[{task['status']}] {task['text']}{added}"


@app.command(rich_help_panel=USE)
@with_filters
def ask(
    question: Annotated[list[str], typer.Argument(help="In plain words.")],
    vault: VaultOption = None,
    budget_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most to print.")] = None,
    *,
    filters: Json,
    as_json: JsonOption = False,
) -> None:
    """Print the passages that best answer a question, with their citations."""
    arguments = filters | {"query": " ".join(question), "budget_tokens": budget_tokens}
    with owner_session(vault) as session:
        session.ask(calls.SYNCED)
        session.ask(calls.READY)
        envelope = session.call(calls.CONTEXT_FOR_QUERY, arguments)
    context = calls.CONTEXT_FOR_QUERY.data(envelope)
    if as_json:
        print_json(envelope)
    else:
        if context["sources"]:
            print_exactly(context["text"].rstrip("\n") + "\n")
        remark_on(envelope)
        if context.get("weak"):
            remark("No passage fits the question well.")
    if not context["sources"]:
        end_without_match("No note matches.")
