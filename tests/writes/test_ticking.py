"""Tasks are ticked as the vault's app would tick them."""

from datetime import date, datetime

import pytest

from brain.base.errors import BrainError
from brain.edits.recurrence import next_day
from brain.edits.tasks import with_task
from indexer.apps.logseq import Logseq
from indexer.apps.settings import AppSettings
from indexer.notes.parse import parse

NOW = datetime(2026, 3, 10, 9, 30)


def ticked(text, state="done", line=1, **settings):
    settings = AppSettings(**settings)
    return with_task(parse("N.md", text, settings.dialect), line, "", state, NOW, settings)[0]


@pytest.mark.parametrize(
    ("rule", "after", "expected"),
    [
        ("every day", "2026-02-28", "2026-03-01"),
        ("every 10 days when done", "2026-01-01", "2026-03-20"),
        ("every weekday", "2026-03-06", "2026-03-09"),
        ("Every Sunday", "2026-03-01", "2026-03-08"),
        ("every week on Tuesday, Friday", "2026-03-03", "2026-03-06"),
        ("every other week", "2026-03-03", "2026-03-17"),
        ("every 3 weeks on Friday", "2026-03-06", "2026-03-27"),
        ("every month", "2026-01-31", "2026-02-28"),
        ("every 3 months", "2026-01-31", "2026-04-30"),
        ("every month on the 31st", "2026-01-31", "2026-03-31"),
        ("every month on the last", "2026-02-28", "2026-03-31"),
        ("every month on the 1st and last", "2026-03-01", "2026-03-31"),
        ("every month on the 15th and last", "2026-03-15", "2026-03-31"),
        ("every month on the last Friday", "2026-02-27", "2026-03-27"),
        ("every month on the 2nd last Friday", "2026-02-20", "2026-03-20"),
        ("every 6 months on the 2nd Wednesday", "2026-03-11", "2026-09-09"),
        ("every February on the last", "2027-02-28", "2028-02-29"),
        ("every April and December on the 1st and 24th", "2026-04-24", "2026-12-01"),
        ("every year", "2024-02-29", "2025-02-28"),
    ],
)
def test_a_rule_gives_its_next_day(rule, after, expected):
    assert next_day(rule, date.fromisoformat(after), NOW.date()).isoformat() == expected


@pytest.mark.parametrize(
    "rest",
    [
        *("every", "weekly", "every 0 days", "every day for 3 times", "every week until May 3", "every full moon"),
        *("every February on the 30th 📅 2026-02-01", "every day 📅 2026-02-30", "every day 📅 3 March 2026"),
        *("📅 2026-03-01", "jede Woche 📅 2026-03-01", "every week; Fridays", "every day 📅 tomorrow"),
    ],
)
def test_a_recurrence_that_cannot_be_followed_is_refused(rest):
    with pytest.raises(BrainError, match="was not ticked"):
        ticked(f"- [ ] Rent 🔁 {rest}\n")


@pytest.mark.parametrize(
    ("text", "state", "expected"),
    [
        ("- [ ] Plain", "done", "- [x] Plain"),
        ("1. [/] Due 📅 2026-03-01 ^id\r\n", "done", "1. [x] Due 📅 2026-03-01 ✅ 2026-03-10 ^id\r\n"),
        ("- [ ] Due [due:: 2026-03-01]", "done", "- [x] Due [due:: 2026-03-01] [completion:: 2026-03-10]"),
        ("- [x] Due 📅 2026-03-01 ✅ 2026-03-02", "cancelled", "- [-] Due 📅 2026-03-01 ❌ 2026-03-10"),
        ("- [x] Due 📅 2026-03-01 ✅ 2026-03-02 #a", "open", "- [ ] Due 📅 2026-03-01 #a"),
        ("- [X] Rent 🔁 every day ✅ 2026-03-02", "done", "- [X] Rent 🔁 every day ✅ 2026-03-02"),
        ("- [ ] Any 🔁 every day", "done", "- [ ] Any 🔁 every day\n- [x] Any 🔁 every day ✅ 2026-03-10"),
        (
            "> - [ ] Mow 🆔 a1 🔁 every 2 weeks ➕ 2026-01-01 ⏳ 2026-02-27 📅 2026-03-01 ^b\r\n>   - Edges\r\n",
            "done",
            "> - [ ] Mow 🔁 every 2 weeks ➕ 2026-03-10 ⏳ 2026-03-13 📅 2026-03-15\r\n"
            "> - [x] Mow 🆔 a1 🔁 every 2 weeks ➕ 2026-01-01 ⏳ 2026-02-27 📅 2026-03-01 ✅ 2026-03-10 ^b\r\n"
            ">   - Edges\r\n",
        ),
        (
            "- [ ] A [repeat:: every week] [due:: 2026-03-01]",
            "done",
            "- [ ] A [repeat:: every week] [due:: 2026-03-08]\n"
            "- [x] A [repeat:: every week] [due:: 2026-03-01] [completion:: 2026-03-10]",
        ),
        *(
            (f"- [ ] {task} 📅 2026-03-02", "done", f"- [ ] {task} 📅 {day}\n- [x] {task} 📅 2026-03-02 ✅ 2026-03-10")
            for task, day in {
                "A 🔁 every week on Mon/Thu": "2026-03-05",
                "A 🔁 every month on the 2nd & 15th": "2026-03-15",
                "A 🔁 every\u00a0week\u00a0on Friday.": "2026-03-06",
                "⏰ Check the deadline: see contract 🔁 every day": "2026-03-03",
                "⛔ Never skip it 🔁 every day": "2026-03-03",
            }.items()
        ),
        ("- [ ] A 🔁 every day 🏁 delete 📅 2026-03-01\n", "done", "- [ ] A 🔁 every day 🏁 delete 📅 2026-03-02\n"),
    ],
)
def test_a_task_gets_its_day_and_its_next_occurrence(text, state, expected):
    assert ticked(text, state) == expected


def test_a_task_that_is_opened_and_ticked_again_recurs_once():
    once = ticked("- [ ] A 🔁 every day 📅 2026-03-01\n")
    assert ticked(ticked(once, "open", line=2), line=2) == once


@pytest.mark.parametrize(
    ("repeater", "day"), [("+1w", "02-08 Sun"), ("++1w", "03-15 Sun"), ("++1m", "04-01 Wed"), (".+1m", "04-10 Fri")]
)
def test_logseq_keeps_a_repeating_task_open_and_logs_it(repeater, day):
    text = "- {} Bins\n  SCHEDULED: <2026-{} {}>{}\n- TODO Other\n"
    logged = '\n  :LOGBOOK:\n  * State "DONE" from "DOING" [2026-03-10 Tue 09:30]\n  :END:'
    once = ticked(text.format("DOING", "02-01 Sun", repeater, ""), app=Logseq)
    assert once == text.format("TODO", day, repeater, logged)
    assert ticked(once, app=Logseq).count(":LOGBOOK:") == 1
    assert ticked(once, line=6, app=Logseq).endswith("- DONE Other\n")


def test_the_tool_follows_the_plugins_settings_and_never_ends_a_series_in_silence(box):
    task = "- [ ] Rent 🔁 every month 📅 2024-01-28"
    box.write(
        {
            "T.md": f"# Bills\n{task}\n",
            ".obsidian/plugins/obsidian-tasks-plugin/data.json": {"recurrenceOnNextLine": True},
        }
    )
    agent = box.agent("write")
    assert agent.refused("not_found", "edit_note", path="T.md", line=1, task="done")["details"]["candidates"] == [
        {"line": 2}
    ]
    agent.refused("not_found", "edit_note", path="T.md", line=2, old_text="Gas", task="done")

    for _ in range(2):
        agent.data("edit_note", path="T.md", old_text="Rent", task="done")

    assert [(row["line"], row["due"]) for row in agent.data("get_tasks", filter="open")["tasks"]] == [(4, "2024-03-28")]
    as_text = agent.call("edit_note", path="T.md", old_text="[ ]", new_text="[x]", dry_run=True)
    assert "recurring" in as_text["warnings"][0]
    assert "series" in agent.call("edit_note", path="T.md", line=4, task="cancelled")["warnings"][0]


def test_a_batch_never_ticks_the_task_that_a_recurrence_has_moved_onto_a_line(box):
    box.write({"T.md": "- [ ] First\r\n- [ ] Rent 🔁 every day\r\n- [ ] Gas\r\n- [ ] Water\r\n"})
    agent = box.agent("write", "operations")

    def ticks(*tasks):
        return [{"tool": "edit_note", "arguments": {"path": "T.md", "task": "done", **task}} for task in tasks]

    refusal = agent.refused("ambiguous_target", "apply_changes", steps=ticks({"line": 2}, {"line": 4}))
    assert refusal["details"]["step"] == 2
    agent.data("apply_changes", steps=ticks({"line": 4}, {"line": 2}, {"line": 1}, {"old_text": "Gas"}))
    assert [row["line"] for row in agent.data("get_tasks", filter="open")["tasks"]] == [2]
