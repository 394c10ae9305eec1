"""Make a vault's pictures, scans and recordings searchable."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

from brain.base.errors import BrainError, Code
from brain.base.replies import calls
from brain.base.replies.operations import EnrichedVault, OperationReport
from brain.base.wording import count
from brain.cli.app import CARE, JsonOption, VaultOption, app, owner_session
from brain.cli.output import print_json, remark, safe

if TYPE_CHECKING:
    from brain.client.session import Session


@app.command(rich_help_panel=CARE)
def enrich(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH", help="Files or folders in the vault. Default: all.")
    ] = None,
    vault: VaultOption = None,
    again: Annotated[bool, typer.Option("--again", help="Also read the files that have been read before.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Delete the stored text and descriptions.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Read the text in pictures and scans, and transcribe recordings."""
    if forget and (again or not paths):
        raise typer.BadParameter("name the files or folders (. is all), and leave out --again.", param_hint="--forget")
    if forget:
        _forget(vault, paths or [], as_json=as_json)
        return
    with owner_session(vault) as session:
        result = _follow(session, session.ask(calls.ENRICH_VAULT, places=paths or [], again=again))
    if as_json:
        print_json(result)
    else:
        _show(result)
    if result["failed"]:
        raise typer.Exit(1)


def _forget(vault: str | None, paths: list[str], *, as_json: bool) -> None:
    with owner_session(vault) as session:
        done = session.ask(calls.FORGET_ENRICHMENTS, places=paths)
    if as_json:
        print_json(done)
    else:
        typer.echo(f"Forgot the stored text of {count(done['forgotten'], 'file')}.")


def _follow(session: "Session", operation: OperationReport) -> EnrichedVault:
    """Show an operation's progress until it ends, and return its result. Ctrl-C cancels it."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    operation_id = operation["operation_id"]
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Starting", total=None)
            while operation["state"] == "running":
                if now := operation.get("progress"):
                    within = f" ({now['done']} of {now['total']} {now['unit']})" if now.get("total", 0) > 1 else ""
                    doing = safe(now["path"][-50:]) + within
                    bar.update(task, description=doing, completed=now["files_done"], total=now["files"])
                operation = session.ask(calls.FOLLOW_OPERATION, operation_id=operation_id, wait=0.25)
    except KeyboardInterrupt:
        session.call("operation_cancel", {"operation_id": operation_id})
        remark("Stopped. What has been read is kept; run this again to go on.")
        raise typer.Exit(1) from None
    if operation["state"] == "cancelled":
        raise BrainError(Code.CONFLICT, "This was cancelled elsewhere. Run it again to go on.")
    if operation["state"] == "failed":
        raise BrainError.from_json(operation["error"])
    return cast(EnrichedVault, operation["result"])


def _show(result: EnrichedVault) -> None:
    counts = {
        "made searchable": result["enriched"],
        "unchanged": result["unchanged"],
        "without text": result["without_text"],
        "failed": result["failed"],
    }
    outcomes = ", ".join(f"{files:,} {outcome}" for outcome, files in counts.items() if files)
    typer.echo(f"{count(result['files'], 'file')}: {outcomes}." if outcomes else "There are no files to read.")
    for problem in result["problems"]:
        typer.echo(f"  {typer.style(safe(problem['path']), fg='yellow')}: {safe(problem['reason'])}")
    if result["without_text"]:
        typer.echo("An agent can describe the files without text, with enrich_file.")
