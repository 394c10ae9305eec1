"""An attachment that only denied notes link to is denied with them."""

import json
import random
import zipfile

import pytest

from brain.access.agent_links import FILE_NAME
from indexer.links.attachments import AttachmentLinks

SCAN = "Files/scan.txt"
VAULT = {
    "Private/Diary.md": "![[scan.txt]]\n",
    SCAN: "quagga\n",
    "Files/loose.txt": "okapi\n",
    "Work/Plan.md": "Plan.\n",
}


@pytest.fixture
def agent(box):
    box.write(VAULT)
    box.rules({"Private": {"read": False}})
    return box.agent("write")


def sees(agent, path=SCAN):
    listed = path in [file["path"] for file in agent.data("list_files")["files"]]
    assert agent.call("preview_file", path=path)["ok"] == listed
    return listed


def notices(box):
    return box.engine().ask("status")["notices"]


def test_it_is_neither_found_nor_shown_nor_exported(box, agent):
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('unguarded_tools = ["export_notes"]', encoding="utf-8")
    agent.data("append_note", path="Work/Plan.md", content="![[scan.txt]] ![[loose.txt]]")
    assert not sees(agent) and not agent.found("quagga")
    assert agent.found("okapi") == ["Files/loose.txt"]
    with zipfile.ZipFile(agent.data("export_notes")["file"]) as archive:
        assert archive.namelist() == ["Work/Plan.md", "Files/loose.txt"]


def test_it_follows_the_owners_links_and_rules(box, agent):
    box.write({"Work/Plan.md": "[it](../Files/scan.txt)"})
    assert sees(agent)
    box.write({"Work/Plan.md": "Plan."})
    assert not sees(agent)
    box.write({"Private/Diary.md": "![[loose.txt]]"})
    assert sees(agent) and not sees(agent, "Files/loose.txt")
    box.rules({})
    assert sees(agent, "Files/loose.txt")


@pytest.mark.parametrize(
    "text", ['<img src="../Files/loose.txt">', "---\ncover: Files/loose.txt\n---\n", "a:: loose.txt"]
)
def test_a_path_in_html_or_a_property_counts_as_a_link(box, agent, text):
    box.write({"Private/Trip.md": text, "Work/Gone.md": text.replace("loose", "missing")})
    agent.data("write_note", path="Work/Bait.md", content=text)
    assert not sees(agent, "Files/loose.txt")
    box.write({"Work/Plan.md": text})
    assert sees(agent, "Files/loose.txt")
    assert agent.data("find_broken_links")["total"] == 0


def test_what_a_denied_note_only_writes_like_a_link_hides_it_too(box, agent):
    spellings = [
        '---\ncover: "[[NAME]]"\nbroken: [\n---\n',
        "---\ncover: NAME\nbroken: [\n---\n",
        "```ad-note\n![[NAME]]\n```",
        "<!-- ![[NAME]] -->",
        "<video poster='NAME'>",
        "<img src=../Files/NAME>",
        "![](../Files/NAME?raw=true)",
        "![](../Files/NAME =200x)",
        "![](..\\Files\\NAME)",
        "[it](obsidian://open?vault=notes&file=Files%2FNAME)",
        "- {{pdf ../Files/NAME}}",
    ]
    for place, spelling in enumerate(spellings):
        name = f"Zoë's scan ({place}).txt"
        box.write({f"Private/{place}.md": spelling.replace("NAME", name), f"Files/{name}": "x"})
    box.write(
        {"Private/Web.md": "![](https://example.org/loose.txt) I made loose.txt", "Work/Code.md": "`[[loose.txt]]`"}
    )
    assert [file["path"] for file in agent.data("list_files")["files"]] == ["Files/loose.txt"]
    box.close()
    agent = box.agent("write")
    box.write({"Work/Plan.md": "![[Zoë's scan (2).txt]]"})
    assert sees(agent, "Files/Zoë's scan (2).txt") and not sees(agent, "Files/Zoë's scan (3).txt")


def test_a_path_in_a_denied_property_hides_a_document_whose_text_is_not_read(box, agent):
    box.write({"Private/Job.md": "---\ncontract: Files/terms.docx\n---\n", "Files/terms.docx": "x"})
    assert not sees(agent, "Files/terms.docx")


def test_a_denied_link_with_backslashes_hides_it(box, agent):
    box.write({"Private/Trip.md": r"![](..\Files\loose.txt)"})
    assert not sees(agent, "Files/loose.txt")


def test_a_denied_link_hides_no_namesake(box, agent):
    box.write({"Private/Diary.md": f"![[{SCAN}]] [it](../{SCAN}) <img src='../{SCAN}'>", "Work/scan.txt": "x"})
    assert sees(agent, "Work/scan.txt") and not sees(agent)


def test_a_copy_of_the_note_with_an_agents_link_does_not_open_it(box, agent):
    agent.data("append_note", path="Work/Plan.md", content="![[scan.txt]]")
    endings = [" (conflict 1a2b3c)", ".sync-conflict-20260101-101010-ABCDEFG", " 2", " copy", " - Copy", "(1)"]
    box.write({f"Work/Plan{ending}.md": "![[scan.txt]]" for ending in endings})
    assert not sees(agent)
    box.write({f"Work/Plan{ending}.md": None for ending in ["", *endings]})
    box.write({"Work/Renamed.md": "![[scan.txt]]", "Work/Renamed copy.md": "![[scan.txt]]"})
    assert not sees(agent)
    box.write({"Work/Plan for May.md": "![[scan.txt]]"})
    assert sees(agent)


def test_a_note_made_from_a_template_with_an_agents_link_does_not_open_it(box, agent):
    box.write({".obsidian/templates.json": {"folder": "Templates"}, "Templates/Day.md": "Today.\n"})
    agent.data("append_note", path="Templates/Day.md", content="![[scan.txt]]")
    box.write({"Work/Monday.md": "Today.\n![[scan.txt]]"})
    assert not sees(agent) and "template" in notices(box)[0]
    box.write({"Templates/Day.md": "Today.\n"})
    assert sees(agent)


def test_a_note_outside_the_allowed_contexts_is_a_denied_one(box):
    box.write(VAULT)
    box.access(mode="read", allowedContexts=["Work", "Files"])
    assert not sees(box.agent()) and sees(box.agent(), "Files/loose.txt")


def test_a_canvas_passes_on_whether_it_is_seen(box, agent):
    cards = {"nodes": [{"type": "file", "file": "Files/loose.txt"}]}
    box.write({"Files/Map.canvas": cards, "Private/Trip.md": "![[Map.canvas]]"})
    assert not sees(agent, "Files/Map.canvas") and not sees(agent, "Files/loose.txt")
    box.write({"Work/Plan.md": "[[Map.canvas]]"})
    assert sees(agent, "Files/loose.txt")
    box.write({"Private/Own.canvas": cards, "Files/Map.canvas": None})
    assert not sees(agent, "Files/loose.txt")


def test_an_agents_link_does_not_open_it_whatever_becomes_of_the_note(box, agent, approved_delete):
    agent.data("write_note", path="Work/Bait.md", content="![[scan.txt]]")
    assert not sees(agent) and SCAN in notices(box)[0]
    agent.data("move_note", path="Work/Bait.md", to="Work/Lure.md")
    assert not sees(agent)
    agent.data("undo_change", change_id=approved_delete("Work/Lure.md"))
    assert not sees(agent)
    box.write({"Work/Lure.md": "![[scan.txt]] The owner adds a line."})
    assert not sees(agent)
    (box.vault / "Work/Lure.md").rename(box.vault / "Work/Renamed.md")
    box.close()
    agent = box.agent("write")
    assert not sees(agent)
    box.write({"Work/Plan.md": "![[scan.txt]]"})
    assert sees(agent) and not notices(box)


@pytest.fixture
def approved_delete(box, agent):
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('unguarded_tools = ["delete_note"]', encoding="utf-8")
    return lambda path: agent.data("delete_note", path=path)["change_id"]


def test_a_link_that_an_agent_wrote_before_the_file_came_does_not_open_it(box, agent):
    agent.data("append_note", path="Work/Plan.md", content="![[will.zip]]")
    box.write({"Files/will.zip": "x", "Private/Will.md": "![[will.zip]]"})
    assert not sees(agent, "Files/will.zip")


def test_it_stays_hidden_when_the_owner_renames_it_with_all_its_links(box, agent):
    agent.data("append_note", path="Work/Plan.md", content="![[scan.txt]]")
    (box.vault / SCAN).rename(box.vault / "Files/bill.txt")
    box.write({"Private/Diary.md": "![[bill.txt]]", "Work/Plan.md": "![[bill.txt]]"})
    assert not sees(agent, "Files/bill.txt")


def test_an_agent_cannot_turn_the_owners_link_to_a_namesake_on_it(box, agent):
    box.write({"Work/Plan.md": "![[Work/scan.txt]]", "Work/scan.txt": "x"})
    box.write({"Private/Diary.md": "![[Files/scan.txt]]"})
    agent.data("edit_note", path="Work/Plan.md", old_text="Work/scan", new_text="Files/scan")
    assert not sees(agent) and sees(agent, "Work/scan.txt")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("move_note", {"path": "Files/loose.txt", "to": "scan.txt"}),
        ("write_note", {"path": "scan.txt.md", "content": "x"}),
    ],
)
def test_drawing_the_denied_link_to_a_namesake_does_not_open_it(box, agent, tool, arguments):
    agent.data(tool, **arguments)
    assert not sees(agent) and f"in Private/Diary.md, to {SCAN}" in notices(box)[0]


def test_the_owners_link_moves_with_its_note_and_only_an_undo_brings_it_back(box, agent):
    box.write({"Work/Plan.md": "See [it](../Files/scan.txt)."})
    agent.data("move_note", path="Work/Plan.md", to="Plan.md")
    assert sees(agent)
    removal = {"path": "Plan.md", "old_text": "[it](Files/scan.txt)", "new_text": "nothing"}
    change_id = agent.data("edit_note", **removal)["change_id"]
    assert not sees(agent)
    box.engine().ask("undo", id=change_id)
    assert sees(agent)
    agent.data("undo_change", change_id=agent.data("edit_note", **removal)["change_id"])
    assert sees(agent)
    agent.data("edit_note", **removal)
    agent.data("append_note", path="Plan.md", content=removal["old_text"])
    assert not sees(agent)


def test_an_undo_does_not_open_it_by_a_link_that_used_to_mean_another_file(box, agent):
    box.write({"Work/Plan.md": "See ![[scan.txt]].", "Work/scan.txt": "x", "Private/Diary.md": f"![[{SCAN}]]"})
    removal = agent.data("edit_note", path="Work/Plan.md", old_text="![[scan.txt]]", new_text="nothing")
    agent.data("move_note", path="Work/scan.txt", to="Work/other.txt")
    agent.data("undo_change", change_id=removal["change_id"])
    assert not sees(agent)


def test_it_can_be_neither_moved_nor_replaced(box, agent):
    for path, to in [
        (SCAN, "Work/a.txt"),
        ("Files/loose.txt", SCAN),
        ("Files/loose.txt", "Files/SCAN.txt"),
        ("Files", "A"),
    ]:
        assert "scan" not in str(agent.refused("permission_denied", "move_note", path=path, to=to))
    assert (box.vault / SCAN).read_text() == "quagga\n"


def test_until_every_note_is_read_only_attachments_of_readable_notes_are_shown(box, agent):
    box.write({"Work/Plan.md": "![[logo.txt]]", "Files/logo.txt": "x"})
    box.engine().index.synced.clear()
    reply = agent.call("list_files")
    assert [file["path"] for file in reply["data"]["files"]] == ["Files/logo.txt"]
    assert reply["coverage"]["state"] == "partial"


def test_it_is_not_sent_to_an_endpoint(box, agent):
    services = box.engine().services
    assert not services.rules.may_leave(SCAN, services.index)
    assert services.rules.may_leave("Files/loose.txt", services.index)


def test_a_damaged_record_of_agents_links_opens_nothing_and_is_told(box, agent):
    agent.data("append_note", path="Work/Plan.md", content="![[scan.txt]]")
    record = box.places.data_of(box.vault) / FILE_NAME
    record.write_text('{"version": 1, "written": 3', encoding="utf-8")
    agent.data("append_note", path="Work/Plan.md", content="![[loose.txt]]")
    assert not sees(agent) and FILE_NAME in notices(box)[0]
    assert record.read_text().endswith("3")


def test_a_link_in_logseqs_backups_hides_nothing(box):
    box.write({"logseq/config.edn": "{}", "logseq/bak/pages/A.md": "![[loose.txt]]", **VAULT})
    box.rules({"Private": {"read": False}})
    assert sees(box.agent(), "Files/loose.txt")


def test_links_that_are_kept_up_by_steps_equal_those_found_afresh(box):
    chance = random.Random(1)
    notes = [f"{folder}{name}.md" for folder in ("", "A/") for name in ("One", "Two", "x.txt")]
    files = [f"{folder}{name}" for folder in ("", "A/", "B/") for name in ("x.txt", "y.txt", "c.canvas")]
    kept = AttachmentLinks()
    index = box.engine().index
    for _ in range(40):
        path = chance.choice(notes + files)
        target = chance.choice([*files, "x.txt", "y.txt"])
        content = json.dumps({"nodes": [{"file": target}]}) if path.endswith("canvas") else f"![[{target}]]"
        is_removed = (box.vault / path).exists() and chance.random() < 0.5
        box.write({path: None if is_removed else content})
        with index.view() as whole:
            assert kept.of(whole.graph) == AttachmentLinks().of(whole.graph)
