"""The times that notes are of: periods, the last save, dated headings and the time of day."""

import os
import re
import time

import pytest

from brain.features import all_tools
from indexer.notes.dated_parts import dated_parts
from indexer.notes.parse import parse
from indexer.notes.time_of_day import time_of_day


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


@pytest.mark.parametrize(
    "name", ["1984", "2048", "Invoice 2024-03", "2024-13", "2024-W54", "2024/May Lee", "Top 2024", "2011-12 season"]
)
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


@pytest.mark.parametrize(
    ("own", "headings", "periods"),
    [
        ("", "# 2022|## June|### 14th|#### Lunch|## Ideas", ["2022-06", "2022-06-14", "None"]),
        ("", "## [[2024-03-05]] Standup|## v1.2 (7 March 2024)", ["2024-03-05", "2024-03-07"]),
        ("", "## 2024-03|### Tuesday 5|## Trips in Mai 2024", ["2024-03", "2024-03-05", "2024-05"]),
        ("", "## 30 December 2023|## 2 January", ["2023-12-30", "2024-01-02"]),
        ("2022-05-03", "## April|## January|## October|## May", ["2023-04", "2023-01", "2022-10", "2022-05"]),
        ("2022-11-03", "## November|## December|## January", ["2022-11", "2022-12", "2023-01"]),
        ("2022-09-30", "## January|## September", ["2022-01", "2022-09"]),
        ("2022-06-01", "## June 4th - July 7th: away", ["2022-06-04 to 2022-07-07"]),
        ("2022-06-01", "## Fri, 3 June|## June 31st", ["2022-06-03", "None"]),
        ("2022-06-01", "# July 2022 plans|## May|## March 3 miles|## 1st|## 03/04/2022", []),
        ("", "## June|## July", []),
        ("", "# Meeting of 2024-03-05|## Jan|## May", ["2024-03-05"]),
    ],
)
def test_headings_date_the_parts_under_them(own, headings, periods):
    text = f"---\ndate: {own}\n---\n" + "".join(f"{heading}\n\nText.\n\n" for heading in headings.split("|"))
    assert [str(part.period) for part in dated_parts(parse("Log.md", text))] == periods


def test_a_question_about_a_time_gets_that_part_of_a_log_with_its_date(box):
    jobs = {"August": "website", "June 20th": "installer", "June 3rd": "router", "February": "cache"}
    entries = (f"## {when}\n\nWorked on the {job}. {f'The {job} was slow. ' * 8}\n\n" for when, job in jobs.items())
    box.write({"Log.md": "---\ndate: 2022-02-01\n---\n" + "".join(entries)})
    box.agent()
    box.close()  # The dates must outlast a restart.
    agent = box.agent()
    data = agent.data("context_for_query", query="What did I work on in summer 2022?", budget_tokens=190)
    assert re.findall(r"^\[.*", data["text"], re.MULTILINE) == [
        "[1] Log.md, 2022-08, lines 4-6",
        "[lines 8-10, 2022-06-20]",
        "[lines 12-14, 2022-06-03]",
    ]
    assert data["sources"][0]["date"] == "2022-08-01"
    [hit] = agent.data("search_notes", query="work on 2022-06-03")["results"]
    assert "router" in hit["snippet"]
    assert hit["date"] == "2022-06-03"
    whole = agent.data("context_for_query", since="2022")
    assert whole["text"].startswith("[1] Log.md, 2022-02-01, lines 1-")


@pytest.mark.parametrize(
    ("name", "properties", "stated"),
    [
        ("Call", "date: 2024-03-07T09:15", "09:15"),
        ("Call", "date: 2024-03-07 21:15:02", "21:15"),
        ("Call", "date created: Thursday, March 7th 2024, 9:15:02 pm", "21:15"),
        ("Call", "created: 2024-03-07 12:05 AM", "00:05"),
        ("Call", "date: 2024-03-07\ntime: 14:30", "14:30"),
        ("2024-03-07 1430 Call", "", "14:30"),
        ("202403071430", "", "14:30"),
        ("Memo 2024-03-07 at 2.30.11 PM", "", "14:30"),
        ("2024-03-07", "", ""),
        ("2024-03-07 2599", "", ""),
        ("Call", "date: 2024-03-07T00:00:00Z", ""),
        ("Call", "date: 2024-03-07\ncreated: 2024-03-01 08:00", ""),
        ("2024-W10", "created: 2024-03-04 08:00", ""),
    ],
)
def test_a_property_or_the_name_gives_the_time_of_day(name, properties, stated):
    assert time_of_day(parse(f"{name}.md", f"---\n{properties}\n---\nText.")) == stated


def test_a_citation_has_the_time_of_day_only_beside_another_note_of_that_day(box):
    moments = {"Late": "2024-03-07 16:40", "Soon": "2024-03-07 09:15", "Next": "2024-03-08 10:00"}
    box.write({f"{name}.md": f"---\ndate: {when}\n---\nThe launch: {name}." for name, when in moments.items()})
    agent = box.agent()

    def cited(**arguments):
        return re.findall(r"\] (.*), lines", agent.data("context_for_query", **arguments)["text"])

    in_order = ["Soon.md, 2024-03-07 09:15", "Late.md, 2024-03-07 16:40", "Next.md, 2024-03-08"]
    assert cited(since="2024") == in_order
    assert set(cited(query="launch")) == set(in_order)
    assert cited(query="late", until="2024-03-07") == ["Late.md, 2024-03-07"]
