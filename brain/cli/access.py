"""The owner's controls: the switch and a vault's entry, folder permissions, and the log."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from brain.access.audit import read_log
from brain.access.folders import Flag, change_rule, read_rules, rule_key, rules_file
from brain.access.grants import INVALID_MODE, Access, Allowance, Mode, change_access, read_access
from brain.base.errors import BrainError, Code, Json
from brain.base.places import Places, real_path
from brain.base.replies import calls
from brain.base.wording import count
from brain.cli import complete
from brain.cli.app import (
    ACCESS,
    JsonOption,
    VaultOption,
    app,
    chosen_vault,
    owner_session,
    vault_for_rules,
    vault_option,
)
from brain.cli.output import print_json, remark, safe
from brain.setup.folders import explain, find_context, find_folder, outline

_MAY = {Mode.READ: "read", Mode.ADD: "read and add pages", Mode.WRITE: "read and write"}
_LEVELS = {"none": ("hidden", "red"), "read": ("read", "yellow"), "add": ("add", "green"), "write": ("write", "green")}


class Switch(StrEnum):
    ON = "on"
    OFF = "off"
    SHOW = "show"


class Setting(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    INHERIT = "inherit"


def describe(allowance: Allowance) -> str:
    """Return the words that complete "Agents may …" for this allowance."""
    if allowance.contexts is None:
        return _MAY[allowance.mode]
    if not allowance.contexts:
        return "see no folder"
    return f"{_MAY[allowance.mode]}, only in {', '.join(allowance.contexts)}"


@app.command(rich_help_panel=ACCESS)
def access(
    switch: Annotated[
        Switch, typer.Argument(case_sensitive=False, help="Off is for every vault. So is on, if it has no option.")
    ] = Switch.SHOW,
    vault: VaultOption = None,
    mode: Annotated[Mode | None, typer.Option(case_sensitive=False, help="The most that agents may do.")] = None,
    context: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FOLDER",
            autocompletion=complete.folders,
            help="Show agents only this top-level folder. May be repeated.",
        ),
    ] = None,
    every: Annotated[bool, typer.Option("--all-contexts", help="Show agents the whole vault.")] = False,
    none: Annotated[bool, typer.Option("--no-contexts", help="Show agents nothing of this vault.")] = False,
    documents: Annotated[
        bool | None,
        typer.Option(
            "--documents/--no-documents", help="Let agents read office files, tables, pages, mail and the like."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn agent access on or off, and set a vault's mode and contexts."""
    places = Places.find()
    context_options = [given for given in (context, every, none) if given]
    limits = bool(mode or context_options or documents is not None)
    if len(context_options) > 1:
        raise typer.BadParameter("give only one of --context, --all-contexts and --no-contexts.")
    if switch is Switch.SHOW and limits:
        raise typer.BadParameter("to change something, write `brain access on` or `off` before the options.")
    now = read_access(places)
    turning_on = switch is Switch.ON
    is_named = vault or os.environ.get("BRAIN_VAULT", "").strip()
    needs_entry = is_named or not now.vaults
    if limits or (turning_on and needs_entry):
        root = vault_for_rules(vault)
        entry = read_access(places).entry(root) or Allowance()  # A moved vault has only just got its entry.
        if context_options:
            names = tuple(dict.fromkeys(find_context(root, name) for name in context or ()))
            entry = replace(entry, contexts=None if every else names)
        if documents is not None:
            entry = replace(entry, documents=documents)
        allowance = replace(entry, mode=mode or entry.mode)
        if turning_on and (limits or vault):
            now = change_access(places, turn_on=root, vault=root, allowance=allowance)
        else:
            now = change_access(places, enabled=turning_on, vault=root, allowance=allowance)
    elif switch is not Switch.SHOW:
        now = change_access(places, enabled=turning_on)
    if as_json:
        vaults = [
            {
                "path": str(path),
                "default": path == now.default,
                "enabled": now.is_on(path),
                "mode": entry.mode,
                "allowedContexts": entry.contexts,
                "documents": bool(entry.documents),
            }
            for path, entry in _default_first(now)
        ]
        enabled = now.enabled and not (now.missing and now.vaults)
        print_json({"enabled": enabled, "file": str(places.access_file), "vaults": vaults})
    else:
        _show_access(now, places.access_file)


def _default_first(now: Access) -> list[tuple[Path, Allowance]]:
    return sorted(now.vaults.items(), key=lambda item: item[0] != now.default)


def _show_access(now: Access, file: Path) -> None:
    on = typer.style("on", fg="green", bold=True)
    off = typer.style("off", fg="red", bold=True)
    if now.missing and now.enabled and not now.vaults:
        typer.echo("No vault is set up. One named with --vault is served read-only; `brain access off` stops that.")
    elif now.missing:
        typer.echo(f"Agent access is {off}, as {safe(file)} is missing. Put it back, or run `brain setup VAULT`.")
    elif not now.enabled:
        typer.echo(f"Agent access is {off}, for every vault.")
    elif now.only is None:
        typer.echo(f"Agent access is {on}.")
    else:
        typer.echo(f"Agent access is {on} for chosen vaults only. `brain access on` turns it on for all.")
    for path, entry in _default_first(now):
        remarks = " (default)" if path == now.default else ""
        if not os.path.isdir(path):
            remarks += " (missing)"
        when = "" if now.is_on(path) else "off; once it is on, "
        typer.echo(safe(f"  {path}{remarks}: {when}agents may {describe(entry)}"))
        if not entry.documents:
            typer.echo("    They cannot read documents; `brain access on --documents` allows that.")
        if entry.mode_is_invalid:
            typer.secho(f"    {INVALID_MODE} Set it with `brain access on --mode MODE`.", fg="yellow")
    for path in now.only or ():
        if now.is_on(path) and now.entry(path) is None:
            typer.echo(safe(f"  {path} (not set up): agents may do what their client's --mode says"))


@app.command(rich_help_panel=ACCESS)
def perms(
    folder: Annotated[
        str | None, typer.Argument(autocompletion=complete.folders, help="From the vault's root, which is `.`")
    ] = None,
    vault: VaultOption = None,
    read: Annotated[Setting | None, typer.Option(case_sensitive=False, help="Reading, there and below.")] = None,
    write: Annotated[Setting | None, typer.Option(case_sensitive=False, help="Writing, there and below.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Inherit both again.")] = False,
    whole: Annotated[bool, typer.Option("--all", help="Also show deep folders that only inherit.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what agents may do in each folder and why, or set it for one."""
    if clear and (read or write):
        raise typer.BadParameter("give --clear, or --read and --write, but not both.")
    asked: dict[Flag, Setting | None] = {"read": read, "write": write}
    values = {Setting.ALLOW: True, Setting.DENY: False, Setting.INHERIT: None}
    flags = {flag: values[wish or Setting.INHERIT] for flag, wish in asked.items() if wish or clear}
    if flags and not folder:
        raise typer.BadParameter("name the folder, or `.` for the whole vault.")
    places = Places.find()
    root = vault_for_rules(vault) if flags else chosen_vault(vault)
    rules = read_rules(root, places)
    if rules.problem:
        raise BrainError(Code.IO_ERROR, f"Agents can read nothing, as {rules.problem} It is {rules_file(root)}.")
    # A rule can still be changed or cleared once its folder is gone.
    existing = rules.rules.get(rule_key(folder)) if folder and flags else None
    top = find_folder(root, folder or "", otherwise=existing.folder if existing else None)
    if flags:
        change_rule(places, root, top, flags)
        if not as_json:
            where = f"{top} in {root}" if top else f"the whole of {root}"
            typer.echo(f"Saved for {safe(where)}. It holds from each agent's next call.\n")
    now = read_access(places)
    allowance = now.entry(root) or Allowance()
    with owner_session(str(root)) as session:
        listing = session.ask(calls.FOLDERS)
        notices = session.ask(calls.STATUS)["notices"]
    if listing["problem"]:
        raise BrainError(Code.IO_ERROR, f"Agents can read nothing, as {listing['problem']}")
    rows: list[Json] = [{**row, **explain(row, allowance)} for row in listing["folders"]]
    if flags.get("write") and not read_rules(root, places).decide(top, "read").allowed:
        remark("Writing needs reading too, so it stays denied there. Add --read allow.")
    if as_json:
        within = [row for row in rows if not top or f"{rule_key(row['path'])}/".startswith(f"{rule_key(top)}/")]
        print_json({"vault": str(root), "enabled": now.is_on(root), "mode": allowance.mode, "folders": within})
        return
    when = "Agents" if now.is_on(root) else "Agent access is off. Once it is on, agents"
    typer.echo(safe(f"{when} may {describe(allowance)}, within these folder permissions:"))
    _show_tree(rows, root.name, "" if flags else top, whole=whole)
    for notice in notices:
        typer.secho(f"! {safe(notice)}", fg="yellow")


def _show_tree(rows: list[Json], vault_name: str, top: str, *, whole: bool) -> None:
    from rich.cells import cell_len

    lines, left_out = outline(rows, top, whole=whole)
    is_unicode = "utf" in (sys.stdout.encoding or "").lower()
    drawn = {} if is_unicode else str.maketrans("│├└─", "||`-")
    names = [branch.translate(drawn) + safe(row["path"].rpartition("/")[2] or vault_name) for branch, row in lines]
    width = min(max(map(cell_len, names), default=0), 48)
    for name, (_, row) in zip(names, lines, strict=True):
        level, colour = _LEVELS[row["agents"]]
        columns = [
            name + " " * (width - cell_len(name)),
            typer.style(f"{count(row['notes'], 'note'):>12}", dim=True),
            typer.style(level, fg=colour) + " " * (6 - len(level)),
            safe(row["why"]),
        ]
        typer.echo("  ".join(columns).rstrip())
    if left_out:
        verb = "inherits" if left_out == 1 else "inherit"
        typer.secho(f"{count(left_out, 'more folder')} only {verb}; see --all.", dim=True)


@app.command(rich_help_panel=ACCESS)
def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many of the latest calls.")] = 30,
    refused: Annotated[bool, typer.Option("--refused", help="Only those that were refused or failed.")] = False,
    tool: Annotated[
        str | None, typer.Option(metavar="NAME", autocompletion=complete.tools, help="Only calls of this tool.")
    ] = None,
    vault: Annotated[str | None, vault_option("Default: every vault.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what agents have called, the latest last."""
    # A connection that was turned away may have named no vault.
    vaults = (None, str(real_path(vault))) if vault else None

    def is_wanted(entry: Json) -> bool:
        if refused and entry["ok"]:
            return False
        if tool is not None and entry["tool"] != tool:
            return False
        return vaults is None or entry.get("vault") in vaults

    newest_first = [entry for entry in read_log(Places.find(), limit=2**31) if is_wanted(entry)]
    entries = list(reversed(newest_first[:limit]))
    if as_json:
        print_json({"entries": entries})
        return
    several = len({str(entry["vault"]) for entry in entries if "vault" in entry}) > 1
    for entry in entries:
        outcome = "ok" if entry["ok"] else entry.get("error", "failed")
        if entry["ok"] and entry.get("results", 1) != 1:
            outcome = f"ok, {entry['results']} results"
        who = [entry.get("client")]
        if several:
            who.append(os.path.basename(str(entry.get("vault", ""))))
        columns = [
            typer.style(safe(_local_time(entry["at"])), dim=True),
            typer.style(f"{safe(entry['tool']):<18}", bold=True),
            typer.style(f"{safe(outcome):<17}", fg="green" if entry["ok"] else "red"),
            safe(entry.get("detail", "")),
            typer.style(safe(" in ".join(map(str, filter(None, who)))), dim=True),
        ]
        typer.echo("  ".join(columns))
    if not entries:
        typer.echo("No such call has been logged.")


def _local_time(at: object) -> object:
    with suppress(ValueError, OverflowError, OSError):
        return f"{datetime.fromisoformat(str(at)).astimezone():%Y-%m-%d %H:%M:%S}"
    return at
