"""The engine and the HTTP server on their real sockets, in threads: quick to start, and a test can hold their locks."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import httpx2
import uvicorn

from brain.base.address import address_file
from brain.engine import server
from brain.web.app import build_app
from brain.web.guard import KEY_HEADER
from brain.web.hosts import Hosts, Mcp
from brain.web.logins import Logins, Role
from brain.web.public_url import PublicUrl
from brain.web.server import address_of, listen


@contextmanager
def engine_thread(box, model="none"):
    """While it runs, `box.session()` reaches `box.engine()`."""
    serving = server.Server(box.engine(model))
    with ThreadPoolExecutor(1) as pool:
        with patch.object(server.signal, "signal"), patch.object(server.gc, "freeze"):
            running = pool.submit(serving.serve, lambda: None)
            while not running.done() and not address_file(box.engine().data).exists():
                threading.Event().wait(0.005)
        try:
            yield serving
        finally:
            serving._leaving.set()


class Web(httpx2.Client):
    def __init__(self, url, logins):
        super().__init__(base_url=url, trust_env=False, timeout=120, verify=False)
        self.url, self._logins = url, logins

    def owner(self):
        return {KEY_HEADER: self._logins.issue(Role.OWNER).token}

    def mcp(self, token, method="initialize", **headers):
        params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Accept": "application/json, text/event-stream"} | bearer(token)
        return self.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers=headers)


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


@contextmanager
def web_thread(session, *, oauth=False, port=0, mcp=Mcp.TOKEN):
    with listen("127.0.0.1", port) as listener, ThreadPoolExecutor(1) as pool:
        url, logins = address_of(listener), Logins(session.places.auth_file, lambda code: None)
        public = PublicUrl.parse(url) if oauth else None
        app = build_app(session, Hosts(), logins, public, mcp=mcp, stopping=lambda: running.should_exit)
        running = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, timeout_graceful_shutdown=5))
        pool.submit(running.run, [listener])
        try:
            with Web(url, logins) as web:
                yield web
        finally:
            running.should_exit = True


def beside(box, name, stack):
    """Another vault, with the same settings."""
    other = type(box)(box.home.parent, stack)
    other.vault = box.vault.with_name(name)
    other.vault.mkdir()
    stack.callback(other.close)
    return other
