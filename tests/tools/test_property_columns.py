"""A property's values are judged together, and may lie within another's."""

import pytest


def write(box, values):
    box.write({f"{name}.md": f"---\n{value}\n---\n" for name, value in values.items()})
    return box.agent()


def listed(agent, **arguments):
    return "".join(note["path"][0] for note in agent.data("list_notes", **arguments)["notes"])


COLUMNS = {
    "day_first": ("25-03-2024 08:14 AM", "05-03-2024 08:14 PM", "05-03-2024 09:14 AM"),
    "month_first": ("4/2/24", "3/27/24", "3/4/24"),
    "year_first": ("24-04-01", "24-03-31", "24-03-07"),
    "dash": ("2024-03-07-21:30", "2024-03-07-08:05", "2024-03-06-23:00"),
    "dashes": ("2024-03-07-21-30", "2024-03-07_0905", "2024-03-07 8:05"),
    "zones": ("2024-03-07T09:00-08:00", "2024-03-07T12:00Z", "2024-03-07T18:00+09:00"),
    "clock": ("1:05 PM", "10:30", "9:15"),
}


def test_dates_and_times_are_ordered_as_their_column_shows(box):
    rows = zip("abc", zip(*COLUMNS.values(), strict=True), strict=True)
    agent = write(box, {name: "\n".join(map("{}: {}".format, COLUMNS, values)) for name, values in rows})

    assert {name: listed(agent, order_by=name) for name in COLUMNS} == dict.fromkeys(COLUMNS, "cba")
    assert listed(agent, properties={"day_first": "2024-03-05"}) == "bc"
    assert listed(agent, properties={"month_first": {"gte": "2024-04"}}) == "a"


@pytest.mark.parametrize("arguments", [{"order_by": "seen"}, {"properties": {"seen": "2024-03-05"}}])
def test_dates_that_their_column_does_not_settle_are_a_warning(box, arguments):
    agent = write(box, {"a": "seen: 05/03/2024", "b": "seen: 01/04/2024"})

    assert "could be swapped" in agent.call("list_notes", **arguments)["warnings"][0]


def test_a_denied_note_settles_no_order(box):
    box.rules({"P": {"read": False}})
    agent = write(box, {"a": "seen: 05/03/2024", "P/b": "seen: 25/04/2024"})

    assert listed(agent, properties={"seen": "2024-03-05"}) == ""


def test_a_dot_reaches_a_nested_value(box):
    values = {
        "a": "Meta: {Status: live, rank: 3, by: [{name: Ann}, {name: Bo}]}",
        "b": "meta: {status: draft, was: live, rank: 1.50}",
        "c": "meta.status: live\nmeta: {status: draft}",
    }
    agent = write(box, values)

    assert listed(agent, properties={"meta.status": "live"}) == "ac"
    assert listed(agent, properties={"meta.by.name": "bo"}) == "a"
    assert listed(agent, order_by="meta.rank") == "bac"
    assert agent.data("list_notes", count_by="meta.status")["counts"] == {"live": 2, "draft": 1}
    assert agent.data("list_notes", fields=["meta.rank"])["notes"][1]["properties"] == {"meta.rank": "1.50"}


def test_a_notes_date_takes_the_order_that_its_folder_shows_for_as_long_as_it_does(box):
    box.write({"a.md": "---\ndate: 05/03/2024\n---\n", "Log/04 03 2024.md": "x", "Other/25 03 2024.md": "x"})
    agent = box.agent()

    def dates():
        return {note["path"]: note["date"] for note in agent.data("list_notes")["notes"] if "dated_by" not in note}

    assert dates() == {"Other/25 03 2024.md": "2024-03-25"}

    box.write({"b.md": "---\ndate: 04/25/2024\n---\n", "Log/13 03 2024.md": "x"})
    assert (dates()["a.md"], dates()["Log/04 03 2024.md"]) == ("2024-05-03", "2024-03-04")
    assert agent.call("list_notes", since="2024")["coverage"]["state"] == "complete"

    box.write({"b.md": None})
    assert "a.md" not in dates()
    assert [problem["path"] for problem in agent.data("vault_status")["problems"]] == ["a.md"]
