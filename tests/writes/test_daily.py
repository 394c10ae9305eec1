from datetime import datetime

import pytest

from brain.edits.templates import filled
from indexer.apps.settings import AppSettings

VAULT = {
    ".obsidian/daily-notes.json": {"folder": "Journal", "format": "YYYY/MM-MMM/Do ddd", "template": "Forms/Day"},
    ".obsidian/templates.json": {"folder": "Forms", "dateFormat": "D.M.YYYY"},
    "Forms/Day.md": "# {{date}}\r\n\r\n## Log\r\n* [ ] Stretch\r\n\r\n## Later\r\n",
    "Forms/Meeting.md": "---\ntags: [meeting]\nstatus: open\n---\n# {{title}}\n<% tp.file.cursor() %>\n",
    "Meeting.md": "Not a template.\n",
}
DAY = "Journal/2031/04-Apr/9th Wed.md"


@pytest.mark.parametrize(
    ("template", "right"),
    [
        ("{{title}} {{ Title }} {{date}} {{TIME}}", r"A \1 A \1 2031-01-31 14:05"),
        ("{{date:dddd, MMMM Do [at] h:mm a}} {{time:gggg-[W]ww}}", "Friday, January 31st at 2:05 pm 2031-W05"),
        ("{{yesterday}} {{tomorrow}} {{date+1M:MM-DD}} {{date-1w}}", "2031-01-30 2031-02-01 02-28 2031-01-24"),
        ("{{other}} {{date:}} {date} <% tp.date.now() %>", "{{other}} {{date:}} {date} <% tp.date.now() %>"),
    ],
)
def test_a_template_is_filled_as_obsidian_fills_it(template, right):
    assert filled(template, r"A \1", datetime(2031, 1, 31, 14, 5).astimezone(), AppSettings()) == right


def test_a_daily_note_is_named_placed_and_started_as_the_settings_say(box, contents):
    box.write(VAULT)
    agent, before = box.agent("write"), contents(box.vault)
    first = agent.data("append_note", daily="2031-04-09", heading="Log", content="- Paid rent")
    second = agent.data("append_note", daily="2031-04-09", heading="Log", content="- Woke", position="start")
    assert (first["path"], first["created"], second["created"]) == (DAY, True, False)
    right = "# 9.4.2031\r\n\r\n## Log\r\n* Woke\r\n* [ ] Stretch\r\n* Paid rent\r\n\r\n## Later\r\n"
    assert (box.vault / DAY).read_bytes() == right.encode()
    assert agent.data("read_note", daily="2031-04-09")["content"] == right
    (box.vault / "Journal/2031/04-Apr/10th Thu.md").write_text("Not indexed yet.")
    assert agent.data("read_note", daily="2031-04-10")["content"] == "Not indexed yet."
    box.write({"Journal/2031/04-Apr/10th Thu.md": None})
    assert agent.refused("not_found", "read_note", daily="2031-04-10")["details"]["path"].endswith("10th Thu.md")
    for change in (second, first):
        agent.data("undo_change", change_id=change["change_id"])
    assert contents(box.vault) == before

    agent.refused("not_found", "append_note", daily="2031-04-09", heading="Lgo", content="x")
    agent.data("append_note", path=DAY, content="By its path.")
    assert (box.vault / DAY).read_text().startswith("# 9.4.2031")
    agent.refused("conflict", "write_note", daily="2031-04-09", content="Anew.")
    agent.data("read_note", daily="2031-04-09")
    assert agent.data("write_note", daily="2031-04-09", content="Anew.")["created"] is False


def test_without_settings_a_daily_note_is_an_iso_day_at_the_root(box):
    agent = box.agent("write")
    days = {agent.data("current_datetime")["iso"][:10]}
    made = agent.data("append_note", daily="today", heading="Log", content="- x")["path"]
    days.add(agent.data("current_datetime")["iso"][:10])
    assert made[:-3] in days and (box.vault / made).read_text() == "## Log\n\n- x\n"
    for arguments in ({}, {"daily": "today", "path": "a.md"}, {"daily": "03/04/2031"}, {"daily": "0001-01-01"}):
        agent.refused("invalid_request", "append_note", content="x", **arguments)


def test_a_new_note_starts_from_a_template_whose_code_is_not_run(box):
    box.write(VAULT)
    agent = box.agent("write")
    reply = agent.call("write_note", path="Kickoff.md", template="meeting", content="---\nstatus: held\n---\nAgreed.")
    assert "Templater" in reply["warnings"][0]
    right = "---\ntags: [meeting]\nstatus: held\n---\n# Kickoff\n<% tp.file.cursor() %>\n\nAgreed.\n"
    assert (box.vault / "Kickoff.md").read_text() == right
    agent.refused("conflict", "write_note", path="Kickoff.md", template="Meeting")
    agent.refused("invalid_request", "write_note", path="Kickoff.md")
    missing = agent.refused("not_found", "write_note", path="B.md", template="Minutes")
    assert missing["details"]["candidates"] == ["Forms/Day.md", "Forms/Meeting.md"]


@pytest.mark.parametrize(
    "daily",
    [
        {"format": "[../]YYYY"},
        {"folder": "../outside"},
        {"folder": ".git"},
        {"folder": "Secret"},
        {"template": "../outside/Form"},
        {"template": "Secret/Form"},
        {"template": "Secret/Absent"},
        {"template": ".obsidian/Form"},
    ],
)
def test_settings_that_lead_out_of_reach_are_refused(box, contents, tmp_path, daily):
    box.write({".obsidian/daily-notes.json": daily, "Secret/Form.md": "s", ".obsidian/Form.md": "s", "A.md": "a"})
    box.write({"../outside/Form.md": "s"})
    box.rules({"Secret": {"read": False}})
    agent, before = box.agent("write"), (contents(box.vault), contents(tmp_path / "outside"))
    assert "Secret" not in str(agent.refused("permission_denied", "append_note", daily="today", content="x"))
    agent.refused("permission_denied", "write_note", path="B.md", template=daily.get("template", "Secret/Form"))
    assert (contents(box.vault), contents(tmp_path / "outside")) == before


def test_a_missing_daily_template_does_not_stop_the_note(box):
    box.write({".obsidian/daily-notes.json": {"template": "Gone"}})
    reply = box.agent("write").call("append_note", daily="2031-04-09", content="x")
    assert "missing" in reply["warnings"][0] and (box.vault / "2031-04-09.md").read_text() == "x\n"


@pytest.mark.parametrize(
    ("app", "link"),
    [
        (None, "[[W/P/A kid|A kid]]"),
        ({}, "[[A kid]]"),
        ({"newLinkFormat": "relative"}, "[[P/A kid|A kid]]"),
        ({"useMarkdownLinks": True, "newLinkFormat": "relative"}, "[A kid](P/A%20kid.md)"),
        ({"useMarkdownLinks": True, "newLinkFormat": "absolute"}, "[A kid](W/P/A%20kid.md)"),
    ],
)
def test_a_new_link_follows_the_vaults_style(box, app, link):
    box.write({"W/P.md": "p\n"} | ({} if app is None else {".obsidian/app.json": app}))
    agent = box.agent("write")
    child = agent.data("create_page", title="A kid", parent_id="W/P.md")["path"]
    assert (box.vault / "W/P.md").read_text() == f"p\n\n{link}\n"
    assert [one["path"] for one in agent.data("get_backlinks", path=child)["backlinks"]] == ["W/P.md"]


def test_a_date_that_the_template_was_stamped_with_does_not_date_the_day(box):
    box.write(VAULT | {"Forms/Day.md": "---\ndate created: Saturday, December 10th 2022\nmood: \n---\n"})
    agent = box.agent("write")
    agent.data("append_note", daily="2031-04-09", content="x")
    assert (box.vault / DAY).read_text().startswith("---\ndate created: 2031-04-09\nmood: \n---\n")
    assert [row["path"] for row in agent.data("list_notes", since="2031")["notes"]] == [DAY]


def test_a_days_note_in_another_place_is_a_candidate(box):
    box.write({"Visits/2023-09-12.md": "x", "Call 2023-09-12.md": "y", "Visits/2023-10-13.md": "z"})
    error = box.agent().refused("not_found", "read_note", daily="2023-09-12")
    assert error["details"]["candidates"] == ["Visits/2023-09-12.md", "Call 2023-09-12.md"]


@pytest.mark.parametrize("variable", ["{{tomorrow}}", "{{date+1y}}", "{{date+999q:gggg}}"])
def test_a_variable_past_the_last_day_of_the_calendar_is_refused(box, variable):
    box.write({"T.md": variable})

    error = box.agent("write").refused("invalid_request", "append_note", daily="9999-12-31", template="T", content="x")

    assert "9999" in error["message"]


def test_the_last_day_of_the_calendar_has_a_daily_note_in_a_folder_of_its_week(box):
    box.write({".obsidian/daily-notes.json": {"format": "ww/YYYY-MM-DD"}, "01/9999-12-31.md": "The end."})

    assert box.agent().data("read_note", daily="9999-12-31")["content"] == "The end."
