"""Take the port, and serve until a signal comes."""

from __future__ import annotations

import errno
import socket
from collections.abc import Callable
from contextlib import suppress

from brain.base.envelope import ReplyForm
from brain.base.errors import BrainError, Code
from brain.base.stderr import never_block
from brain.client.session import Session
from brain.web.hosts import Hosts, Mcp
from brain.web.logins import Logins
from brain.web.public_url import PublicUrl

_DRAIN_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, UnicodeError) as error:
        match getattr(error, "errno", None):
            case errno.EADDRINUSE:
                message = f"Port {port} is taken, perhaps by another `brain serve`. End that, or choose another --port."
            case errno.EACCES:
                message = f"You may not use port {port}. Choose another --port, above 1023."
            case _:
                message = f"This machine has no address {host}. Give --host one that it has, such as 127.0.0.1."
        raise BrainError(Code.IO_ERROR, message) from error
    # Or a reply's body waits some 40 ms for its head to be acknowledged. asyncio sets this only on sockets of its own.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """Return where a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    listener: socket.socket,
    session: Session,
    hosts: Hosts,
    logins: Logins,
    public: PublicUrl | None,
    *,
    mcp: Mcp,
    form: ReplyForm,
    ready: Callable[[], None],
) -> None:
    import uvicorn

    from brain.web.app import build_app
    from brain.web.connection import Connection

    never_block()
    app = build_app(session, hosts, logins, public, mcp=mcp, form=form, stopping=lambda: server.should_exit)
    # A forwarded address would let a guesser choose a new one for each try at the password.
    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    ready()
    with suppress(KeyboardInterrupt):
        server.run([listener])
