"""What a released brain stored opens whole in this one."""

import json
import shutil
from pathlib import Path

import pytest

from brain import Engine
from brain.access import password
from brain.access.audit import read_log
from brain.access.token_upgrade import upgrade_tokens
from brain.access.tokens import Tokens
from brain.base.settings import read_settings
from tests.conftest import Agent
from tests.release.store import LATER_NOTES, NOTES, PASSWORD, VAULT

STORED = Path(__file__).with_name("stored")
SAMPLES = sorted(sample.name for sample in STORED.iterdir())


@pytest.fixture(params=SAMPLES)
def replies(request, box):
    sample, places = STORED / request.param, box.places
    homes = {"config": places.config, "data": places.data_of(box.vault), "index": places.index_of(box.vault)}
    for name, folder in (homes | {"vault": box.vault}).items():
        shutil.copytree(sample / name, folder, dirs_exist_ok=True)
    for file in [*places.config.iterdir(), *homes["data"].glob("vault.json")]:
        file.write_text(file.read_text(encoding="utf-8").replace(VAULT, box.vault.as_posix()), encoding="utf-8")
    return json.loads((sample / "replies.json").read_text(encoding="utf-8"))


def test_settings_the_password_and_the_log(box, replies):
    settings = read_settings(box.places)
    assert (settings.model, settings.idle_minutes) == ("mini", 3)
    assert password.matches(password.stored_hash(box.places.auth_file), PASSWORD)
    assert [entry["tool"] for entry in read_log(box.places)][-2:] == ["move_note", "append_note"]


def test_the_owner_reads_the_whole_history_before_and_after_its_migration(box, replies):
    ask = box.engine().ask
    stored = [ask("change", id=change["id"]) for change in ask("history")["changes"]]
    descriptions = {change["id"]: change["description"] for change in stored}
    assert descriptions[replies["append"]["change_id"]] == "Appended to Work/Plan.md"
    assert descriptions[replies["move"]["change_id"]].startswith("Moved ")

    box.agent().data("write_note", path="Later.md", content="The first write migrates the history.")

    assert [ask("change", id=change["id"]) for change in ask("history")["changes"][1:]] == stored


def test_history_keys_and_approvals(box, replies):
    agent = box.agent()
    assert (
        agent.data("append_note", path="Work/Plan.md", content="Then paint.", idempotency_key="once")
        == replies["append"]
    )
    for change in ("move", "append"):
        agent.data("undo_change", change_id=replies[change]["change_id"])
    assert {name: (box.vault / name).read_bytes() for name in NOTES} == NOTES
    agent.data("delete_note", path="Work/Old.md", approval_id=replies["approval"]["approval_id"])
    assert not (box.vault / "Work/Old.md").exists()


def test_a_denied_folder_stays_denied_even_if_it_was_renamed_meanwhile(box, replies):
    (box.vault / "Diary").rename(box.vault / "Days")
    assert box.agent().found("picnic") == []
    assert [hit.path for hit in box.engine().index.search("picnic")] == ["Days/Monday.md"]


@pytest.mark.parametrize("replies", SAMPLES[2:], indirect=True)
@pytest.mark.parametrize("loss", ["..brainignore.icloud", ".stashed"])
def test_ignore_patterns_hold_though_their_file_left_before_the_upgrade(box, replies, loss):
    (box.vault / ".brainignore").rename(box.vault / loss)
    assert box.agent().found("outline") == []


@pytest.mark.parametrize("replies", SAMPLES[1:], indirect=True)
def test_tokens_a_folders_move_and_a_followed_folder(box, replies):
    agent = box.agent()
    upgrade_tokens(box.places)
    token = Tokens(box.places.config).find(replies["token"], box.vault)
    assert (token.mode, token.contexts, token.vault) == ("write", ("Work",), str(box.vault))
    assert agent.found("confession") == []
    agent.data("undo_change", change_id=replies["folder"]["change_id"])
    assert all((box.vault / name).read_bytes() == LATER_NOTES[name] for name in ("Boats/Skiff.md", "Harbour.md"))


def test_the_index_descriptions_and_operations(box, replies):
    with Engine(box.vault, places=box.places, model="mini", watch=False) as engine:
        assert engine.index.wait(600)
        agent = Agent(engine, box.grant())
        assert agent.found("repairing a boat", mode="semantic")[0] == "Work/Plan.md"
        assert agent.found("meadow", mode="keyword") == ["Work/Field.png"]
        assert agent.data("operation_status", operation_id=replies["operation"]["operation_id"])["state"] == "completed"


@pytest.mark.parametrize("replies", SAMPLES[2:], indirect=True)
def test_the_vectors_are_kept(box, replies):
    with Engine(box.vault, places=box.places, model="mini", watch=False) as engine:
        assert engine.index.wait(600)
        assert (engine.index.counts["added"], engine.index.counts["embedded"]) == (7, 0)
