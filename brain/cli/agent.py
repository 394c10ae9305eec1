"""The commands that act as an agent would, under the access rules."""

import gc
import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import ToolSet
from brain.base.envelope import REQUEST_BYTES, ReplyForm, failure
from brain.base.errors import BrainError, Json
from brain.base.replies import calls
from brain.cli import complete
from brain.cli.app import (
    CONNECT,
    AllVaultsOption,
    DocumentsOption,
    JsonOption,
    ModeOption,
    PackOption,
    RepliesOption,
    ServedVaultsOption,
    ToolsOption,
    VaultsOption,
    agent_sessions,
    app,
)
from brain.cli.output import print_json, print_text

if TYPE_CHECKING:
    from brain.client.session import Session


@app.command(rich_help_panel=CONNECT)
def mcp(
    vault: ServedVaultsOption = None,
    every: AllVaultsOption = False,
    pack: PackOption = None,
    mode: ModeOption = None,
    tools: ToolsOption = ToolSet.NOTES,
    replies: RepliesOption = ReplyForm.JSON,
    documents: DocumentsOption = False,
) -> None:
    """Serve MCP on standard input and output."""
    from brain.client.vaults.vaults import joined

    sessions = agent_sessions(vault or [], mode, pack, tools, every=every, documents=documents)
    served = joined(sessions)
    _with_each(sessions, lambda session: session.link.start())  # The engines start while the SDK is being imported.
    gc.disable()  # The import makes many objects and no garbage.
    from brain.mcp.stdio import serve

    gc.freeze()
    gc.enable()

    serve(served, replies)


@app.command(rich_help_panel=CONNECT)
def call(
    tool: Annotated[str, typer.Argument(autocompletion=complete.tools, help="The tool's name.")],
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="Its arguments, or - to read them from stdin.")
    ] = "{}",
    vault: VaultsOption = None,
    every: AllVaultsOption = False,
    pack: PackOption = None,
    mode: ModeOption = None,
    tools: ToolsOption = ToolSet.NOTES,
    replies: RepliesOption = ReplyForm.JSON,
    documents: DocumentsOption = False,
    as_json: JsonOption = True,
) -> None:
    """Call any tool as an agent would, and print its reply."""
    from brain.client.text import as_text, form_for
    from brain.client.vaults.vaults import joined

    try:
        given = json.loads(sys.stdin.buffer.read(REQUEST_BYTES) if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"""not JSON ({error}). Write it like '{{"query": "tea"}}'.""") from None

    def show(envelope: Json) -> None:
        if form_for(tools, replies) == ReplyForm.TEXT:
            print_text(as_text(tool, given, envelope))
        else:
            print_json(envelope)

    try:
        sessions = agent_sessions(vault or [], mode, pack, tools, every=every, by_folder=True, documents=documents)
        with joined(sessions) as served:
            _with_each(sessions, lambda session: session.ask(calls.READY))
            envelope = served.call(tool, given, caller="brain call")
    except BrainError as error:
        show(failure(error))
        raise
    show(envelope)
    raise typer.Exit(0 if envelope["ok"] else 1)


def _with_each(sessions: list["Session"], prepare: Callable[["Session"], object]) -> None:
    """Prepare each session. Among several, a vault that fails stops no other, and each answer will name it."""
    for session in sessions:
        try:
            if session.vault.is_dir():
                prepare(session)
        except BrainError:
            if len(sessions) == 1:
                raise
