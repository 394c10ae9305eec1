"""Set the password for HTTP."""

import sys
from typing import Annotated

import typer

from brain.base.errors import BrainError, Code
from brain.base.places import Places
from brain.cli.app import ACCESS, app

_STDIN_BYTES = 16 * 1024


@app.command(rich_help_panel=ACCESS)
def password(
    stdin: Annotated[bool, typer.Option("--stdin", help="Read it from the first line of standard input.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Go back to having none.")] = False,
) -> None:
    """Set the password for the console and for MCP over HTTP. Every login and OAuth grant ends."""
    from brain.access.password import set_password
    from indexer.notes.decode import decode

    if stdin and remove:
        raise typer.BadParameter("give --stdin or --remove, but not both.")
    if remove:
        chosen = None
    elif stdin:
        text, _ = decode(sys.stdin.buffer.read(_STDIN_BYTES))
        chosen = text.partition("\n")[0].removesuffix("\r")
    elif sys.stdin.isatty():
        chosen = typer.prompt("New password", hide_input=True, confirmation_prompt="Repeat it")
    else:
        raise BrainError(Code.INVALID_REQUEST, "There is no terminal to ask in. Pipe it to `brain password --stdin`.")
    set_password(Places.find().auth_file, chosen)
    ended = "Every login and OAuth grant has ended; tokens from `brain token` stay."
    typer.echo(f"The password is {'removed' if remove else 'set'}. {ended}")
