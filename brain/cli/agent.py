"""The commands that act as an agent would, under the access rules."""

import json
import sys
from typing import Annotated

import typer

from brain.access.grants import ToolSet
from brain.base.envelope import REQUEST_BYTES, failure
from brain.base.errors import BrainError
from brain.cli import complete
from brain.cli.app import CONNECT, JsonOption, ModeOption, PackOption, ToolsOption, VaultOption, agent_session, app
from brain.cli.output import print_json


@app.command(rich_help_panel=CONNECT)
def mcp(
    vault: VaultOption = None, pack: PackOption = None, mode: ModeOption = None, tools: ToolsOption = ToolSet.NOTES
) -> None:
    """Serve MCP on standard input and output."""
    session = agent_session(vault, mode, pack, tools)
    # The engine starts while the SDK is being imported.
    session.link.start()
    from brain.mcp.stdio import serve

    serve(session)


@app.command(rich_help_panel=CONNECT)
def call(
    tool: Annotated[str, typer.Argument(autocompletion=complete.tools, help="The tool's name.")],
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="Its arguments, or - to read them from stdin.")
    ] = "{}",
    vault: VaultOption = None,
    pack: PackOption = None,
    mode: ModeOption = None,
    tools: ToolsOption = ToolSet.NOTES,
    as_json: JsonOption = True,
) -> None:
    """Call any tool as an agent would, and print its envelope."""
    try:
        given = json.loads(sys.stdin.buffer.read(REQUEST_BYTES) if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"""not JSON ({error}). Write it like '{{"query": "tea"}}'.""") from None
    try:
        with agent_session(vault, mode, pack, tools) as session:
            session.ask("ready")
            envelope = session.call(tool, given, caller="brain call")
    except BrainError as error:
        print_json(failure(error))
        raise
    print_json(envelope)
    raise typer.Exit(not envelope["ok"])
