"""Dates as apps and people write them, in any language."""

import subprocess
import sys
from datetime import date

import pytest

from indexer.apps.daily_habits import formats_of, may_be_only_a_day
from indexer.notes.dated_parts import dated_parts
from indexer.notes.dialect import Dialect
from indexer.notes.locales import AMERICAN_WEEKS
from indexer.notes.parse import parse
from indexer.notes.periods import PeriodFormat

DAY = date(2024, 3, 27)


@pytest.mark.parametrize(
    "written",
    [
        *("Mittwoch, 27. März 2024, 9:15:02", "woensdag, maart 27e 2024", "среда, марта 27-го 2024, 9:15:02 утра"),
        *("27 marca 2024 r.", "27 de março de 2024", "2024. március 27.", "27 mrt. 2024", "27 Mart 2024"),
        *("2024年3月27日", "星期三, 三月 27日 2024", "2024년 3월 27일", "2024. 3. 27.", "27. 3. 2024"),
        *("3/27/24, 9:15 AM", "27/03/24", "27.3.24", "27-Mar-24", "Mar 27, '24", "27Mar2024", "27th of March 2024"),
        *("Wed Mar 27 09:15:02 CET 2024", "2024-03-27-21-30", "2024-W13-3"),
    ],
)
def test_a_property_states_its_day(written):
    assert parse("a.md", f'---\ncreated: "{written}"\n---\n').date == DAY


@pytest.mark.parametrize(
    "name",
    [
        *("27 03 2024", "27_03_2024", "03_27_2024", "27032024", "27.03.24 Call", "Minutes 27.03.24", "Wed, 3-27-24"),
        *("2024/March/2024-Mar-27", "Mar 27th, 2024", "Mar-27-2024", "27_Mar_2024", "27 maaliskuuta 2024"),
        *("2024/März/27", "2024/03 Maart/27", "2024/3/27", "2024/March 27", "2024/Q1/03/27", "2024/2024-03/27"),
        *("2024年/3月/27日", "2024年03月27日 星期三", "scratch.2024.03.27.091502", "2024/03/24-03-27"),
        *("27 3 2024", "Wed 27 3 2024 Call", "2024/27 March", "2024/27. März"),
    ],
)
def test_a_name_states_its_day(name):
    assert parse(f"{name}.md", "Text.").period == (DAY, DAY)


@pytest.mark.parametrize(
    "name",
    [
        *("iPhone 15 Pro 2023", "Top 10 list 2024", "Gen 2 2024", "Ubuntu 22.04.03", "Release 1.2.24", "v10.11.24"),
        *("Long ago 2024", "Mart 2024 prices", "Chapter 1 2 2024", "5 May 10 times", "192.168.10.11.24"),
    ],
)
def test_a_name_that_only_looks_dated_states_nothing(name):
    note = parse(f"{name}.md", "Text.")

    assert (note.period, note.problem) == (None, "")


@pytest.mark.parametrize(
    ("name", "period"),
    [
        *((name, "2024-03") for name in ("maart 2024", "Март 2024", "2024年3月", "03-2024", "2024-M03", "2024/Q1/03")),
        *((name, "2024-03") for name in ("202403", "2024/03 March")),
        *((name, "2024-03-11 to 2024-03-17") for name in ("2024 KW11", "2024/03/W11", "2024年第11周")),
    ],
)
def test_a_name_states_its_week_or_month(name, period):
    assert str(parse(f"{name}.md", "Text.").period) == period


@pytest.mark.parametrize(
    ("written", "period"),
    [("2024-03", "2024-03"), ("März 2024", "2024-03"), ("[[2024-W11]]", "2024-03-11 to 2024-03-17"), ("2024", "None")],
)
def test_a_property_states_its_week_or_month(written, period):
    text = f'---\ndate: "{written}"\n---\n'

    assert str(parse("Review.md", text).period) == period
    assert parse("2024-03-27.md", text).period == (DAY, DAY)


@pytest.mark.parametrize(
    ("unit", "pattern", "name", "period"),
    [
        ("week", "gggg-ww", "2024-11", "2024-03-10 to 2024-03-16"),
        ("week", "GGGG/[Wk] WW", "2024/Wk 11", "2024-03-11 to 2024-03-17"),
        ("week", "[Week of] YYYY-MM-DD", "Week of 2024-03-11", "2024-03-11 to 2024-03-17"),
        ("month", "MMM YY", "März 24", "2024-03"),
        ("quarter", "YY[q]Q", "24q2", "2024-04-01 to 2024-06-30"),
        ("year", "[Year] YYYY", "Year 1999", "1999-01-01 to 1999-12-31"),
    ],
)
def test_the_apps_own_format_names_a_period_in_its_folder(unit, pattern, name, period):
    dialect = Dialect(period_formats=(PeriodFormat(unit, "Log", pattern),), weeks=AMERICAN_WEEKS)

    assert str(parse(f"Log/{name}.md", "Text.", dialect).period) == period
    assert str(parse(f"Other/{name}.md", "Text.", dialect).period) != period


@pytest.mark.parametrize(("name", "text"), [("05-03-2024", ""), ("a", "---\ndate: 24-03-07\n---\n")])
def test_a_date_that_could_be_read_in_two_ways_is_a_problem(name, text):
    note = parse(f"{name}.md", text)

    assert note.period is None
    assert "could be swapped" in note.problem


def test_the_format_of_daily_notes_tells_the_order_of_a_propertys_date():
    note = parse("a.md", "---\ndate: 05/03/2024\n---\n", Dialect(daily_format="DD-MM-YYYY"))

    assert note.date == date(2024, 3, 5)


def test_a_heading_in_another_language_dates_its_part():
    text = "# 2024\n## Montag, 4. März\n## 5 maart\n## 3月6日\n## Mart\n"

    assert [str(part.period) for part in dated_parts(parse("a.md", text))] == [
        *("2024-03-04", "2024-03-05", "2024-03-06", "None")
    ]


@pytest.mark.parametrize(
    ("path", "title", "days"),
    [
        ("Log.md", "# Equipment log 2026\n", ["2026-05-06", "2026-11-02"]),
        ("2026 running log.md", "", ["2026-05-06", "2026-11-02"]),
        ("From 2019 to 2026.md", "", []),
        ("Ticket AB-2026.md", "", []),
    ],
)
def test_the_one_year_in_a_title_dates_the_days_below_it(path, title, days):
    note = parse(path, f"{title}## May 6\nSeal failed.\n## Nov 2\nSeal fitted.\n")

    assert [str(part.period) for part in dated_parts(note)] == days


def test_an_english_query_and_iso_dates_load_no_other_language():
    program = """
import sys
from datetime import date
from indexer.notes.parse import parse
from indexer.text.times import find_time
assert find_time("the plan in python since 3 march 2024", date.today())
assert parse("2024-03-05.md", "---\\ndate: 2024-03-05\\n---\\n").date
sys.exit("babel" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_numbered_titles_load_no_other_language_when_a_daily_note_is_looked_for():
    program = """
import sys
from datetime import date
from indexer.apps.settings import AppSettings
from indexer.base.files import Stamp
from indexer.queries.daily_notes import DailyNotes
from indexer.records import Entry
day = date(2024, 3, 5)
note = Entry(0, "upgrade-to-rails-5-2024.md", "note", Stamp(1, 1, 1), "Upgrade", stated_day=day.toordinal())
assert DailyNotes(AppSettings(), [note]).of_day(day) == []
sys.exit("babel" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    "name",
    ["Monday, 4th of March 2024", "Journal 4 de marzo de 2024 lunes", "Mon 4 Mar 2024 (Monday)", "4 марта 2024 пн"],
)
def test_a_name_with_a_month_and_a_weekday_may_be_only_a_day(name):
    assert formats_of(name, date(2024, 3, 4))
    assert may_be_only_a_day(name)
