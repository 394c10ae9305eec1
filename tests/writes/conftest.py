import pytest

from brain.base.settings import Settings
from brain.history import approvals
from brain.history.store import Store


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


@pytest.fixture
def guard(box):
    """Put these tools, and no others, under approval."""

    def write(*tools):
        box.places.config.mkdir(parents=True, exist_ok=True)
        others = [tool for tool in Settings().guarded_tools if tool not in tools]
        settings = f"guarded_tools = {list(tools)}\nunguarded_tools = {others}\n"
        box.places.settings_file.write_text(settings, encoding="utf-8")

    return write
