"""Folders and dates that narrow a call do what they seem to."""

import pytest


def test_every_unknown_folder_is_told_of(box):
    folders = [f"Folder {number}" for number in range(8)]
    box.write({f"{folder}/a.md": "x" for folder in folders})
    agent = box.agent()

    assert "warnings" not in agent.call("list_notes", exclude=[*folders, "folder 1/", "Folder 2/a.md", "."])
    [warning] = agent.call("list_notes", exclude=[*folders, "Dairy"])["warnings"]
    assert "'Dairy', which is no folder" in warning
    [warning] = agent.call("list_notes", scope=list("abcdefg"))["warnings"]
    assert "'a', 'b', 'c' and 4 more" in warning


@pytest.mark.parametrize("argument", ["scope", "exclude"])
def test_an_export_refuses_an_unknown_folder_before_it_asks_for_approval(box, argument):
    box.write({"Diary/a.md": "x", "Work/b.md": "x"})
    agent, given = box.agent("write"), {argument: ["Work"] * 6 + ["Dairy"]}

    for tool, arguments in (
        ("export_notes", given),
        ("approval_request", {"tool": "export_notes", "arguments": given}),
    ):
        error = agent.refused("not_found", tool, **arguments)
        assert "'Dairy'" in error["message"] and error["details"]["candidates"] == ["Diary"]
    assert box.engine().ask("approvals")["approvals"] == []


@pytest.mark.parametrize("bound", ["due_before", "scheduled_before"])
def test_what_is_overdue_is_open_unless_more_is_asked_for(box, bound):
    box.write({"a.md": "".join(f"- [{mark}] pay ⏳ 2020-01-01 📅 2020-01-01\n" for mark in " x-")})

    def lines(**arguments):
        return [task["line"] for task in box.agent().data("get_tasks", **arguments)["tasks"]]

    assert lines(**{bound: "today"}) == [1]
    assert lines(**{bound: "today"}, filter="all") == lines() == [1, 2, 3]
