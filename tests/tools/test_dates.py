"""The times that notes are of: periods, the last save, dated headings and the time of day."""

import os
import time

import pytest

from brain.features import all_tools
from indexer.notes.parse import parse


@pytest.mark.parametrize(
    ("name", "since", "until"),
    [
        ("Weeks/2024-W11", "2024-03-11", "2024-03-17"),
        ("2025-W01", "2024-12-30", "2025-01-05"),
        ("2022-W53", "2022-12-26", "2023-01-01"),
        ("2024/W11", "2024-03-11", "2024-03-17"),
        ("Week 11, 2024 review", "2024-03-11", "2024-03-17"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("2024/03", "2024-03-01", "2024-03-31"),
        ("2024/03-March", "2024-03-01", "2024-03-31"),
        ("März 2024", "2024-03-01", "2024-03-31"),
        ("journal.2024.03", "2024-03-01", "2024-03-31"),
        ("2024-Q2", "2024-04-01", "2024-06-30"),
        ("Years/2024", "2024-01-01", "2024-12-31"),
        ("2024-03-05", "2024-03-05", "2024-03-05"),
        ("5 March 2024", "2024-03-05", "2024-03-05"),
        ("2024/03/05", "2024-03-05", "2024-03-05"),
    ],
)
def test_a_name_gives_the_period(name, since, until):
    assert tuple(map(str, parse(f"{name}.md", "Text.").period)) == (since, until)


@pytest.mark.parametrize("name", ["1984", "2048", "Invoice 2024-03", "2024-13", "2024-W54", "2024/May Lee", "Top 2024"])
def test_a_name_that_only_looks_like_a_period_gives_none(name):
    assert parse(f"{name}.md", "Text.").period is None


def test_a_property_dates_a_note_unless_its_whole_name_is_a_period():
    text = "---\ncreated: 2023-12-20\n---\nText."
    assert str(parse("2024-Q1.md", text).date) == "2024-01-01"
    assert str(parse("Q1 2024 plans.md", text).date) == "2023-12-20"


def test_a_periodic_note_fits_any_time_that_overlaps_it_and_ranks_behind_that_days_own(box):
    box.write({f"{name}.md": "Built the coop." for name in ("2024-W11", "2024-W30", "2024", "2024-03-14", "2023")})
    agent = box.agent()
    listed = agent.data("list_notes", since="2024-03-15", until="2024-03-16")["notes"]
    assert {note["path"]: note["date"] for note in listed} == {"2024-W11.md": "2024-03-11", "2024.md": "2024-01-01"}
    first, *longer = agent.found("the coop on 14 March 2024")[:3]
    assert first == "2024-03-14.md"
    assert set(longer) == {"2024-W11.md", "2024.md"}


def test_modified_since_goes_by_the_last_save_whatever_date_a_note_states(box):
    box.write({"Edited.md": "---\ncreated: 2019-01-01\n---\nCoop.", "Earlier.md": "Coop.", "2999-01-01.md": "Coop."})
    five_hours_ago = time.time() - 5 * 3600
    os.utime(box.vault / "Earlier.md", (five_hours_ago, five_hours_ago))
    os.utime(box.vault / "2999-01-01.md", (1_600_000_000, 1_600_000_000))  # 2020-09-13, at 12:26 UTC
    agent = box.agent()
    assert agent.found("coop", modified_since="2h") == ["Edited.md"]
    for since in ("7d", "2020-10", "2020-09-13T12:30Z"):
        assert sorted(agent.found("coop", modified_since=since)) == ["Earlier.md", "Edited.md"]
    for since in ("2020", "2020-09-13T12:20Z"):
        assert len(agent.found("coop", modified_since=since)) == 3
    assert "modified_since" in agent.refused("invalid_request", "list_notes", modified_since="lately")["message"]


def test_an_export_without_modified_since_asks_what_a_stored_approval_holds():
    export = all_tools()["export_notes"]
    assert export.asked({"since": "", "modified_since": ""}) == {"since": ""}
    assert export.asked({"modified_since": "7d"}) == {"modified_since": "7d"}
