"""Which vault a command uses when none is named."""

import json
import os

import pytest
from mcp import Client, StdioServerParameters

from brain.access.grants import read_access
from brain.access.which_vault import Source, find_vault
from brain.client.link import Link

pytestmark = pytest.mark.slow


@pytest.fixture
def second(box, tmp_path):
    """Another vault that is set up, with a folder of the same name as the first one's."""
    vault = tmp_path.resolve() / "second"
    (vault / "Private").mkdir(parents=True)
    (vault / "Private/Second.md").write_text("walrus", encoding="utf-8")
    box.write({"Private/First.md": "walrus"})
    box.access(vaults={str(vault): {}})
    yield vault
    Link(vault, box.places).stop()


def run(box, *words):
    return box.run(*map(str, words), named=False)


def test_the_innermost_vault_around_the_working_folder_comes_after_a_named_one(box, second, monkeypatch):
    inner = second / "Private"
    box.access(vaults={str(second): {}, str(inner): {}})
    monkeypatch.chdir(inner)

    assert find_vault(box.places, None) == (inner, Source.WORKING_FOLDER)
    assert find_vault(box.places, None, by_folder=False) == (box.vault, Source.DEFAULT_OF_SEVERAL)
    monkeypatch.setenv("BRAIN_VAULT", str(second))
    assert find_vault(box.places, None) == (second, Source.VARIABLE)
    assert find_vault(box.places, str(box.vault)) == (box.vault, Source.OPTION)


def test_inside_a_vault_a_persons_commands_use_it(box, second, monkeypatch):
    monkeypatch.chdir(second / "Private")

    for words in (["search", "walrus"], ["list"], ["call", "list_notes"]):
        done = run(box, *words)
        assert "Second.md" in done.stdout and "default vault" not in done.stderr
    assert str(second) in run(box, "perms", "Private", "--read", "deny").stdout
    run(box, "access", "on", "--mode", "write")

    assert [(vault / ".brain").exists() for vault in (box.vault, second)] == [False, True]
    assert [read_access(box.places).vaults[vault].mode for vault in (box.vault, second)] == ["read", "write"]


@pytest.mark.anyio
async def test_a_server_never_goes_by_the_working_folder(box, second):
    server = StdioServerParameters(command=box.executable, args=["mcp"], env=dict(os.environ), cwd=second)
    async with Client(server) as client:
        notes = (await client.call_tool("list_notes", {})).structured_content["data"]["notes"]

    assert [note["path"] for note in notes] == ["Private/First.md"]


def test_outside_every_vault_the_default_is_named_and_no_rule_is_changed(box, second):
    before = box.places.access_file.read_bytes()

    done = run(box, "search", "walrus")
    assert "First.md" in done.stdout and f"default vault, {box.vault}" in done.stderr
    for words in (["perms", "Private", "--read", "deny"], ["access", "on", "--mode", "write"]):
        refused = run(box, *words)
        assert refused.returncode == 1 and "--vault" in refused.stderr and str(second) in refused.stderr

    assert not (box.vault / ".brain").exists() and box.places.access_file.read_bytes() == before


def test_among_all_vaults_one_that_is_off_is_left_out_and_named(box, second):
    run(box, "access", "off")
    run(box, "access", "on", "--vault", second)

    reply = json.loads(run(box, "call", "search_notes", '{"query": "walrus"}', "--all-vaults").stdout)

    assert [hit["path"] for hit in reply["data"]["results"]] == ["Private/Second.md"]
    assert "off for this vault" in reply["coverage"]["reason"]


@pytest.mark.parametrize("was_read", [True, False])
def test_the_engine_can_be_stopped_while_the_access_file_is_damaged(box, second, was_read):
    run(box, "reindex")
    box.places.access_file.write_text("{", encoding="utf-8")
    if not was_read:
        box.places.kept_access_file.unlink()

    assert run(box, "stop").stdout == "The engine has stopped.\n"
    assert not Link(box.vault, box.places).is_running
