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
