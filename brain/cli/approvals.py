"""Grant and refuse approvals.

These commands use the store directly. The engine has no call that grants, so no tool or route can reach one.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from brain.base.errors import BrainError, Code
from brain.base.places import Places
from brain.base.quoting import one_line
from brain.base.wording import count
from brain.cli.app import CHANGES, JsonOption, VaultOption, app, chosen_vault
from brain.cli.output import print_json, safe

if TYPE_CHECKING:
    from pathlib import Path

    from brain.history.approvals import Approval
    from brain.history.store import Store

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="From `brain approvals`.")]


@app.command(rich_help_panel=CHANGES)
def approvals(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List the requests that wait for your approval."""
    from brain.history.approvals import pending

    root, store = _open(vault)
    with store.transaction() as db:
        requests = pending(db)
    waiting = [approval for approval in requests if not _why_lapsed(approval, root)]
    if as_json:
        print_json({"approvals": [approval.in_full() for approval in waiting]})
        return
    for approval in waiting:
        paths = approval.payload.paths
        what = safe(paths[0]) if len(paths) == 1 else count(len(paths), "file")
        until = f"{datetime.fromtimestamp(approval.expires):%H:%M}"
        typer.echo(f"{approval.id}  {safe(approval.caller)}  {safe(approval.payload.tool)}  {what}  (until {until})")
    if waiting:
        typer.echo("\n`brain approve ID` shows a request in full, then asks.")
    else:
        typer.echo(f"Nothing waits for approval in {safe(root)}.")


@app.command(rich_help_panel=CHANGES)
def approve(approval_id: IdArgument, vault: VaultOption = None) -> None:
    """Show a request, and grant it if you type yes. Works only in a terminal."""
    from brain.history.approvals import decide, find

    root, store = _open(vault)
    with store.transaction() as db:
        approval = find(db, approval_id)
    if approval.status != "pending":
        raise BrainError(Code.APPROVAL_INVALID, f"That request is already {approval.status}. See `brain approvals`.")
    _check_not_lapsed(approval, root)
    with _terminal() as (keyboard, screen):
        print(*_described(approval, root), "", "Type yes to approve: ", sep="\n", end="", file=screen, flush=True)
        answer = keyboard.readline()
    if answer.strip().lower() != "yes":
        message = f"Not approved. The request still waits; `brain reject {approval.id}` refuses it."
        raise BrainError(Code.APPROVAL_REQUIRED, message)
    _check_not_lapsed(approval, root)  # The owner may have taken a while.
    with store.transaction(write=True) as db:
        decide(db, approval.id, "approved")
    typer.echo("Approved, once, for 60 minutes. Tell the agent to repeat its call.")


@app.command(rich_help_panel=CHANGES)
def reject(approval_id: IdArgument, vault: VaultOption = None) -> None:
    """Refuse a request, or withdraw an approval that has not been used."""
    from brain.history.approvals import decide

    _, store = _open(vault)
    with store.transaction(write=True) as db:
        decide(db, approval_id, "rejected")
    typer.echo("Rejected.")


def _open(vault: str | None) -> "tuple[Path, Store]":
    from brain.history.store import Store

    root = chosen_vault(vault)
    return root, Store(Places.find().data_of(root))


def _why_lapsed(approval: "Approval", root: "Path") -> str:
    from brain.access.tokens import Tokens

    return approval.why_lapsed(root, Tokens(Places.find().config).is_valid)


def _check_not_lapsed(approval: "Approval", root: "Path") -> None:
    if cause := _why_lapsed(approval, root):
        message = f"That request has lapsed, as {cause}. There is nothing to decide unless the agent asks again."
        raise BrainError(Code.APPROVAL_INVALID, message)


def _described(approval: "Approval", root: "Path") -> list[str]:
    """Return the lines that show a request. The tool comes last, where a long payload cannot push it off the screen."""
    payload = approval.payload
    lines = ["Arguments:", *json.dumps(payload.arguments, indent=2, ensure_ascii=False).split("\n"), "", "Files:"]
    for file in payload.files:
        to = f" -> {file['to']}" if "to" in file else ""
        revision = f"  (revision {file['revision'][:12]})" if file["revision"] else ""
        lines.append(f"  {file['action']}  {file['path']}{to}{revision}")
    lines += ["", f"Vault:    {root}", f"Asked by: {approval.caller}"]
    lines.append(f"Tool:     {payload.tool}, on {count(len(payload.files), 'file')}")
    return [one_line(line) for line in lines]


@contextmanager
def _terminal() -> Iterator[tuple[TextIO, TextIO]]:
    """The controlling terminal, whatever the standard streams lead to, with what was typed ahead thrown away."""
    keyboard_name = "CONIN$" if sys.platform == "win32" else "/dev/tty"
    screen_name = "CONOUT$" if sys.platform == "win32" else "/dev/tty"
    with ExitStack() as stack:
        try:
            keyboard = stack.enter_context(open(keyboard_name, encoding="utf-8", errors="replace"))
            screen = stack.enter_context(open(screen_name, "w", encoding="utf-8", errors="backslashreplace"))
        except OSError:
            message = "Only a person at a terminal can approve. Run this command yourself, in a terminal."
            raise BrainError(Code.PERMISSION_DENIED, message) from None
        if sys.platform == "win32":
            import msvcrt

            while msvcrt.kbhit():
                msvcrt.getwch()
        else:
            import termios

            termios.tcflush(keyboard, termios.TCIFLUSH)
        yield keyboard, screen
