"""See what has been changed, and take it back."""

import os
from pathlib import Path
from typing import Annotated

import typer

from brain.base.replies import calls
from brain.base.replies.owner import ChangeInFull, PastChange
from brain.base.wording import count
from brain.cli.app import CHANGES, JsonOption, VaultOption, app, owner_session
from brain.cli.output import print_json, remark, safe

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@app.command(rich_help_panel=CHANGES)
def history(
    change_id: Annotated[str, typer.Argument(metavar="ID", help="Show this change, with its diffs.")] = "",
    path: Annotated[str, typer.Option(help="Only this note or folder.")] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1)] = 20,
    diff: Annotated[bool, typer.Option("--diff", help="Show every listed change's diffs.")] = False,
    forget_older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Drop older changes for good, to free space.")
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show who changed which notes, newest first."""
    if forget_older_than is not None:
        if change_id or path:
            raise typer.BadParameter("--forget-older-than covers the whole vault, and takes no ID or --path.")
        _forget(vault, forget_older_than, as_json=as_json)
        return
    with owner_session(vault) as session:
        listed = []
        if not change_id:
            listed = session.ask(calls.HISTORY, limit=limit, path=_in_vault(path, session.vault))["changes"]
        wanted = [change_id] if change_id else [change["id"] for change in listed if diff]
        in_full = [session.ask(calls.CHANGE, id=each) for each in wanted]
    if as_json:
        print_json(in_full[0] if change_id else {"changes": in_full or listed})
    elif in_full:
        for change in in_full:
            _show(change)
            for step in change["steps"]:
                typer.echo(f"  {safe(step)}")
            _show_diffs(change)
    elif listed:
        for summary in listed:
            _show(summary)
        typer.echo("\n`brain history ID` shows a change's diffs, and `brain undo ID` takes it back.", err=True)
    else:
        where = f" to {safe(path)}" if path else ""
        typer.echo(f"No changes{where} in the last 30 days.")


def _forget(vault: str | None, days: float, *, as_json: bool) -> None:
    with owner_session(vault) as session:
        done = session.ask(calls.FORGET_CHANGES, days=days)
    if as_json:
        print_json(done)
    else:
        typer.echo(f"Forgot {count(done['forgotten'], 'change')}.")


def _in_vault(path: str, vault: Path) -> str:
    """Return the path from the vault's root, if it lies in the vault. The file need not exist any more."""
    place = Path(os.path.normpath(vault / path))
    return "/".join(place.relative_to(vault).parts) if place.is_relative_to(vault) else path


@app.command(rich_help_panel=CHANGES)
def undo(
    change_id: Annotated[str, typer.Argument(metavar="ID", help="From `brain history`.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Restore every file of a change."""
    with owner_session(vault) as session:
        done = session.ask(calls.UNDO, id=change_id)
    if as_json:
        print_json(done)
    else:
        more = " and others" if len(done["restored"]) > 1 else ""
        typer.echo(f"Undid the change to {safe(done['path'])}{more}. `brain undo {done['change_id']}` makes it again.")
        for path in done.get("broken", ()):
            remark(f"A link in {path} no longer leads where it did.")
        for warning in done.get("warnings", ()):
            remark(warning)


def _why_not_undoable(change: PastChange) -> str:
    if change["undone"]:
        return "undone"
    return "interrupted" if change["interrupted"] else "changed since"


def _show(change: PastChange) -> None:
    when = change["at"][:16].replace("T", " ")
    what = f"{when}  {safe(change['caller'])}  {change['tool']}  {safe(change['description'])}"
    state = "" if change["can_undo"] else f"  ({_why_not_undoable(change)})"
    typer.echo(f"{typer.style(change['id'], bold=True)}  {what}{state}")


def _show_diffs(change: ChangeInFull) -> None:
    for file in change["files"]:
        for line in file["diff"].split("\n"):
            typer.secho("\t".join(map(safe, line.split("\t"))), fg=_COLOURS.get(line[:1]))
