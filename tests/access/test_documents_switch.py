"""Who may read the text of documents. The leak test compares every tool's answers while the switch is off."""

import json
from dataclasses import replace

import pytest

from benchmarks import office_files
from brain import Grant
from brain.access.grants import OWNER
from brain.access.tokens import Tokens
from tests.conftest import Agent

FILES = {"Bank.csv": "day,payee\n2026-01-02,zebra\n", "Money.md": "See [[Bank.csv]].\n"}


def finds(box, grant):
    return Agent(box.engine(), grant).found("zebra") == ["Bank.csv"]


@pytest.mark.parametrize(
    ("entry", "option", "is_open"),
    [
        (None, False, False),
        (None, True, True),
        ({}, False, False),
        ({}, True, False),
        ({"documents": False}, True, False),
        ({"documents": True}, False, True),
    ],
)
def test_an_entry_decides_and_only_without_one_does_the_option(box, entry, option, is_open):
    box.write(FILES)
    if entry is not None:
        box.access(**entry)
    assert finds(box, Grant(documents=option)) == is_open
    assert finds(box, OWNER)
    is_told = any("--documents" in notice for notice in box.engine().ask("status")["notices"])
    assert is_told == ("documents" not in (entry or {}))
    assert box.engine().services.rules.may_leave("Bank.csv", box.engine().index) == (entry == {"documents": True})


def test_a_value_that_is_neither_true_nor_false_opens_nothing(box):
    box.access(documents="no")
    assert '"documents" must be' in box.agent().refused("permission_denied", "list_files")["message"]


def test_a_closed_document_is_still_listed_linked_and_moved_and_says_how_to_open_it(box):
    box.write(FILES)
    box.access(mode="write")
    agent = box.agent()
    [row] = agent.data("list_files")["files"]
    assert (row["path"], row["has_text"], row["embedded_in"]) == ("Bank.csv", False, ["Money.md"])
    assert "--documents" in agent.refused("invalid_request", "read_note", path="Bank.csv")["message"]
    assert "--documents" in agent.call("preview_file", path="Bank.csv")["warnings"][0]
    assert agent.data("search_notes", query="zebra", mode="exact")["unread"] == 1
    agent.data("move_note", path="Bank.csv", to="Account.csv")
    assert "[[Account.csv]]" in (box.vault / "Money.md").read_text(encoding="utf-8")
    agent.refused("invalid_request", "move_note", path="Account.csv", to="Account.txt")


def test_a_description_stays_searchable_whichever_way_the_switch_stands(box):
    box.write({"Lease.docx": office_files.docx("zebra")})
    box.access()
    agent = box.agent(pack="operations")
    asked = agent.data("enrich_file", path="Lease.docx", describe=True)
    ticket = agent.data("operation_status", operation_id=asked["operation_id"], wait=25)
    agent.data("operation_continue", operation_id=asked["operation_id"], token=ticket["token"], text="Our tenancy")
    for is_open in (False, True, False):
        box.access(documents=is_open)
        assert bool(agent.data("preview_file", path="Lease.docx")["text"].count("zebra")) == is_open
        box.sync()
        assert agent.found("tenancy") == ["Lease.docx"]
        assert bool(agent.found("zebra")) == is_open


@pytest.mark.slow
def test_the_commands_set_the_switch_and_a_token_gains_nothing_later(box):
    def stored():
        return json.loads(box.places.access_file.read_bytes()).get("documents")

    def opens(name):
        token = next(token for token in Tokens(box.places.config).all() if token.name == name)
        return finds(box, replace(Grant(), ceiling=token.ceiling))

    box.write(FILES)
    box.access()
    assert box.run("token", "create", "before").returncode == 0
    assert box.run("access", "on", "--mode", "write").returncode == 0 and stored() is None
    assert box.run("access", "on", "--documents").returncode == 0 and stored() is True
    assert box.run("token", "create", "after").returncode == 0
    assert (opens("before"), opens("after")) == (False, True)
    assert box.run("access", "on", "--no-documents").returncode == 0 and stored() is False
    assert not opens("after")
