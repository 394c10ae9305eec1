"""`brain forget` removes what brain holds of a vault, and nothing else."""

import json
import shutil

import pytest

from brain.access.grants import Allowance, Grant, Mode, change_access, check_access, read_access
from brain.access.tokens import Token, Tokens
from brain.base.errors import BrainError
from brain.cli import main
from brain.client.link import Link

SECRET = "zanzibar"


@pytest.fixture
def forget(capsys, tmp_path, monkeypatch):
    """Run the command, and return its JSON."""
    monkeypatch.setenv("HOME", str(tmp_path))

    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit):
            main(["forget", *map(str, words), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def used(box):
    """A vault that is set up, indexed and changed once, beside another that is set up."""
    box.write({"Work/Plan.md": f"The key is in {SECRET}.\n"})
    box.access(mode="write", allowedContexts=["Work"], vaults={str(box.home.with_name("other")): {"mode": "add"}})
    box.agent().data("append_note", path="Work/Plan.md", content="More.")
    box.close()
    return box


def test_a_vault_that_is_gone_is_listed_with_its_sizes_and_leaves_no_trace(used, forget, contents):
    shutil.rmtree(used.vault)
    row, other = forget()["vaults"]
    assert (row["vault"], row["exists"], row["set_up"]) == (str(used.vault), False, True)
    assert row["index_bytes"] > 0 and row["history_bytes"] > 0 and other["index_bytes"] == 0

    forget(used.vault)
    assert not used.places.index_of(used.vault).exists()
    assert (used.places.data_of(used.vault) / "history.sqlite").exists()

    forget(used.vault, "--history")
    assert [row["vault"] for row in forget()["vaults"]] == [other["vault"]]
    stored = b"".join(filter(None, contents(used.home).values()))
    assert SECRET.encode() not in stored and json.dumps(str(used.vault)).encode() not in stored


def test_no_note_changes_and_a_running_engine_is_stopped(used, forget, contents):
    before = contents(used.vault)
    assert used.run("search", SECRET).returncode == 0
    forget(used.vault, "--history")
    assert not Link(used.vault, used.places).is_running and list(used.places.index.iterdir()) == []
    assert contents(used.vault) == before


@pytest.mark.parametrize("file_is_missing", [False, True])
def test_a_client_that_still_names_the_vault_gets_nothing_until_it_is_set_up_again(used, forget, file_is_missing):
    other = used.home.with_name("other")
    if file_is_missing:
        read_access(used.places)
        used.places.access_file.unlink()
    forget(used.vault)
    with pytest.raises(BrainError, match="brain access on --vault"):
        check_access(used.places, used.vault, Grant(Mode.WRITE))
    assert read_access(used.places).vaults == {other: Allowance(Mode.ADD)}

    change_access(used.places, turn_on=used.vault)
    assert check_access(used.places, used.vault, Grant(Mode.WRITE)).mode == Mode.READ
    assert read_access(used.places).is_on(other) is not file_is_missing


def test_a_token_loses_that_vault_and_keeps_its_others(used, forget):
    tokens = Tokens(used.places.config)
    other = used.home.with_name("other")
    secret = tokens.create(Token("laptop", vault=str(used.vault)), Token("laptop", vault=str(other)))
    assert forget(used.vault)["tokens"] == ["laptop"]
    assert tokens.find(secret, used.vault) is None and tokens.find(secret, other)


def test_an_index_whose_vault_is_unknown_is_removed_by_its_name(used, forget):
    shutil.rmtree(used.places.data)
    used.places.access_file.unlink()
    [row] = forget()["vaults"]
    assert row["vault"] is None
    forget(row["name"])
    assert forget()["vaults"] == []


def test_a_folder_of_the_users_under_brains_home_is_no_vaults_data(used, forget):
    note = used.places.data / "notes" / "Mine.md"
    note.parent.mkdir()
    note.write_text("Mine.")
    assert "notes" not in [row["name"] for row in forget()["vaults"]]
    assert not forget("notes", "--history")["ok"] and note.exists()


def test_another_vault_becomes_the_default_only_when_it_is_set_up_and_then_has_one_entry(used, forget):
    other = used.home.with_name("other")
    other.mkdir()
    forget(used.vault)
    assert change_access(used.places, vault=other, allowance=Allowance(Mode.READ)).default is None

    access = change_access(used.places, vault=other, setting_up=True)
    assert access.default == other and access.vaults == {other: Allowance(Mode.READ)}
    assert json.loads(used.places.access_file.read_text())["vaults"] == {}


def test_a_wrong_path_or_a_damaged_access_file_removes_nothing(used, forget):
    for typed in (used.vault / "Work", "", "..", used.places.index):
        assert not forget(typed, "--history")["ok"]
    assert str(used.vault) in forget("nowhere")["error"]["details"]["candidates"]
    used.places.access_file.write_text("{")
    assert "mcp-access.json" in forget(used.vault)["error"]["message"]
    assert (used.places.index_of(used.vault) / "catalogue.sqlite").exists()
