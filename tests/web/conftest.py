"""Real `brain serve` processes on loopback. Starting one takes seconds, so most tests share one."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest

from brain.access.grants import OWNER
from brain.access.password import set_password
from brain.access.tokens import Token, Tokens
from brain.client.link import Link
from brain.client.session import Session
from tests.conftest import Box
from tests.inprocess import bearer

EXAMPLE = Path(__file__).parents[2] / "examples" / "vault"


class Served:
    password = "correct horse"

    def __init__(self, box, process, output):
        self.box, self.process, self._output = box, process, output
        # The terminal's lines are the server's way of saying that it listens.
        self.printed = ""
        for line in process.stdout:
            self.printed += line
            if found := re.search(r"(http://\S+)/#link=", line):
                self.url, self._link = found[1], line
                break
        else:
            pytest.fail(f"The server did not start: {self.stderr()}")
        os.set_blocking(process.stdout.fileno(), False)
        self.http = httpx2.Client(base_url=self.url, trust_env=False, timeout=120)

    def stderr(self):
        return self._output.read_text(encoding="utf-8")

    def link(self):
        """The newest one-time link."""
        self.http.get("/api/auth/status")
        self._link += (self.process.stdout.buffer.read() or b"").decode()
        return re.findall(r"http://\S+#link=\S+", self._link)[-1]

    def set_password(self, password=password):
        set_password(self.box.places.auth_file, password)

    def agent(self):
        """The headers of an agent with a new token, which the access file alone limits."""
        tokens = Tokens(self.box.places.config)
        return bearer(tokens.create(Token(tokens.free_name("agent"), vault=str(self.box.vault))))

    def login(self, password=password):
        """An agent's headers."""
        return {
            "Authorization": f"Bearer {self.http.post('/api/auth/login', json={'password': password}).json()['token']}"
        }

    def owner(self):
        """The console's headers."""
        reply = self.http.post("/api/auth/console", json={"link": self.link().partition("=")[2]})
        self.http.cookies.clear()
        return {"Cookie": reply.headers["set-cookie"].partition(";")[0], "X-Console-Key": reply.json()["key"]}

    def write(self, files):
        self.box.write(files)
        with Session(self.box.vault, OWNER, places=self.box.places) as session:
            session.ask("reindex")


@contextmanager
def serving(box, *words, model="none"):
    output = box.home.with_name("stderr.txt")
    env = {name: value for name, value in os.environ.items() if not name.startswith("BRAIN_")}
    env |= {"BRAIN_HOME": str(box.home), "BRAIN_MODEL": model}
    command = [box.executable, *words, "--vault", str(box.vault), "--port", "0"]
    with (
        output.open("w") as errors,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8") as process,
    ):
        try:
            served = Served(box, process, output)
            with served.http:
                yield served
        finally:
            process.terminate()


@pytest.fixture
def serve(box):
    """Start a server of the test's own, on `box`."""
    with ExitStack() as stack:
        yield lambda *words: stack.enter_context(serving(box, *words))


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    with ExitStack() as stack:
        box = Box(tmp_path_factory.mktemp("served"), stack)
        shutil.copytree(EXAMPLE, box.vault, dirs_exist_ok=True)
        stack.callback(Link(box.vault, box.places).stop)
        yield stack.enter_context(serving(box, "serve", model="mini"))


@pytest.fixture
def served(_shared, monkeypatch):
    """The example vault with a real model, in write mode and with no password or token. Keep new notes in Scratch."""
    box = _shared.box
    monkeypatch.setenv("BRAIN_HOME", str(box.home))
    monkeypatch.setenv("BRAIN_MODEL", "mini")
    box.access(mode="write")
    box.places.auth_file.unlink(missing_ok=True)
    Tokens(box.places.config).file.unlink(missing_ok=True)
    box.places.log_file.unlink(missing_ok=True)
    shutil.rmtree(box.vault / "Scratch", ignore_errors=True)
    _shared.write({".brain/folder-meta.json": (EXAMPLE / ".brain/folder-meta.json").read_bytes()})
    _shared.http.get("/api/auth/status")
    yield _shared
    assert "Traceback" not in _shared.stderr()
