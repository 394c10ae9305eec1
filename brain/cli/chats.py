"""Bring conversations with assistants into the vault."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brain.base.errors import BrainError
from brain.base.replies import calls
from brain.base.replies.memory import Imported
from brain.base.wording import count
from brain.cli.app import CHANGES, JsonOption, VaultOption, app, owner_session
from brain.cli.output import print_json, remark, safe

if TYPE_CHECKING:
    from rich.progress import Progress

    from brain.chats.reading import Tally
    from brain.chats.spool import Spool
    from brain.client.session import Session

_LOOK_SECONDS = 0.5


@app.command("import", rich_help_panel=CHANGES)
def import_chats(
    exports: Annotated[list[Path], typer.Argument(metavar="FILE...", help="An export's zip, folder or JSON file.")],
    into: Annotated[str, typer.Option(metavar="FOLDER", help="Where new notes go, from the vault's root.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save ChatGPT's or Claude's export as a note for each conversation."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from brain.chats.spool import temporary_spool

    console = Console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with owner_session(vault) as session, bar:
        session.link.start()
        with temporary_spool(session.places.data_of(session.vault)) as spool:
            tallies = _read([export.expanduser() for export in exports], spool, bar)
            with _showing_saves(session, len(spool), bar):
                done = session.ask(calls.IMPORT_CHATS, spool=str(spool.folder), into=into, dry_run=dry_run)
    done["skipped"] += sum(tally.empty + tally.damaged + tally.unknown + len(tally.cut_short) for tally in tallies)
    if warnings := [*_warnings(tallies), *done.get("warnings", ())]:
        done["warnings"] = warnings
    if as_json:
        print_json(done)
    else:
        _show(done, into)


def _read(exports: list[Path], spool: "Spool", bar: "Progress") -> list["Tally"]:
    """Every export is checked before the first is read, so that a refusal comes at once."""
    from brain.chats.exports import files_of
    from brain.chats.reading import Tally, conversations_in

    tallies = []
    with ExitStack() as stack:
        files = {export: files_of(export, stack) for export in exports}
        task = bar.add_task("Reading", total=sum(file.size for each in files.values() for file in each))
        for export, own_files in files.items():
            tallies.append(Tally())
            for conversation in conversations_in(export, own_files, tallies[-1], lambda size: bar.advance(task, size)):
                spool.add(conversation)
    return tallies


@contextmanager
def _showing_saves(session: "Session", conversations: int, bar: "Progress") -> Iterator[None]:
    """The engine answers only at the end, so the bar goes by how many files its index has gained."""
    task = bar.add_task(f"Saving {count(conversations, 'conversation')}", total=None)
    ended = threading.Event()

    def follow() -> None:
        with suppress(BrainError):
            before = session.ask(calls.PROGRESS)["files"]
            while not ended.wait(_LOOK_SECONDS):
                if (gained := session.ask(calls.PROGRESS)["files"] - before) > 0:
                    bar.update(task, completed=gained, total=conversations)

    if not bar.disable:
        threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        remark("A save that has begun is finished all the same. `brain history` then has it.")
        raise
    finally:
        ended.set()


def _warnings(tallies: list["Tally"]) -> Iterator[str]:
    if empty := sum(tally.empty for tally in tallies):
        yield f"Skipped {empty:,} with no message."
    if damaged := sum(tally.damaged + tally.unknown for tally in tallies):
        yield f"Skipped {damaged:,} that cannot be read as a conversation."
    for name in (name for tally in tallies for name in tally.cut_short):
        yield f"{name} is damaged partway, so any later conversations in it are missing. Download the export again."


def _show(done: Imported, into: str) -> None:
    counts = f"{done['updated']:,} updated, {done['unchanged']:,} unchanged, {done['skipped']:,} skipped"
    start = "Would create" if done.get("dry_run") else "Created"
    typer.echo(f"{start} {count(done['created'], 'note')} in {safe(into)}; {counts}.")
    if done["change_id"]:
        typer.echo(f"`brain undo {done['change_id']}` takes it back.")
    for warning in done.get("warnings", ()):
        remark(warning)
