"""A new folder that receives notes from a denied one is denied, and rules hold while their file is away."""

import shutil
import time
from contextlib import ExitStack

import pytest

from brain import Engine
from brain.access import look
from brain.access.folders import change_rule, read_rules, rules_file
from brain.base.storage import write_json
from indexer.sync.notes import NoteSync
from tests.conftest import Box

SECRETS = {f"{n}.md": f"Day {n}: zebra. See [[Private/{n + 1}]] and [it](../Private/0.md).\n" for n in range(4)}
TEMPLATE = "Mood:\n\nThree things that went well today\n"


@pytest.fixture
def agent(box):
    box.write({f"Private/{name}": text for name, text in SECRETS.items()})
    box.write({"Private/Empty.md": "", "Private/Bare.md": "# Monday\n\n## Tasks\n- [ ]\n", "Private/Day.md": TEMPLATE})
    box.write({"Open/Book.md": "A novel.\n", "Open/Template.md": TEMPLATE, "Private/Scan.png": b"12345"})
    box.rules({"Private": {"read": False}})
    return box.agent("write")


def folders(box):
    return set(box.agent().data("list_notes")["folders"])


def notes(box):
    return {note["path"] for note in box.agent().data("list_notes")["notes"]}


def told(box, *words):
    return any(all(word in notice for word in words) for notice in box.engine().ask("status")["notices"])


def later(monkeypatch):
    now = time.time() + look.NEW_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: now)


@pytest.mark.parametrize("running", [True, False])
def test_a_folder_that_is_renamed_along_with_its_rule_stays_hidden_while_the_index_is_behind(
    box, agent, running, monkeypatch
):
    assert agent.found("zebra") == []
    if not running:
        box.close()
    (box.vault / "Private").rename(box.vault / "Secret")
    rules_file(box.vault).write_text('{"version": 1, "mcp": {"Secret": {"read": false}}}')

    with monkeypatch.context() as behind, ExitStack() as stack:
        behind.setattr(NoteSync, "run", lambda *_, **__: None)
        engine = box.engine() if running else stack.enter_context(Engine(box.vault, places=box.places, watch=False))
        assert engine.index.search("zebra")
        assert engine.call("search_notes", {"query": "zebra"})["data"]["results"] == []
        assert engine.call("list_notes")["data"]["folders"] == ["Open"]
        assert not engine.services.rules.may_leave("Private/0.md", engine.index)

    box.engine()
    box.sync()
    box.write({"Private/New.md": "A quagga.\n"})
    assert box.agent().found("zebra") == [] and box.agent().found("quagga") == ["Private/New.md"]
    assert box.engine().ask("status")["notices"] == []


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize(
    "arrival",
    [
        {"Our Diary/0.md": SECRETS["0.md"]},
        {"Our Diary/Renamed.md": SECRETS["0.md"].replace("\n", "\r\n")},
        {"Our Diary/1.md": "Day 1: zebra. See [[Our Diary/2|2]] and [it](<../Our Diary/0.md>).\n"},
        {"Our Diary/2.md": SECRETS["2.md"] + "And a line more.\n", "Private/2.md": None},
        {"Our Diary/Scan.png": b"12345"},
    ],
    ids=["copied", "under another name", "links rewritten", "edited", "an attachment"],
)
def test_a_new_folder_is_denied_from_its_first_such_file(box, agent, arrival, running):
    if not running:
        box.close()
    box.write(arrival)
    assert (folders(box), box.agent().found("zebra")) == ({"Open"}, [])
    assert told(box, "Private", "Our Diary", "brain perms")
    change_rule(box.places, box.vault, "Our Diary", {"read": True})
    assert folders(box) == {"Open", "Our Diary"} and not told(box, "Our Diary")


def test_a_copy_of_an_earlier_version_counts(box, agent):
    box.write({"Private/0.md": "Edited here meanwhile.\n"})
    box.write({"Diary/0.md": SECRETS["0.md"]})
    assert folders(box) == {"Open"}


def test_only_the_folder_that_stands_for_the_denied_one_is_denied(box):
    box.write({"Life/Private/2025/May.md": "zebra\n", "Life/Hobby.md": "kites\n"})
    box.rules({"Life/Private": {"read": False}})
    box.engine()
    arrivals = {"Home/Private/2025/May.md": "zebra\n", "Home/Private/New.md": "zebra too\n", "Home/Hobby.md": "kites\n"}
    box.write(arrivals | {"Life/Private/2025/May.md": None})
    assert [note["path"] for note in box.agent().data("list_notes")["notes"]] == ["Home/Hobby.md", "Life/Hobby.md"]


def test_it_stays_denied_when_the_old_rule_is_cleared_and_when_it_moves_again(box, agent):
    (box.vault / "Private").rename(box.vault / "Diary")
    box.sync()
    change_rule(box.places, box.vault, "Private", {"read": None})
    assert folders(box) == {"Open"}
    box.close()
    shutil.copytree(box.vault / "Diary", box.vault / "Open/Third")
    shutil.rmtree(box.vault / "Diary")
    assert folders(box) == {"Open"} and told(box, "Diary was renamed to Open/Third")


def test_a_folder_that_takes_the_name_of_another_is_new(box, agent):
    (box.vault / "Open").rename(box.vault / "Aside")
    (box.vault / "Private").rename(box.vault / "Open")
    box.sync()
    assert folders(box) == {"Aside"}


@pytest.mark.parametrize("running", [True, False])
def test_a_folder_whose_texts_tell_nothing_is_known_by_its_file_names(box, running):
    box.write({"Bare/Monday.md": "# zebra\n", "Edited/May.md": "A zebra.\n", "Open/Book.md": "A novel.\n"})
    box.rules({"Bare": {"read": False}, "Edited": {"read": False}})
    assert folders(box) == {"Open"}
    if not running:
        box.close()
    for name in ("Bare", "Edited"):
        (box.vault / name).rename(box.vault / f"Was {name}")
    box.write({"Was Edited/May.md": "Quite another zebra.\n"})
    assert folders(box) == {"Open"}


def test_a_folder_that_was_empty_is_new_however_long_it_has_been_there(box, monkeypatch):
    (box.vault / "Diary").mkdir()
    box.write({"Private/0.md": SECRETS["0.md"], "Open/Book.md": "A novel.\n"})
    box.rules({"Private": {"read": False}})
    assert folders(box) == {"Open", "Diary"}
    later(monkeypatch)
    box.write({"Diary/0.md": SECRETS["0.md"], "Private/0.md": None})
    assert folders(box) == {"Open"}


def test_a_move_is_followed_though_a_note_that_brain_never_saw_arrives_first(box, agent):
    box.write({"Diary/Unseen.md": "Written on the phone.\n"})
    box.write({"Diary/0.md": SECRETS["0.md"], "Private/0.md": None})
    assert folders(box) == {"Open"}


def test_a_copy_holds_only_itself_until_copies_are_most_of_the_notes(box, agent):
    box.write({"Trip/Plan.md": "Pack.\n", "Trip/Route.md": "North.\n", "Trip/Copy.md": SECRETS["0.md"]})
    box.write({"Trip/Copy.md": "The zebra, edited since.\n"})
    assert notes(box) == {"Open/Book.md", "Open/Template.md", "Trip/Plan.md", "Trip/Route.md"}
    assert told(box, "Trip has a file from a hidden folder", "brain perms Trip --read allow")
    box.write({f"Trip/{name}": text for name, text in SECRETS.items()})
    assert folders(box) == {"Open"}
    assert "trip" not in read_rules(box.vault).rules
    change_rule(box.places, box.vault, "Trip", {"read": True})
    assert {"Trip/Copy.md", "Trip/0.md"} < notes(box)


def test_a_copy_whose_original_then_leaves_holds_its_whole_folder(box, agent):
    box.write({"Trip/Plan.md": "Pack.\n", "Trip/Route.md": "North.\n", "Trip/0.md": SECRETS["0.md"]})
    assert folders(box) == {"Open", "Trip"}
    box.write({"Private/0.md": None})
    assert folders(box) == {"Open"}


def test_a_note_of_a_new_folder_that_is_copied_into_the_denied_one_stays_readable(box, agent):
    box.write({"Garden/Beans.md": "Sow in May.\n"})
    box.write({"Private/Beans.md": "Sow in May.\n", "Private/Book.md": "A novel.\n"})
    assert notes(box) == {"Garden/Beans.md", "Open/Book.md", "Open/Template.md"}


MEETING = "# {{title}}\n\nMeeting of {{date}} on {{title}}.\nWhat did we decide?\n"
DRAWING = "---\nexcalidraw-plugin: parsed\n---\n==⚠  Switch to EXCALIDRAW VIEW ⚠==\n%%\n# Drawing\n{ 1 }\n%%\n"


@pytest.mark.parametrize("leaves", [True, False])
@pytest.mark.parametrize(
    ("name", "hidden", "unrelated"),
    [
        ("Untitled.md", "", "Sow tomatoes in March.\n"),
        ("notes.md", "A zebra.\n", "Sow tomatoes in March.\n"),
        ("Untitled.canvas", "{}", "{}"),
        ("Untitled.base", *["views:\n  - type: table\n    name: Table\n"] * 2),
        ("link.md", "https://bank.example/accounts/123/\n", "https://seeds.example/shop/\n"),
        ("link.md", "[it](https://bank.example/a/)\n", "[it](https://seeds.example/a/)\n"),
        ("index.md", "![[Private/Overview]]\n", "![[Garden/Overview]]\n"),
        ("Roof.md", *[MEETING.replace("{{title}}", "Roof").replace("{{date}}", "2026-03-05")] * 2),
        ("Drawing.excalidraw.md", DRAWING, DRAWING),
    ],
)
def test_stock_files_and_namesakes_hide_no_unrelated_folder(box, agent, name, hidden, unrelated, leaves):
    box.write({"Open/Meeting.md": MEETING, f"Private/Trip/{name}": hidden})
    if leaves:
        shutil.rmtree(box.vault / "Private/Trip")
    else:
        (box.vault / "Private/Trip").rename(box.vault / "Private/Trip 2026")
    box.write({f"Garden/{name}": unrelated})
    assert folders(box) == {"Open", "Garden"} and not told(box, "Garden")


def test_renaming_a_readable_folder_that_shares_a_text_does_not_hide_it(box):
    box.write({"Private/Poem.md": "Roses are red", "Open/Poem.md": "Roses are red\n"})
    box.rules({"Private": {"read": False}})
    box.engine()
    (box.vault / "Open").rename(box.vault / "Shelf")
    box.sync()
    assert notes(box) == {"Shelf/Poem.md"}


def test_a_name_that_a_held_folder_had_is_free_again(box, agent):
    box.write({"Untitled/0.md": SECRETS["0.md"], "Private/0.md": None})
    (box.vault / "Untitled").rename(box.vault / "Taxes")
    box.sync()
    box.write({"Untitled/Beans.md": "Sow in May.\n"})
    assert folders(box) == {"Open", "Untitled"}


@pytest.mark.parametrize("by_files", [True, False])
def test_a_sure_rename_travels_with_the_vault_and_outlasts_a_revert_of_the_rules(box, agent, tmp_path, by_files):
    for file in sorted((box.vault / "Private").iterdir()) if by_files else ():
        box.write({f"Diary/{file.name}": file.read_bytes(), f"Private/{file.name}": None})
        assert "diary" not in read_rules(box.vault).rules
    (box.vault / "Private").rmdir() if by_files else (box.vault / "Private").rename(box.vault / "Diary")
    box.sync()
    assert told(box, "Private was renamed to Diary")

    (tmp_path / "laptop").mkdir()
    laptop = Box(tmp_path / "laptop", ExitStack())
    shutil.copytree(box.vault, laptop.vault, dirs_exist_ok=True)
    assert folders(laptop) == {"Open"}
    laptop.close()

    box.rules({"Private": {"read": False}})
    assert folders(box) == {"Open"} and "diary" not in read_rules(box.vault).rules


def test_the_rules_of_many_folders_that_move_at_once_are_saved_in_one_write(box, monkeypatch):
    years = [str(year) for year in range(2020, 2025)]
    box.write({f"Private/{year}/Diary.md": f"A zebra in {year}.\n" for year in years})
    box.rules({"Private": {"read": False}})
    assert notes(box) == set()
    files = []
    monkeypatch.setattr(
        "brain.access.folders.write_json", lambda file, *rest: files.append(file) or write_json(file, *rest)
    )
    for year in years:
        (box.vault / "Private" / year).rename(box.vault / year)
    box.sync()
    assert notes(box) == set()
    assert read_rules(box.vault).rules.keys() == {"private", *years}
    assert files.count(rules_file(box.vault)) == 1


def test_a_rename_is_not_written_until_the_rules_file_is_back(box, agent):
    stashed = (box.vault / ".brain").rename(box.vault.parent / "stash")
    (box.vault / "Private").rename(box.vault / "Diary")
    box.sync()
    assert folders(box) == {"Open"} and not (box.vault / ".brain").exists()
    stashed.rename(box.vault / ".brain")
    assert folders(box) == {"Open"} and read_rules(box.vault).rules["diary"].read is False


def test_the_traces_of_a_folder_that_was_opened_hide_nothing(box, agent):
    box.close()
    change_rule(box.places, box.vault, "Private", {"read": None})
    box.engine()
    (box.vault / "Private").rename(box.vault / "Public")
    box.sync()
    assert folders(box) == {"Open", "Public"}


@pytest.mark.parametrize("running", [True, False])
def test_a_rule_and_a_rename_that_arrive_together(box, running):
    box.write({"Private/0.md": SECRETS["0.md"], "Open/Book.md": "A novel.\n"})
    box.engine()
    if not running:
        box.close()
    rules = {"mcp": {"Private": {"read": False}}}
    box.write({".brain/folder-meta.json": rules, "Diary/0.md": SECRETS["0.md"], "Private/0.md": None})
    assert folders(box) == {"Open"}


def test_a_note_moved_into_a_folder_that_is_no_longer_new_takes_its_rules(box, agent, monkeypatch):
    box.write({"Shared/List.md": "milk\n", "Young/List.md": "eggs\n"})
    box.write({"Young/0.md": SECRETS["0.md"], "Private/0.md": None})
    later(monkeypatch)
    box.write({"Shared/1.md": SECRETS["1.md"], "Private/1.md": None})
    assert agent.found("zebra") == ["Shared/1.md"]
    (box.vault / "Shared").rename(box.vault / "Public")
    box.sync()
    assert agent.found("zebra") == ["Public/1.md"]


def test_empty_notes_boilerplate_and_common_names_are_no_evidence(box, agent):
    box.write({"Private/Book.md": "My own novel.\n"})
    box.write({"Private/Book.md": None, "Private/Empty.md": None, "Private/Bare.md": None})
    box.write({"New/Empty.md": "", "New/Bare.md": "# Monday\n\n## Tasks\n- [ ]\n", "New/Day.md": TEMPLATE})
    box.write({"New/Book.md": "Another novel.\n"})
    (box.vault / "Open").rename(box.vault / "Shelf")
    box.sync()
    assert folders(box) == {"New", "Shelf"}


def test_an_agent_learns_nothing_by_writing_a_guess_and_cannot_disarm_the_rule(box, agent):
    box.write({"Private/3.md": None})
    for name, text in {"0.md": SECRETS["0.md"], "1.md": SECRETS["1.md"] + " ", "3.md": "a guessed name"}.items():
        agent.data("write_note", path=f"Guess/{name}", content=text)
    agent.data("write_note", path="Open/Guess.md", content=SECRETS["2.md"])
    (box.vault / "Guess").rename(box.vault / "Tidied")
    box.close()
    assert folders(box) == {"Open", "Tidied"}
    box.write({"Diary/2.md": SECRETS["2.md"]})
    assert folders(box) == {"Open", "Tidied"}


def test_notes_that_brain_changed_within_the_denied_folder_are_still_evidence(box):
    box.write({"Private/Tagged.md": "A zebra of mine. #mood\n", "Private/Old/Trip.md": "A zebra on a trip.\n"})
    box.agent("write").data("write_note", path="Private/Early.md", content="A zebra, from before the rule.\n")
    box.rules({"Private": {"read": False}})
    box.engine().ask("rename_tag", tag="mood", to="feeling")
    for name in ("Tagged", "Early"):  # As git delivers a rename.
        box.write({f"{name}/{name}.md": (box.vault / f"Private/{name}.md").read_bytes(), f"Private/{name}.md": None})
    box.engine().ask("move_note", path="Private/Old", to="Archive")
    assert box.agent().found("zebra") == []
    assert all(told(box, "Private", name) for name in ("Tagged", "Early", "Archive"))


def test_a_folder_that_may_not_be_written_stays_so_when_moved_but_its_copies_are_free(box):
    box.write({"Reference/Law.md": "The law.\n"})
    box.rules({"Reference": {"write": False}})
    agent = box.agent("write")
    box.write({"Draft/Copy.md": "The law.\n"})
    box.write({"Library/Law.md": "The law.\n"})
    box.write({"Reference/Law.md": None})
    assert agent.call("append_note", path="Draft/Copy.md", content="x")["ok"]
    agent.refused("permission_denied", "append_note", path="Library/Law.md", content="x")
    assert "Library/Law.md" in agent.found("law")


def deleted(box):
    shutil.rmtree(box.vault / ".brain")


def evicted(box):
    rules_file(box.vault).rename(box.vault / ".brain/.folder-meta.json.icloud")


def dead_link(box):
    deleted(box)
    (box.vault / ".brain").symlink_to(box.vault.parent / "dotfiles")


@pytest.mark.parametrize("lose", [deleted, evicted, dead_link])
def test_rules_stay_in_force_while_their_file_is_away_until_the_owner_changes_them(box, agent, lose):
    (box.vault / "Private").rename(box.vault / "Diary")
    box.write({"Private/New.md": "zebra\n"})
    lose(box)
    assert folders(box) == {"Open"}
    box.close()
    assert folders(box) == {"Open"} and told(box, "folder-meta.json", "stay in force")
    change_rule(box.places, box.vault, "Diary", {"read": True})
    assert folders(box) == {"Open", "Diary"} and not told(box, "folder-meta.json")
    box.rules({})
    assert folders(box) == {"Open", "Diary", "Private"}


@pytest.mark.parametrize("lose", [evicted, dead_link])
def test_rules_that_are_away_and_were_never_read_deny_everything(box, lose):
    box.write({"Private/0.md": "zebra\n"})
    box.rules({"Private": {"read": False}})
    lose(box)
    assert "folder-meta.json" in box.agent().refused("permission_denied", "list_notes")["message"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("move_note", {"path": "Diary/0.md", "to": "Open/0.md"}),
        ("move_note", {"path": "Diary", "to": "Open/Mine"}),
        ("edit_note", {"path": "Diary/0.md", "old_text": "zebra", "new_text": "horse"}),
        ("write_note", {"path": "Diary/Mine.md", "content": "x"}),
    ],
)
def test_a_write_gains_nothing_by_coming_before_the_watcher(box, agent, tool, arguments):
    shutil.copytree(box.vault / "Private", box.vault / "Diary")
    agent.refused("permission_denied", tool, **arguments)


def test_a_renamed_folder_whose_notes_are_all_in_the_cloud_does_not_show_their_names(box, agent):
    for file in list((box.vault / "Private").iterdir()):
        file.rename(file.with_name(f".{file.name}.icloud"))
    (box.vault / "Private").rename(box.vault / "Diary")
    box.sync()
    assert (folders(box), agent.data("vault_status")["problems"]) == ({"Open"}, [])


@pytest.mark.parametrize("old_rule", ["kept", "removed"])
def test_a_folder_that_is_renamed_and_back_is_never_withheld_from_itself(box, agent, old_rule):
    change_rule(box.places, box.vault, "Open", {"write": False})
    for old, new in (("Private", "Diary"), ("Diary", "Private")):
        folders(box)
        (box.vault / old).rename(box.vault / new)
        box.sync()
        assert folders(box) == {"Open"}
        if old_rule == "removed":
            change_rule(box.places, box.vault, old, {"read": None})
            assert not told(box, "renamed")
    for name in SECRETS:
        (box.vault / "Private" / name).rename(box.vault / "Private" / f"Day {name}")
    box.sync()
    assert folders(box) == {"Open"}
    change_rule(box.places, box.vault, "Private", {"read": None})
    assert not told(box, "Private was renamed to Private")
