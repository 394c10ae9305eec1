"""Lasting tokens for MCP over HTTP."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from brain.access.grants import Allowance, Mode, find_vault, read_access
from brain.access.tokens import Token, Tokens
from brain.base.errors import BrainError, Json
from brain.base.places import Places
from brain.cli import complete
from brain.cli.access import describe
from brain.cli.app import ACCESS, JsonOption, app
from brain.cli.help import Commands
from brain.cli.output import print_json, remark, safe
from brain.setup.folders import find_context

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}

token = typer.Typer(cls=Commands, help="Lasting tokens for MCP over HTTP, and OAuth grants.", no_args_is_help=True)
app.add_typer(token, name="token", rich_help_panel=ACCESS)


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. The log names the caller so.")],
    mode: Annotated[
        Mode | None, typer.Option(case_sensitive=False, help="The most that it may do. Default: the vault's mode.")
    ] = None,
    context: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FOLDER", autocompletion=complete.folders, help="Show only this top-level folder. May be repeated."
        ),
    ] = None,
    expires: Annotated[str, typer.Option(metavar="SPAN", help="Such as 30m, 12h, 90d or 1y.")] = "never",
    vault: Annotated[
        str | None,
        typer.Option("--vault", "--vault-dir", "--notes-dir", metavar="DIR", help="Default: any vault that is served."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a token, and print it once. From then on, MCP over HTTP needs a token."""
    places, until = Places.find(), _expiry(expires)
    root = find_vault(places, vault)[0] if vault else None
    access = read_access(places)
    known = [root] if root else list(access.vaults)
    with suppress(BrainError):
        known.insert(0, root or find_vault(places, None)[0])
    contexts = tuple(dict.fromkeys(_context(known, typed) for typed in context)) if context else None
    wanted = Token(name.strip(), mode or Mode.WRITE, contexts, str(root) if root else None, until, time.time())
    secret = Tokens(places.config).create(wanted)
    if known and (entry := access.entry(known[0])):
        got = entry.within(wanted.ceiling)
        if (mode and got.mode != mode) or len(got.contexts or ()) < len(contexts or ()):
            remark(f"A token only narrows the access file, so in {known[0]} it may {describe(got)}.")
    summary = wanted.summary(time.time())
    if as_json:
        return print_json({"token": secret} | summary)
    typer.echo(secret)
    typer.echo(safe(f"{wanted.name}: {_about(summary)}."), err=True)
    return typer.echo("It is shown only now. Send it as `Authorization: Bearer TOKEN`.", err=True)


@token.command("list")
def list_tokens(as_json: JsonOption = False) -> None:
    """Show the tokens and the OAuth grants."""
    tokens = Tokens(Places.find().config)
    summaries = tokens.summaries()
    if as_json:
        return print_json({"tokens": summaries, "required": tokens.required})
    width = max((len(summary["name"]) for summary in summaries), default=0)
    for summary in summaries:
        name = typer.style(safe(summary["name"]).ljust(width), bold=True)
        typer.echo(f"{name}  {summary['kind']}  {summary['created'][:10]}  {safe(_about(summary))}")
    if not summaries:
        typer.echo("There is no token. Make one with `brain token create NAME`.")
    if tokens.required and not summaries:
        typer.echo(safe(f"MCP over HTTP still needs one. To lift that, delete {tokens.file}."))
    return None


@token.command()
def revoke(name: Annotated[str, typer.Argument(help="As the list shows it.")], as_json: JsonOption = False) -> None:
    """End a token or an OAuth grant, and its open streams."""
    revoked = Tokens(Places.find().config).revoke(name.strip())
    return print_json({"revoked": revoked.name}) if as_json else typer.echo(safe(f"{revoked.name} is revoked."))


def _expiry(span: str) -> float | None:
    if (span := span.strip().lower()) == "never":
        return None
    found = re.fullmatch(r"([1-9][0-9]{0,8}) ?([smhdwy])", span)
    if not found or (seconds := int(found[1]) * _SECONDS[found[2]]) > 100 * _SECONDS["y"]:
        raise typer.BadParameter("--expires takes a span such as 30m, 12h, 90d or 1y, of at most 100y; or never.")
    return time.time() + seconds


def _context(vaults: list[Path], typed: str) -> str:
    """As the first vault that has this folder spells it."""
    for vault in vaults[:-1]:
        with suppress(BrainError, OSError):
            return find_context(vault, typed)
    return find_context(vaults[-1] if vaults else find_vault(Places.find(), None)[0], typed)


def _about(summary: Json) -> str:
    contexts = None if summary["contexts"] is None else tuple(summary["contexts"])
    parts = [f"may at most {describe(Allowance(Mode(summary['mode']), contexts))}"]
    parts += [f"opens only {summary['vault']}"] if summary["vault"] else []
    parts += [f"{'expired' if summary['expired'] else 'expires'} {summary['expires']}"] if summary["expires"] else []
    return "; ".join(parts)
