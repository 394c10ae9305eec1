from datetime import UTC, date, datetime

import pytest

from indexer import Filters
from indexer.notes.dialect import Dialect
from indexer.notes.moment import format_moment, parse_day
from indexer.notes.parse import parse


@pytest.mark.parametrize(
    ("pattern", "spelled"),
    [
        ("YYYY/MM-MMMM/YYYY-MM-DD ddd", "2023/12-December/2023-12-31 Sun"),
        ("dddd, MMMM Do [of] YYYY", "Sunday, December 31st of 2023"),
        ("gggg-[W]ww", "2024-W01"),
        ("GGGG-[W]WW Wo [Q]Q", "2023-W52 52nd Q4"),
        ("h:mm A kk Z", "12:05 AM 24 +00:00"),
        ("yyyy-MM-DD y N YYYYYY", "2023-12-31 2023 AD +002023"),
        ("l|ll|llll", "12/31/2023|Dec 31, 2023|Sun, Dec 31, 2023 12:05 AM"),
    ],
)
def test_moments_tokens_are_filled(pattern, spelled):
    assert format_moment(datetime(2023, 12, 31, 0, 5, tzinfo=UTC), pattern) == spelled


@pytest.mark.parametrize("pattern", ["YYYY/MM/DD", "MM-DD-YY", "YYYY/[W]ww/dddd Do MMM YYYY", "YYYYMMDD", "YYYY-DDDD"])
def test_a_day_is_read_back_from_its_format(pattern):
    assert parse_day(format_moment(datetime(2026, 3, 5), pattern), pattern) == date(2026, 3, 5)
    assert parse_day("Shopping", pattern) is None


@pytest.mark.parametrize(
    ("path", "text", "daily", "day"),
    [
        ("a.md", "---\nDate_Created: Thursday, March 5th 2026, 9:14:03 am\n---\n", "", date(2026, 3, 5)),
        ("Log/2026/03/05.md", "", "", date(2026, 3, 5)),
        ("Log/2026/03-March/05 Thursday.md", "", "", date(2026, 3, 5)),
        ("2026/March/5.md", "", "", date(2026, 3, 5)),
        ("2026-03-05 Offsite/Agenda.md", "", "", date(2026, 3, 5)),
        ("2025/01/02/2026-03-05.md", "", "", date(2026, 3, 5)),
        ("05-03-2026.md", "", "DD-MM-YYYY", date(2026, 3, 5)),
        ("05-03-2026.md", "", "MM-DD-YYYY", date(2026, 5, 3)),
        ("5. März 2026.md", "", "D. MMMM YYYY", date(2026, 3, 5)),
        ("5. März 2026.md", "", "", date(2026, 3, 5)),
        ("a.md", "---\ndate: 5 de septiembre de 2026\n---\n", "", date(2026, 9, 5)),
        ("5 août 2026.md", "", "", date(2026, 8, 5)),
        ("5 ways 2026.md", "", "", None),
        ("05-03-2026.md", "", "", None),
        ("2026/03/5 ways to bake.md", "", "", None),
    ],
)
def test_a_notes_date_comes_from_a_property_its_name_or_its_folders(path, text, daily, day):
    assert parse(path, text, Dialect(daily_format=daily)).date == day


def aside(index, filters=None):
    with index.view() as whole:
        view = whole.where(filters or Filters())
        assert {entry.id for entry in view.in_use.entries} == {entry.id for entry in view.entries} - view.set_aside
        return sorted(view[number].path for number in view.set_aside)


def test_excluded_files_and_templates_are_set_aside_unless_the_scope_names_them(notes):
    paths = ["Archive/Old/a.md", "Forms/Day.md", "Formsy.md", "Work/draft 1.md", "Work/b.md"]
    notes.write(dict.fromkeys(paths, "text"))
    notes.write({".obsidian/app.json": {"userIgnoreFilters": ["archive/", r"/draft \d/", "/(?<=x)y/"]}})
    notes.write({".obsidian/templates.json": {"folder": "/Forms/"}})
    index = notes.open()

    assert aside(index) == ["Archive/Old/a.md", "Forms/Day.md", "Work/draft 1.md"]
    assert aside(index, Filters(("Archive/Old", "forms", "Work"))) == ["Work/draft 1.md"]
    assert "look-around" in notes.problems()[".obsidian/app.json"]


def test_settings_are_followed_and_a_broken_file_keeps_the_last_ones(notes):
    notes.write({"05-03-2026.md": "text", ".obsidian/daily-notes.json": {"format": "MM-DD-YYYY"}})
    index = notes.open(watch=True)

    def day():
        with index.view() as view:
            return view.get("05-03-2026.md").date

    assert day() == date(2026, 5, 3)
    notes.write({".obsidian/daily-notes.json": {"format": "DD-MM-YYYY", "folder": "Log/", "template": "Forms/Day"}})
    notes.eventually(lambda: day() == date(2026, 3, 5))
    notes.write({".obsidian/daily-notes.json": '{"format": '})
    notes.eventually(lambda: ".obsidian/daily-notes.json" in notes.problems())
    settings = index.disk.settings
    assert (settings.daily_path(day()), settings.daily_template) == ("Log/05-03-2026.md", "Forms/Day.md")


@pytest.mark.parametrize(
    ("files", "app", "daily"),
    [
        ({}, "obsidian", "2026-03-05.md"),
        ({"logseq/config.edn": '{;; :journal/file-name-format "x"\n}'}, "logseq", "journals/2026_03_05.md"),
        ({"logseq/config.edn": '{:journal/file-name-format "yyyy-MM-dd"}'}, "logseq", "journals/2026-03-05.md"),
        ({"dendron.yml": "version: 5"}, "dendron", "daily.journal.2026.03.05.md"),
        ({"root.md": "---\nid: root\ndesc: ''\n---\n"}, "dendron", "daily.journal.2026.03.05.md"),
        ({"root.md": "---\nid: root\ndesc: ''\n---\n", ".obsidian/app.json": {}}, "obsidian", "2026-03-05.md"),
    ],
)
def test_the_app_is_known_by_its_own_files(notes, files, app, daily):
    notes.write(files)
    settings = notes.open().disk.settings
    assert (settings.app.name, settings.daily_path(date(2026, 3, 5))) == (app, daily)


def test_a_task_is_done_if_the_tasks_plugin_counts_its_status_so(box):
    types = {"S": "DONE", "~": "CANCELLED", "b": "NON_TASK", "X": "TODO", "/": "IN_PROGRESS"}
    statuses = [{"symbol": symbol, "type": kind} for symbol, kind in types.items()]
    box.write({".obsidian/plugins/obsidian-tasks-plugin/data.json": {"statusSettings": {"customStatuses": statuses}}})
    box.write({"a.md": "".join(f"- [{mark}] Task\n" for mark in "S~bX/x-?")})
    agent = box.agent()

    def finished():
        return "".join(task["status"] for task in agent.data("get_tasks", filter="done")["tasks"])

    assert finished() == "S~bx-"
    box.write({".obsidian/community-plugins.json": "[]"})
    assert finished() == "Xx-"


def test_weekly_notes_are_named_as_periodic_notes_says(box):
    weekly = {"enabled": True, "folder": "Weeks", "format": "gggg-ww"}
    box.write({".obsidian/plugins/periodic-notes/data.json": {"weekly": weekly}, "Weeks/2024-11.md": "x"})
    box.write({".obsidian/plugins/calendar/data.json": {"weekStart": "sunday"}})
    box.agent()
    box.close()  # The formats must outlast a restart.

    assert box.agent().data("list_notes")["notes"][0]["date"] == "2024-03-10"
