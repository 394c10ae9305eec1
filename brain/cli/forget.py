"""The command that removes what brain holds of a vault."""

from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import read_access
from brain.base.errors import Json
from brain.base.places import Places
from brain.base.quoting import command_line
from brain.cli.app import CARE, JsonOption, app
from brain.cli.output import print_json, safe

if TYPE_CHECKING:
    from brain.setup.forgetting import Forgotten, Held


@app.command(rich_help_panel=CARE)
def forget(
    vault: Annotated[
        str | None, typer.Argument(metavar="VAULT", help="Its path, even if it is gone. Without one, all are listed.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Remove its history, exports and descriptions too. There is no undo.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove a vault's index and its entry in the access file. No note is touched."""
    from brain.setup import forgetting
    from brain.setup.clients import Client
    from brain.setup.register import entries_for

    places = Places.find()
    if vault is None:
        if history:
            raise typer.BadParameter("name the vault whose history is to go. `brain forget` lists them.")
        _list(forgetting.held_vaults(places), as_json=as_json)
        return
    held = forgetting.find_held(places, vault)
    access = read_access(places)
    # An entry for all vaults simply serves one fewer.
    clients = [
        client
        for client in Client
        if held.vault and any(not entry.every for entry in entries_for(client, held.vault, access))
    ]
    done = forgetting.forget(places, held, history=history)
    if as_json:
        removed = {"history_removed": history, "tokens": done.tokens, "clients": clients}
        print_json(_row(held) | removed)
        return
    _report(done, history=history)
    if clients:
        names = ", ".join(client.label for client in clients)
        typer.echo(f"Remove its server from {names}. A client that is still open may build the index again.")


def _row(held: "Held") -> Json:
    return {
        "vault": held.vault and str(held.vault),
        "name": held.name,
        "exists": held.vault is not None and held.vault.is_dir(),
        "set_up": held.is_set_up,
        "index_bytes": held.index_bytes,
        "history_bytes": held.history_bytes,
    }


def _list(vaults: list["Held"], *, as_json: bool) -> None:
    from rich.filesize import decimal

    if as_json:
        print_json({"vaults": list(map(_row, vaults))})
        return
    if not vaults:
        typer.echo("brain holds nothing of any vault.")
        return
    typer.secho(f"{'Index':>10} {'History':>10}  Vault", bold=True)
    for held in vaults:
        if held.vault is None:
            shown = f"{held.name}  (path unknown)"
        else:
            shown = f"{held.vault}" if held.vault.is_dir() else f"{held.vault}  (gone)"
        typer.echo(f"{decimal(held.index_bytes):>10} {decimal(held.history_bytes):>10}  {safe(shown)}")
    typer.echo("`brain forget VAULT` removes an index, and with --history the history too.")


def _report(done: "Forgotten", *, history: bool) -> None:
    from rich.filesize import decimal

    held = done.held
    name = str(held.vault or held.name)
    typer.echo(f"Removed the index of {safe(name)} ({decimal(held.index_bytes)}). No note was touched.")
    if history:
        typer.echo(f"Removed its history ({decimal(held.history_bytes)}).")
    elif held.history_bytes:
        command = command_line(["brain", "forget", name, "--history"])
        typer.echo(f"Its history is kept, with the text of changed notes. `{safe(command)}` removes it.")
    if held.is_set_up:
        typer.echo("Removed its entry. Agents cannot use it until it is set up again.")
    if done.tokens:
        typer.echo(f"These tokens no longer open it: {safe(', '.join(done.tokens))}.")
    if done.was_default:
        typer.echo("It was the default vault. The next that you give to `brain setup` takes its place,")
        typer.echo("also for a client that names no vault, and for an [endpoint] or [vectors] that lists no `vaults`.")
