"""A slip by an agent or an owner is pointed out, and never passes for an answer."""

import shlex

import pytest


@pytest.mark.parametrize("tool", ["list_notes", "list_tags", "get_tasks", "list_files"])
def test_a_folder_that_is_missing_or_denied_gives_the_same_warning(box, tool):
    box.write({"Work/A.md": "tea", "Diary/B.md": "tea", "Diary/Open/C.md": "tea", "Hidden/D.md": "tea"})
    box.rules({"Diary": {"read": False}, "Diary/Open": {"read": True}, "Hidden": {"read": False}})
    agent = box.agent()
    for scope in ("work", "/Work/", ".", "Work/A.md", "Diary/Open"):
        assert not agent.call(tool, scope=scope).get("warnings")
    [missing], [denied] = (agent.call(tool, scope=scope)["warnings"] for scope in ("Wrok", "Hidden"))
    assert "no folder" in missing
    assert missing.replace("Wrok", "Hidden") == denied


def test_a_mistyped_exclusion_gives_a_warning(box):
    box.write({"Work/A.md": "tea"})
    assert "`exclude` names 'Wrok'" in box.agent().call("search_notes", query="tea", exclude="Wrok")["warnings"][0]


def test_a_month_or_a_year_is_a_range_of_dates(box):
    box.write({f"{day}.md": "" for day in ("2024-01-31", "2024-02-01", "2024-02-29", "2024-12-31", "2025-01-01")})
    agent = box.agent()

    def within(period):
        return [note["date"] for note in agent.data("list_notes", since=period, until=period)["notes"]]

    assert within("2024-02") == ["2024-02-01", "2024-02-29"]
    assert within("2024") == ["2024-01-31", "2024-02-01", "2024-02-29", "2024-12-31"]
    agent.refused("invalid_request", "list_notes", since="2024-13")


@pytest.mark.parametrize("tool", ["append_note", "write_note"])
def test_a_new_note_that_takes_a_readable_notes_name_gives_a_warning(box, tool):
    box.write({"Places/Kyoto.md": "", "Hidden/Osaka.md": ""})
    box.rules({"Hidden": {"read": False}})
    agent = box.agent("write")
    assert "has its name" in agent.call(tool, path="kyoto.md", content="Went again.")["warnings"][0]
    for path in ("Osaka.md", "Nara.md", "Places/Kyoto.md"):
        envelope = agent.call(tool, path=path, content="Went again.")
        assert envelope["ok"]
        assert not envelope.get("warnings")


def test_a_name_in_place_of_a_path_to_write_gives_the_path(box):
    box.write({"Plans/Week.md": "tax"})
    error = box.agent("write").refused("invalid_request", "edit_note", path="Week", old_text="tax", new_text="")
    assert error["details"]["candidates"] == ["Plans/Week.md"]


def test_overwriting_a_note_without_its_properties_gives_a_warning(box):
    box.write({"A.md": "---\nid: 7\n---\nSome text."})
    agent = box.agent("write")
    agent.data("read_note", path="A.md")
    assert not agent.call("write_note", path="A.md", content="---\nid: 8\n---\nSome text.").get("warnings")
    assert "had properties" in agent.call("write_note", path="A.md", content="Some longer text.")["warnings"][0]


def test_brainignore_holds_from_the_next_call_with_no_watcher(box):
    box.write({"Diary/A.md": "tea"})
    agent = box.agent("write")
    (box.vault / ".brainignore").write_text("Diary/\n")
    assert agent.found("tea") == []
    agent.refused("permission_denied", "write_note", path="Diary/A.md", content="")
    (box.vault / ".brainignore").write_text("")
    assert agent.found("tea") == ["Diary/A.md"]


@pytest.mark.parametrize("default", [True, False])
def test_a_command_for_the_owner_names_the_vault_unless_it_is_the_default(box, tmp_path, default):
    box.write({"A.md": ""})
    elsewhere = {"notesDir": str(tmp_path / "other"), "vaults": {str(box.vault): {"mode": "write"}}}
    box.access(mode="write", **({} if default else elsewhere))
    for mode, code in (("read", "permission_denied"), ("write", "approval_required")):
        words = shlex.split(box.agent(mode).refused(code, "delete_note", path="A.md")["message"].split("`")[1])
        assert (words[-2:] == ["--vault", str(box.vault)]) != default
    assert box.run("reject", *words[2:], named=False).returncode == 0
