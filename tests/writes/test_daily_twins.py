"""A day gets one note, where and as its app would name it."""

from datetime import date, datetime

import pytest

from indexer.apps.app import AppFiles
from indexer.apps.known import read_settings
from indexer.base.files import Stamp
from indexer.describe import describe
from indexer.queries.daily_notes import DailyNotes
from indexer.records import Entry

DAILY = ".obsidian/daily-notes.json"
PERIODIC = ".obsidian/plugins/periodic-notes/data.json"
CALENDAR = ".obsidian/plugins/calendar/data.json"
PLUGINS = ".obsidian/community-plugins.json"
SETS = [{"id": name, "day": {"enabled": True, "folder": name, "format": "DD.MM.YYYY"}} for name in ("Work", "Home")]
WEEKLY = {DAILY: {"format": "gggg-[W]ww/YYYY-MM-DD"}}
SUNDAY = datetime(2024, 3, 10, 9, 5)


def daily_notes(box, settings, names):
    box.write(settings)
    read = read_settings(AppFiles(box.vault))
    entries = (Entry(0, f"{name}.md", "note", Stamp(0, 0, 0), "", dialect=read.dialect) for name in names)
    return DailyNotes(read, [describe(entry, "Text.").entry for entry in entries])


@pytest.mark.parametrize(
    ("settings", "others", "right"),
    [
        ({DAILY: {"format": "YYYY/MMMM/YYYY-MMM-DD"}}, ["2024/Februar/2024-Feb.-28"], "2024/März/2024-März-10"),
        ({DAILY: {"format": "YYYY-MM-DD ddd"}}, ["2024-03-08 vr.", "2024-03-07 do."], "2024-03-10 zo."),
        ({DAILY: {"format": "MMMM/D MMMM YYYY"}}, ["февраль/2 февраля 2024"], "март/10 марта 2024"),
        ({DAILY: {"format": "dddd Do MMMM YYYY"}}, ["vendredi 2 février 2024"], "dimanche 10 mars 2024"),
        ({DAILY: {"format": "YYYY年M月D日 dddd"}}, ["2024年3月8日 星期五"], "2024年3月10日 星期日"),
        ({DAILY: {"format": "MMMM/YYYY-MM-DD"}}, ["April/2023-04-02"], "March/2024-03-10"),
        ({DAILY: {"format": "MMMM/YYYY-MM-DD"}, CALENDAR: {"localeOverride": "pt-br"}}, [], "março/2024-03-10"),
        (WEEKLY, [], "2024-W11/2024-03-10"),
        (WEEKLY, ["2024-W09/2024-03-03"], "2024-W10/2024-03-10"),
        (WEEKLY | {CALENDAR: {"weekStart": "monday"}}, [], "2024-W10/2024-03-10"),
        (WEEKLY | {CALENDAR: {"localeOverride": "en-gb"}}, [], "2024-W10/2024-03-10"),
        (WEEKLY | {CALENDAR: {"localeOverride": "nowhere", "weekStart": 1}}, [], "2024-W11/2024-03-10"),
        ({DAILY: {"format": "yyyy-MM-DD HHmm"}}, [], "2024-03-10 0905"),
        ({PERIODIC: {"activeCalendarSet": "Home", "calendarSets": SETS}}, [], "Home/10.03.2024"),
        ({PERIODIC: {"calendarSets": SETS}, DAILY: {"folder": "Days"}, PLUGINS: "[]"}, [], "Days/2024-03-10"),
        ({DAILY: '{"folder": "Days",}'}, ["Log/2024/02-Feb/28.02.2024"], "Log/2024/03-Mar/10.03.2024"),
        ({"dendron.yml": "journal:\n  dailyDomain: me\n  dateFormat: y.MM.dd.EEE\n"}, [], "me.journal.2024.03.10.Sun"),
        (
            {"dendron.yml": "workspace:\n  vaults:\n    - {fsPath: ., selfContained: true}\n"},
            [],
            "notes/daily.journal.2024.03.10",
        ),
        (
            {"dendron.yml": "workspace:\n  vaults: [{fsPath: a}, {fsPath: b}]\n  journal: {dailyVault: b}\n"},
            [],
            "b/daily.journal.2024.03.10",
        ),
        ({"logseq/config.edn": """{:journal/file-name-format "yyyy'y'MM_dd"}"""}, [], "journals/2024y03_10"),
    ],
)
def test_a_new_daily_note_is_named_as_the_app_would_name_it(box, settings, others, right):
    assert daily_notes(box, settings, others).new_path(SUNDAY) == f"{right}.md"


@pytest.mark.parametrize(
    ("daily", "own", "other"),
    [
        ({"format": "YYYY/MMMM/DD dddd"}, "2024/marzec/10 niedziela", "2024/marzec/10 things to do"),
        ({"format": "[W]ww/YYYY-MM-DD"}, "W10/2024-03-10", "Calls/2024-03-10"),
        ({"format": "YYYY-MM-DD HH.mm"}, "2024-03-10 07.45", "2024-03-10 Trip"),
        ({"format": "YYYY-MM-DD ddd"}, "2024-03-10 vas", "2024-03-10 Trip"),
        ({"format": "GGGG-[W]WW-E"}, "2024-W10-7", "2024-W10-6"),
        ({"folder": "Days"}, "Days/٢٠٢٤-٠٣-١٠", "Days/٢٠٢٤-٠٣-١١"),
        ({"folder": "Days"}, "Days/2024/03/2024-03-10", "Days/Work/2024-03-10"),
        ({"folder": "Days"}, "Days/Archive/10 March 2024", "2024-03-10"),
        ({}, "Calendar/Daily notes/2024-03-10", "Meetings/2024-03-10"),
    ],
)
def test_a_days_own_note_is_told_from_others_of_that_day(box, daily, own, other):
    assert daily_notes(box, {DAILY: daily}, [own, other]).of_day(date(2024, 3, 10)) == [f"{own}.md"]


def test_every_tool_means_the_note_that_exists_and_a_new_one_starts_in_its_language(box):
    settings = {DAILY: {"format": "YYYY/MMMM/YYYY-MM-DD", "template": "Form"}, "Form.md": "# {{date:dddd}}\n"}
    box.write(settings | {"2024/März/2024-03-07.md": "- Werkstatt\n"})
    agent = box.agent("write")

    assert agent.data("append_note", daily="2024-03-07", content="- Paket")["created"] is False
    assert agent.data("read_note", daily="2024-03-07")["content"] == "- Werkstatt\n- Paket\n"
    assert agent.data("append_note", daily="2024-05-01", content="Frei")["path"] == "2024/Mai/2024-05-01.md"
    assert (box.vault / "2024/Mai/2024-05-01.md").read_text() == "# Mittwoch\n\nFrei\n"


def test_a_note_that_is_not_indexed_yet_gets_no_twin(box):
    box.write({DAILY: {"format": "YYYY-MM-DD HHmm"}})
    agent = box.agent("write")
    (box.vault / "2024-03-07 0815.md").write_text("Woke.\n")

    assert agent.data("append_note", daily="2024-03-07", content="Ate.")["path"] == "2024-03-07 0815.md"

    box.write({"2024-03-07 2200.md": "Slept.\n"})
    error = agent.refused("ambiguous_target", "append_note", daily="2024-03-07", content="x")
    assert error["details"]["candidates"] == ["2024-03-07 0815.md", "2024-03-07 2200.md"]


def test_without_settings_the_journal_is_found_and_a_note_apart_from_it_is_told_where_to_go(box):
    today = f"Daily/{date.today()}.md"
    box.write({today: "x\n", "Daily/2023-09-30.md": "y\n", "Templates/Project.md": "z\n"})
    agent = box.agent("write")

    status = agent.data("vault_status")
    assert (status["daily_note"], status["templates"]) == (today, ["Templates/Project.md"])
    assert agent.data("append_note", daily="2023-09-30", content="x")["path"] == "Daily/2023-09-30.md"
    reply = agent.call("append_note", daily="2023-10-01", content="x")
    assert reply["data"]["path"] == "2023-10-01.md"
    assert "'Daily/2023-10-01.md'" in reply["warnings"][0]


def test_a_new_daily_note_beside_another_of_its_day_is_a_warning(box):
    box.write({DAILY: {"folder": "Days"}, "Days/2024-03-07 Trip.md": "x"})

    reply = box.agent("write").call("append_note", daily="2024-03-07", content="x")

    assert reply["data"]["path"] == "Days/2024-03-07.md"
    assert "same day" in reply["warnings"][0]


def test_a_denied_journal_leaves_no_trace(box):
    box.write({"Diary/2024-03-06.md": "x\n", "Diary/2024-03-07.md": "x\n"})
    box.rules({"Diary": {"read": False}})

    reply = box.agent("write").call("append_note", daily="2024-03-07", content="x")

    assert reply["data"]["path"] == "2024-03-07.md"
    assert not reply.get("warnings")


@pytest.mark.parametrize(("file", "text"), [(DAILY, '{"folder": "Days",}'), ("dendron.yml", "workspace: [")])
def test_a_write_under_broken_settings_names_the_file(box, file, text):
    box.write({file: text})

    assert file in box.agent("write").call("append_note", daily="2024-03-07", content="x")["warnings"][0]
