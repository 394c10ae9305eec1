"""The commands that look after a vault's index and its engine."""

import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.moved_vaults import remembered_vaults
from brain.access.which_vault import find_vault
from brain.base.places import Places
from brain.base.replies import calls, owner
from brain.base.replies.common import Problem
from brain.base.storage import Malformed
from brain.base.wording import count
from brain.cli.app import CARE, JsonOption, VaultOption, app, chosen_vault, owner_session
from brain.cli.output import print_json, remark, safe

if TYPE_CHECKING:
    from brain.client.session import Session

_SHOWN_PROBLEMS = 10


def reindex_with_progress(session: "Session", *, full: bool = False, first_stage: bool = False) -> owner.Reindexed:
    """Reindex, with a progress bar on a terminal. The engine does the work, so Ctrl-C only stops the waiting."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    done: Future[owner.Reindexed] = Future()

    def work() -> None:
        try:
            done.set_result(session.ask(calls.REINDEX, full=full, first_stage=first_stage))
        except Exception as error:
            done.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    rate = TextColumn("{task.fields[rate]}")
    try:
        worker.start()
        if console.is_terminal:
            with Progress(*columns, rate, TimeRemainingColumn(), console=console, transient=True) as bar:
                stage = "Starting"
                task = bar.add_task(stage, total=None, rate="")
                while worker.is_alive():
                    now, finished, total = _stage(session.ask(calls.PROGRESS))
                    if now != stage:
                        bar.remove_task(task)
                        stage = now
                        task = bar.add_task(stage, total=total, completed=finished, rate="")
                    speed = bar.tasks[0].speed
                    bar.update(task, total=total, completed=finished, rate=f"{speed:,.0f}/s" if speed else "")
                    worker.join(0.25)
        return done.result()
    except KeyboardInterrupt:
        remark("Nothing is lost: indexing goes on in the background. `brain status` shows it, `brain stop` ends it.")
        raise typer.Exit(1) from None


def _stage(state: owner.Progress) -> tuple[str, int, int | None]:
    """Return what the engine is doing, how much of that is done, and the total if it is known."""
    if state["files_pending"] or not state["synced"]:
        total = state["files"] + state["files_pending"]
        return "Reading files", state["files"], total or None
    if state["activity"]:
        return safe(state["activity"][0].upper() + state["activity"][1:]), 0, None
    if state["stage"] == "openings":
        return "Embedding each note's opening", state["openings"] - state["openings_pending"], state["openings"]
    return "Embedding passages", state["chunks"] - state["chunks_pending"], state["chunks"]


def _behind(state: owner.Progress) -> str:
    """Say how much the index has still to do."""
    passages = count(state["chunks_pending"], "passage")
    if state["stage"] == "openings":
        return f"{count(state['openings_pending'], 'opening')} to embed, then {passages}"
    if state["stage"] == "passages" and not state["openings_pending"] and state["chunks_pending"]:
        return f"every note can be found by meaning; {passages} to embed"
    return "up to date" if state["stage"] == "done" else f"{count(state['pending'], 'file')} to go"


def show_problems(problems: list[Problem]) -> None:
    for problem in problems[:_SHOWN_PROBLEMS]:
        typer.echo(f"  {typer.style(safe(problem['path']), fg='yellow')}: {safe(problem['reason'])}")
    if len(problems) > _SHOWN_PROBLEMS:
        typer.echo(f"  and {len(problems) - _SHOWN_PROBLEMS:,} more: see `brain status --json`.")


@app.command(rich_help_panel=CARE)
def reindex(
    vault: VaultOption = None,
    full: Annotated[bool, typer.Option("--full", help="Start afresh, and embed everything again.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Wait until words and vectors match the disk."""
    with owner_session(vault) as session:
        report = reindex_with_progress(session, full=full)
    if as_json:
        print_json(report)
        return
    changes = f"{report['added']:,} added, {report['changed']:,} changed, {report['removed']:,} removed"
    typer.echo(f"{count(report['notes'], 'note')}: {changes}; {count(report['chunks_embedded'], 'passage')} embedded.")
    if report["vectors_pulled"] or report["vectors_pushed"]:
        typer.echo(f"Shared vectors: {report['vectors_pulled']:,} pulled, {report['vectors_pushed']:,} pushed.")
    if report["sharing_error"]:
        remark(f"The place for shared vectors failed, and is tried again later. {report['sharing_error']}")
    show_problems(report["problems"])


@app.command(rich_help_panel=CARE)
def status(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Show the state of the index and the model."""
    with owner_session(vault) as session:
        session.ask(calls.READY, seconds=6)
        state = session.ask(calls.STATUS)
    if as_json:
        print_json(state)
        return
    files = f"{count(state['notes'], 'note')}, {count(state['attachments'], 'attachment')}"
    running = state["model_error"] or state["activity"] or state["runtime"] or "words only"
    sent = f"is sent to {state['destination']}" if state["destination"] else "stays on this machine"
    if state["withheld"]:
        sent += f", except {count(state['withheld'], 'file')} that agents may not read"
    if state["fallback_reason"]:
        running += f"; {state['fallback_reason']}"
    rows = {
        "Vault": state["vault"],
        "Index": f"{files}, {count(state['chunks'], 'passage')}; {state['index_error'] or _behind(state)}",
        "Model": f"{state['model']} ({running})",
        "Reranker": f"{state['reranker']} ({state['reranker_state']})",
        "Text": sent,
        "Engine": f"process {state['pid']}, {state['watcher']}",
    }
    for table in state["not_served_by"]:
        rows["Text"] += f". This vault is not one of those that [{table}] serves"
    if state["shared_at"]:
        rows["Vectors"] = f"are shared at {state['shared_at']}. {state['sharing_error']}".strip(" .")
    for name, value in rows.items():
        typer.echo(f"{typer.style(name.ljust(10), bold=True)}{safe(value)}")
    for notice in state["notices"]:
        typer.secho(f"! {safe(notice)}", fg="yellow")
    if state["problems"]:
        typer.secho("Problems", bold=True)
    show_problems(state["problems"])


@app.command(rich_help_panel=CARE)
def stop(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Stop the vault's engine. The next call starts it again."""
    from brain.client.link import Link

    places = Places.find()
    try:
        roots = [chosen_vault(vault, check=False)]
        if not places.data_of(roots[0]).exists():
            find_vault(places, vault)  # A mistyped path is an error.
    except Malformed:
        if vault:
            raise
        remark("The access file is damaged, so the default vault is not known. Every vault's engine is stopped.")
        roots = remembered_vaults(places)
    stopped = False
    for root in roots:
        stopped |= Link(root, places).stop()
    if as_json:
        print_json({"stopped": stopped})
    else:
        typer.echo("The engine has stopped." if stopped else "No engine was running.")
