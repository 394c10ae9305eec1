"""The command that finds out why something does not work."""

from dataclasses import asdict
from typing import Annotated

import typer

from brain.base.places import Places
from brain.base.wording import count
from brain.cli.app import CARE, JsonOption, VaultOption, app
from brain.cli.output import print_json, safe

_COLOURS = {"ok": "green", "repaired": "green", "warning": "yellow", "fault": "red", "skipped": None}


@app.command(rich_help_panel=CARE)
def doctor(
    vault: VaultOption = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Restart the engine and mend the index. Changes no note and no rule.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check everything from the vault to a real MCP handshake, with a fix for each fault."""
    from brain.setup.doctor import examine

    checks = []
    for check in examine(Places.find(), vault, repair=repair):
        checks.append(check)
        if not as_json:
            state = typer.style(f"{check.state:<9}", fg=_COLOURS[check.state], dim=check.state == "skipped")
            name = typer.style(f"{check.name:<12}", bold=True)
            first, *others = check.notices or [check.detail]
            typer.echo(f"{state}{name} {safe(first)}")
            for notice in others:
                typer.echo(f"{'':>21} {safe(notice)}")
            if check.fix:
                typer.echo(f"{'Fix:':>21} {safe(check.fix)}")
    faults = [check for check in checks if check.state == "fault"]
    if as_json:
        print_json({"ok": not faults, "checks": list(map(asdict, checks))})
    else:
        typer.echo(f"\nFound {count(len(faults), 'fault')}." if faults else "\nNo faults.")
    raise typer.Exit(1 if faults else 0)
