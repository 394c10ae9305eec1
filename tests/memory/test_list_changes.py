"""An agent finds earlier changes, but none that would tell of a file that it may not read."""

import pytest


@pytest.fixture
def agent(box):
    box.write({"Work/A.md": "one\n", "Work/B.md": "x\n", "Private/Old.md": "#zebra hidden\n"})
    return box.agent("write")


def edit(agent, path="Work/A.md", old="one", new="two"):
    return agent.data("edit_note", path=path, old_text=old, new_text=new)["change_id"]


def tools(agent, **arguments):
    return [change["tool"] for change in agent.data("list_changes", **arguments)["changes"]]


def test_changes_come_newest_first_and_a_note_is_followed_through_its_moves(agent):
    first = edit(agent)
    agent.data("append_note", path="Work/B.md", content="y")
    agent.data("move_note", path="Work/A.md", to="Work/C.md")
    assert tools(agent) == tools(agent, path="Work/", since="1h") == ["move_note", "append_note", "edit_note"]
    assert tools(agent, path="[[C]]") == ["move_note", "edit_note"]
    assert tools(agent, since="2999-01-01") == []
    assert "-one\n+two" in agent.data("list_changes", change_id=first)["diff"]
    page = agent.call("list_changes", limit=2)["page"]
    assert tools(agent, cursor=page["next_cursor"]) == ["edit_note"]


def test_a_listed_change_can_be_undone_and_then_says_so(box, agent):
    edit(agent)
    [change] = box.agent().data("list_changes")["changes"]
    assert (change["paths"], change["undone"]) == (["Work/A.md"], False)
    agent.data("undo_change", change_id=change["change_id"])
    assert [change["undone"] for change in agent.data("list_changes")["changes"]] == [False, True]


def test_a_diff_needs_the_mode_write(box, agent):
    box.agent().refused("permission_denied", "list_changes", change_id=edit(agent))


@pytest.mark.parametrize("how", ["delete_note", "write_note", "by hand"])
def test_no_diff_shows_a_note_that_was_deleted_or_emptied(box, agent, approved, how):
    ids = [edit(agent)]
    if how == "by hand":
        box.write({"Work/A.md": None})
    else:
        extra = {"content": "", "base_revision": agent.data("read_note", path="A")["revision"]}
        arguments = approved(agent, how, path="Work/A.md", **(extra if how == "write_note" else {}))
        ids.append(agent.data(how, **arguments)["change_id"])
    for change_id in ids:
        data = agent.data("list_changes", change_id=change_id)
        assert "two" not in data["diff"] and data["diff_left_out"] == 1


def test_a_change_is_hidden_whole_once_one_of_its_files_is_denied(box, agent):
    steps = [
        {"tool": "append_note", "arguments": {"path": path, "content": "z"}} for path in ("Work/B.md", "Private/Old.md")
    ]
    change_id = agent.data("apply_changes", steps=steps)["change_id"]
    box.rules({"Private": {"read": False}})
    assert tools(agent) == []
    refusal = agent.refused("not_found", "list_changes", change_id=change_id)
    assert refusal == agent.refused("not_found", "list_changes", change_id="unknown")


@pytest.mark.parametrize("through_brain", [True, False])
def test_a_note_that_has_moved_into_a_denied_folder_takes_its_changes_along(box, agent, through_brain):
    box.rules({"Private": {"read": False}})
    change_id = edit(agent)
    if through_brain:
        box.engine().ask("move_note", path="Work/A.md", to="Private/A.md")
    else:
        box.write({"Work/A.md": None, "Private/A.md": "two\n"})
    assert tools(agent) == []
    box.write({"Work/A.md": "Another note of that name.\n"})
    assert "two" not in str(agent.call("list_changes", change_id=change_id))


def test_what_happened_to_a_note_while_it_was_denied_stays_hidden(box, agent):
    box.rules({"Private": {"read": False}})
    box.engine().ask("rename_tag", tag="zebra", to="horse")
    box.rules({})
    assert agent.data("read_note", path="Old") and tools(agent) == []


def test_an_ignored_note_has_no_changes(box, agent):
    edit(agent)
    box.write({".brainignore": "Work/A.md\n"})
    assert tools(agent) == []


def test_a_long_diff_is_cut_and_says_how_to_get_one_file(agent):
    steps = [{"tool": "write_note", "arguments": {"path": f"N{n}.md", "content": f"{n}\n" * 1000}} for n in range(12)]
    change_id = agent.data("apply_changes", steps=steps)["change_id"]
    reply = agent.call("list_changes", change_id=change_id)
    assert reply["data"]["diff_left_out"] and "`path`" in reply["warnings"][0]
    assert reply["data"]["changes"][0]["paths_total"] == 12
    assert "diff_left_out" not in agent.data("list_changes", change_id=change_id, path="N11.md")
