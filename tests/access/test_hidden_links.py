"""An agent cannot be told that a link meant a denied note, so the owner is."""

import pytest

NOTES = {"Home.md": "[[Plan]]\n", "Private/Plan.md": "", "Work/Deep/Plan.md": "", "Work/Idea.md": "[[Private/Plan]]\n"}


@pytest.mark.parametrize(
    ("tool", "arguments", "source"),
    [
        ("move_note", {"path": "Work/Deep/Plan.md", "to": "Roadmap.md"}, "Home.md"),
        ("move_note", {"path": "Work/Idea.md", "to": "Plan.md"}, "Home.md"),
        ("move_note", {"path": "Home.md", "to": "Work/Home.md"}, "Work/Home.md"),
        ("write_note", {"path": "Plan.md", "content": ""}, "Home.md"),
        ("move_note", {"path": "Work/Idea.md", "to": "Idea.md"}, None),
    ],
    ids=["rewritten", "outranked", "from another folder", "by a new note", "unharmed"],
)
def test_the_owner_alone_is_told_when_a_change_redirects_such_a_link(box, tool, arguments, source):
    box.write(NOTES)
    box.rules({"Private": {"read": False}})
    reply = box.agent("write").call(tool, **arguments)
    assert reply["ok"] and "Private" not in str(reply)
    box.close()
    notices = box.engine().ask("status")["notices"]
    assert len(notices) == bool(source)
    for notice in notices:
        assert f"in {source}, to Private/Plan.md" in notice and f"brain undo {reply['data']['change_id']}" in notice


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("move_note", {"path": "Work/Idea.md", "to": "Work/Thought.md"}),
        ("edit_note", {"path": "Work/Idea.md", "heading": "Why", "new_heading": "How"}),
        ("delete_note", {"path": "Work/Idea.md"}),
    ],
)
def test_the_owner_alone_is_told_of_a_link_that_breaks_in_a_denied_note_until_that_is_undone(box, tool, arguments):
    box.write({"Work/Idea.md": "# Why\n", "Private/Plan.md": "[[Idea#Why]]\n"})
    box.rules({"Private": {"read": False}})
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('unguarded_tools = ["delete_note"]', encoding="utf-8")
    agent = box.agent("write", "admin")
    reply = agent.call(tool, **arguments)
    assert reply["ok"] and "warnings" not in reply and "Private" not in str([reply, agent.call("vault_status")])
    [notice] = box.engine().ask("status")["notices"]
    assert "in Private/Plan.md, to Work/Idea.md" in notice
    agent.data("undo_change", change_id=reply["data"]["change_id"])
    assert not box.engine().ask("status")["notices"]


def test_a_link_that_breaks_in_logseqs_backups_is_not_told(box):
    box.write({"logseq/config.edn": "{}", "logseq/bak/pages/B.md": "- [[A]]\n", "pages/A.md": "- a\n"})
    box.agent("write").data("move_note", path="pages/A.md", to="pages/C.md")
    assert not box.engine().ask("status")["notices"]
