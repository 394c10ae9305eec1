"""The commands that make, list and revoke lasting tokens for MCP over HTTP."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from brain.access.grants import Allowance, Mode, read_access
from brain.access.tokens import Token, Tokens, present_allowance
from brain.base.errors import BrainError, Code, Json
from brain.base.places import Places
from brain.cli import complete
from brain.cli.access import describe
from brain.cli.app import ACCESS, AllVaultsOption, JsonOption, VaultsOption, app, chosen_vault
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
        Mode | None,
        typer.Option(case_sensitive=False, help="The most that it may do. Default: the vault's present mode."),
    ] = None,
    context: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FOLDER", autocompletion=complete.folders, help="Show only this top-level folder. May be repeated."
        ),
    ] = None,
    expires: Annotated[str, typer.Option(metavar="SPAN", help="Such as 30m, 12h, 90d or 1y.")] = "never",
    vault: VaultsOption = None,
    every: AllVaultsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a token for this vault, and print it once."""
    places = Places.find()
    until = _expiry(expires)
    roots = _vaults(places, vault or [], every=every)
    access = read_access(places)
    contexts = tuple(dict.fromkeys(_context(roots, typed) for typed in context)) if context else None
    wanted = []
    for root in roots:
        present = present_allowance(access, root)
        rights = Token(name.strip(), mode or present.mode, contexts or present.contexts, str(root), until)
        wanted.append(replace(rights, documents=bool(present.documents)))
        got = present.within(rights.ceiling)
        loses_contexts = len(got.contexts or ()) < len(contexts or ())
        is_narrowed = got.mode != rights.mode or loses_contexts
        if access.entry(root) and is_narrowed:
            remark(f"A token only narrows the access file, so for now, in {root}, it may {describe(got)}.")
    tokens = Tokens(places.config)
    secret = tokens.create(*wanted)
    summary = next(summary for summary in tokens.summaries() if summary["name"] == name.strip())
    if as_json:
        print_json({"token": secret} | summary)
        return
    typer.echo(secret)
    typer.echo(safe(f"{name.strip()}: {_about(summary)}."), err=True)
    typer.echo("It is shown only now. Send it as `Authorization: Bearer TOKEN`.", err=True)


@token.command("list")
def list_tokens(as_json: JsonOption = False) -> None:
    """Show the tokens and the OAuth grants."""
    summaries = Tokens(Places.find().config).summaries()
    if as_json:
        print_json({"tokens": summaries})
        return
    width = max((len(summary["name"]) for summary in summaries), default=0)
    for summary in summaries:
        name = typer.style(safe(summary["name"]).ljust(width), bold=True)
        typer.echo(f"{name}  {summary['kind']}  {summary['created'][:10]}  {safe(_about(summary))}")
    if not summaries:
        typer.echo("There is no token. Make one with `brain token create NAME`.")


@token.command()
def revoke(name: Annotated[str, typer.Argument(help="As the list shows it.")], as_json: JsonOption = False) -> None:
    """End a token or an OAuth grant, and its open streams."""
    revoked = Tokens(Places.find().config).revoke(name.strip())
    if as_json:
        print_json({"revoked": revoked.name})
    else:
        typer.echo(safe(f"{revoked.name} is revoked."))


def _vaults(places: Places, typed: list[str], *, every: bool) -> list[Path]:
    if not every:
        return list(dict.fromkeys(chosen_vault(name) for name in typed or [""]))
    if typed:
        raise typer.BadParameter("give --vault or --all-vaults, but not both.")
    access = read_access(places)
    if not access.vaults:
        raise BrainError(Code.INVALID_REQUEST, "No vault is set up. Run `brain setup VAULT`, or name one with --vault.")
    return sorted(access.vaults, key=lambda vault: vault != access.default)


def _expiry(span: str) -> float | None:
    """Return the time at which a span that starts now ends, or None for "never"."""
    span = span.strip().lower()
    if span == "never":
        return None
    if found := re.fullmatch(r"([1-9][0-9]{0,8}) ?([smhdwy])", span):
        seconds = int(found[1]) * _SECONDS[found[2]]
        if seconds <= 100 * _SECONDS["y"]:
            return time.time() + seconds
    raise typer.BadParameter("--expires takes a span such as 30m, 12h, 90d or 1y, of at most 100y; or never.")


def _context(vaults: list[Path], typed: str) -> str:
    """Return a context's name, as the first vault that has this folder spells it."""
    for vault in vaults[:-1]:
        with suppress(BrainError, OSError):
            return find_context(vault, typed)
    return find_context(vaults[-1], typed)


def _about(summary: Json) -> str:
    parts = []
    for rights in summary["vaults"]:
        contexts = None if rights["contexts"] is None else tuple(rights["contexts"])
        may = describe(Allowance(Mode(rights["mode"]), contexts))
        documents = ", documents too" if rights["documents"] else ""
        parts.append(f"opens {rights['vault'] or 'no vault yet'}, and may at most {may}{documents}")
    if summary["expires"]:
        verb = "expired" if summary["expired"] else "expires"
        parts.append(f"{verb} {summary['expires']}")
    return "; ".join(parts)
