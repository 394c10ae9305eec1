"""Serve MCP and the console over HTTP."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import ToolSet, check_access
from brain.access.token_upgrade import upgrade_for_server
from brain.access.tokens import Tokens
from brain.base.envelope import ReplyForm
from brain.base.errors import BrainError, Code
from brain.cli.app import (
    CONNECT,
    OR_THE_FIRST,
    DocumentsOption,
    ModeOption,
    PackOption,
    RepliesOption,
    ToolsOption,
    agent_sessions,
    app,
    vault_option,
)
from brain.cli.output import remark, safe

if TYPE_CHECKING:
    from brain.client.session import Session


@app.command(rich_help_panel=CONNECT)
def serve(
    vault: Annotated[list[str] | None, vault_option(OR_THE_FIRST)] = None,
    host: Annotated[str, typer.Option(help="The address to listen on. Beyond loopback, set a password.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 3000,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name to answer to, such as a proxy's.")
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Your tunnel's HTTPS address. Turns on OAuth, for web clients.")
    ] = None,
    mcp_disabled: Annotated[bool, typer.Option("--mcp-disabled", help="Serve only the console.")] = False,
    is_open: Annotated[
        bool, typer.Option("--open", help="Let every program and account on this machine in without a token.")
    ] = False,
    pack: PackOption = None,
    mode: ModeOption = None,
    tools: ToolsOption = ToolSet.NOTES,
    replies: RepliesOption = ReplyForm.JSON,
    documents: DocumentsOption = False,
) -> None:
    """Serve the console and MCP over HTTP. `brain` alone does the same."""
    from brain.web import server
    from brain.web.hosts import Hosts, Mcp
    from brain.web.logins import Logins
    from brain.web.public_url import PublicUrl

    if public_url is not None and mcp_disabled:
        raise typer.BadParameter("give --public-url or --mcp-disabled, but not both.")
    if is_open and mcp_disabled:
        raise typer.BadParameter("give --open or --mcp-disabled, but not both.")
    if mcp_disabled:
        mcp = Mcp.DISABLED
    elif is_open:
        mcp = Mcp.OPEN
    else:
        mcp = Mcp.TOKEN
    public = None if public_url is None else PublicUrl.parse(public_url)
    session, *others = agent_sessions(vault or [], mode, pack, tools, check=False, documents=documents)
    if others:
        raise typer.BadParameter("HTTP serves one vault. Start a server for each, with a --port of its own.")
    further_names = list(allow_host or ())
    if public:
        further_names.append(public.host)
    hosts = Hosts.for_binding(host, further_names)
    if is_open and (public or hosts.exposed):
        message = "--open is for this machine alone. Leave it out, or leave out --host, --allow-host and --public-url."
        raise BrainError(Code.PERMISSION_DENIED, message)
    logins = Logins(session.places.auth_file, lambda code: _show("Sign in", f"{address}/#link={code}  (works once)"))
    if public and not logins.has_password():
        message = "OAuth needs a password, with which you sign in to consent. Run `brain password` first."
        raise BrainError(Code.PERMISSION_DENIED, message)
    if hosts.exposed and not logins.has_password():
        message = "Other machines could reach this server, and no password is set. Run `brain password` first."
        raise BrainError(Code.PERMISSION_DENIED, message)
    try:
        allowed = check_access(session.places, session.vault, session.grant).mode
        who = "open to every program on this machine" if is_open else "with a token"
        agents = f"{allowed} mode, {who}"
        if mode and allowed != mode:
            remark(f"--mode {mode} is more than the access file allows, so the mode is {allowed}. See `brain access`.")
    except BrainError as refusal:
        agents = refusal.message

    tokens = Tokens(session.places.config)
    with suppress(BrainError):  # Each request tries again, and says what is wrong.
        upgrade_for_server(tokens, session.places, session.vault, mode)

    def ready() -> None:
        _show("Vault", session.vault)
        _show("MCP", "disabled" if mcp_disabled else f"{address}/mcp  ({agents})")
        if mcp is Mcp.TOKEN:
            _show_token(session, tokens, f"{address}/mcp")
        if public:
            _show("OAuth", f"{public.resource}  (give web clients this address)")
        _show("Console", address)
        logins.new_link()
        if hosts.any_address:
            remark("HTTP is not encrypted. Outside a network that you trust, put an HTTPS proxy in front.")

    with server.listen(host, port) as listener, session:
        address = server.address_of(listener)
        # The engine starts while the SDK is being imported.
        session.link.start()
        server.serve(listener, session, hosts, logins, public, mcp=mcp, form=replies, ready=ready)


def _show_token(session: "Session", tokens: Tokens, url: str) -> None:
    """Print the vault's first token or, if it has none, how to make one."""
    from brain.web.first_token import client_entry, make_first_token

    try:
        if secret := make_first_token(session, tokens):
            _show("Token", "Add this entry to your client. It is shown only now; `brain token create NAME` makes more.")
            _show("", json.dumps(client_entry(session, url, secret)))
        elif not tokens.for_vault(session.vault):
            _show("Token", "This vault has none. Make one in the console, or with `brain token create NAME`.")
    except BrainError as error:
        _show("Token", error.message)


def _show(label: str, value: object) -> None:
    # A link is printed at each sign-in, which must still work once the terminal is gone.
    with suppress(OSError):
        typer.echo(f"{typer.style(label.ljust(9), bold=True)}{safe(value)}")
