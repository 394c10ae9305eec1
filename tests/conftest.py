"""Real files, indexes and engines. No test sees the user's own settings, and none leaves an engine behind."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from brain import Engine, Grant, Session
from brain.access.grants import Mode, Pack, ToolSet
from brain.base.places import Places
from brain.client.link import Link
from brain.history import approvals
from brain.history.store import Store
from tests.reply_types import checked

EXECUTABLE = shutil.which("brain", path=Path(sys.executable).parent)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("BRAIN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BRAIN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("BRAIN_MODEL", "none")


class Agent:
    """Calls tools in this process, through the gate."""

    def __init__(self, engine, grant):
        self.engine, self.grant = engine, grant

    def call(self, tool, /, **arguments):
        return checked(tool, self.engine.call(tool, arguments, self.grant))

    def data(self, tool, /, **arguments):
        envelope = self.call(tool, **arguments)
        assert envelope["ok"], envelope
        return envelope["data"]

    def refused(self, code, tool, /, **arguments):
        envelope = self.call(tool, **arguments)
        assert envelope.get("error", {}).get("code") == code, envelope
        return envelope["error"]

    def found(self, query, **arguments):
        return [hit["path"] for hit in self.data("search_notes", query=query, **arguments)["results"]]


class Box:
    """A vault with a BRAIN_HOME of its own. Use either `agent` and `engine`, or the engine's real process."""

    executable = EXECUTABLE

    def __init__(self, folder, stack):
        self.vault, self.home = folder.resolve() / "vault", folder.resolve() / "home"
        self.places, self._stack, self._engine = Places.under(self.home), stack, None
        self.vault.mkdir(exist_ok=True)

    def write(self, files):
        """Write text, bytes or JSON by path, or with None remove. An engine in this process sees it at once."""
        for name, content in files.items():
            path = self.vault / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                text = json.dumps(content) if isinstance(content, dict) else content
                path.write_bytes(text.encode() if isinstance(text, str) else text)
        if self._engine:
            self.sync()

    def sync(self):
        self._engine.index.sync()
        assert self._engine.index.wait(600), self._engine.index.backlog.error

    def rules(self, entries):
        self.write({".brain/folder-meta.json": {"version": 1, "mcp": entries}})

    def access(self, **entry):
        self.places.config.mkdir(parents=True, exist_ok=True)
        stored = {"version": 1, "enabled": True, "notesDir": str(self.vault), **entry}
        self.places.access_file.write_text(json.dumps(stored), encoding="utf-8")

    def engine(self, model="none"):
        """Open in this process, with no watcher, once words and vectors are complete."""
        if not self._engine:
            self._engine = Engine(self.vault, places=self.places, model=model, watch=False)
            self.sync()
            if model == "mini":
                assert self._engine.index.reranking.wait(600), self._engine.index.reranking.status
        return self._engine

    def close(self):
        """Close the engine in this process. The next `engine` or `agent` opens it again."""
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def agent(self, mode=None, pack=None, tools="notes", model="none"):
        return Agent(self.engine(model), self.grant(mode, pack, tools))

    @staticmethod
    def grant(mode=None, pack=None, tools="notes"):
        return Grant(mode and Mode(mode), pack and Pack(pack), ToolSet(tools))

    def session(self, mode=None, pack=None, tools="notes"):
        return self._stack.enter_context(Session(self.vault, self.grant(mode, pack, tools), places=self.places))

    def run(self, *words, stdin="", named=True):
        """The installed command, with no controlling terminal."""
        command = [EXECUTABLE, *words, *(["--vault", str(self.vault)] if named else [])]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", start_new_session=True)

    def client(self, *options, mode="auto"):
        """The SDK's client over real stdio, for `async with`."""
        words = ["mcp", "--vault", str(self.vault), *options]
        return Client(StdioServerParameters(command=EXECUTABLE, args=words, env=dict(os.environ)), mode=mode)


@pytest.fixture
def box(tmp_path):
    with ExitStack() as stack:
        made = Box(tmp_path, stack)
        yield made
        made.close()
    Link(made.vault, made.places).stop()


@pytest.fixture(scope="session")
def contents():
    """Every file's bytes, and None for every folder, hidden ones included."""

    def read(root):
        return {
            path.relative_to(root).as_posix(): None if path.is_dir() else path.read_bytes() for path in root.rglob("*")
        }

    return read


@pytest.fixture
def approved(box):
    """Ask for a call's approval, grant it as `brain approve` would, and return the arguments that use it."""

    def approve(agent, tool, /, **arguments):
        ticket = agent.refused("approval_required", tool, **arguments)["details"]["approval_id"]
        with Store(box.places.data_of(box.vault)).transaction(write=True) as db:
            approvals.decide(db, ticket, "approved")
        return arguments | {"approval_id": ticket}

    return approve


@pytest.hookimpl(wrapper=True)
def pytest_terminal_summary(terminalreporter):
    """The run ends by naming what it skipped. Each reason says how to get what is missing."""
    result = yield
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.getreports("skipped"))
    if reasons:
        terminalreporter.section("skipped")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:4}  {reason}")
    return result
