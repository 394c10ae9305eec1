"""Move files and rename tags, as one change that `brain undo` takes back."""

from typing import Annotated

import typer

from brain.base.replies import calls
from brain.base.replies.changes import Outcome
from brain.base.wording import count
from brain.cli.app import CHANGES, JsonOption, VaultOption, app, owner_session
from brain.cli.help import Commands
from brain.cli.output import print_json, remark, safe

DryRunOption = Annotated[bool, typer.Option("--dry-run", help="List the files, and change nothing.")]

tag = typer.Typer(cls=Commands, no_args_is_help=True, help="Rename a tag in every note.")
app.add_typer(tag, name="tag", rich_help_panel=CHANGES)


@app.command(rich_help_panel=CHANGES)
def move(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A note, attachment or folder, from the vault's root.")],
    to: Annotated[str, typer.Argument(metavar="TO", help="Its whole new path.")],
    dry_run: DryRunOption = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move or rename a file or folder, and rewrite its links."""
    with owner_session(vault) as session:
        done = session.ask(calls.MOVE_NOTE, path=path, to=to, dry_run=dry_run)
    verb = "Would move" if dry_run else "Moved"
    _show(done, f"{verb} {safe(done['from'])} to {safe(done['path'])}", as_json=as_json)


@tag.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="TAG", help="Without its #, or in quotes.")],
    to: Annotated[str, typer.Argument(metavar="TO", help="A new tag, or one to merge it with.")],
    scope: Annotated[list[str] | None, typer.Option(metavar="FOLDER", help="Only there. Can be repeated.")] = None,
    dry_run: DryRunOption = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename a tag and those nested under it, in properties and text."""
    with owner_session(vault) as session:
        done = session.ask(calls.RENAME_TAG, tag=old, to=to, scope=scope or [], dry_run=dry_run)
    verb = "Would rename" if dry_run else "Renamed"
    _show(done, f"{verb} #{safe(done['tag'])} to #{safe(done['to'])}", as_json=as_json)


def _show(done: Outcome, what: str, *, as_json: bool) -> None:
    done.setdefault("warnings", [])
    if as_json:
        print_json(done)
        return
    for file in done.get("files", ()):
        to = f" -> {safe(file['to'])}" if "to" in file else ""
        typer.echo(f"{file['action']:<7}  {safe(file['path'])}{to}")
    for path in done["skipped"]:
        typer.echo(f"skipped  {safe(path)}")
    summary = f"{what}, with edits to {count(len(done['updated']), 'file')}."
    undo = f" `brain undo {done['change_id']}` takes it back." if "change_id" in done else ""
    typer.echo("Nothing was changed." if done.get("changed") is False else summary + undo)
    for warning in done["warnings"]:
        remark(warning)
