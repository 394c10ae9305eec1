"""What .brainignore and .gitignore hide, and that it stays hidden."""

import shutil
import time

import pytest

from brain.access.folders import read_rules
from indexer.sync import notes as note_sync

SECRETS = {
    "Secret/Tax.md": "A zebra owes tax.\n",
    "Secret/Deep/Will.md": "The zebra's will.\n",
    "Secret/Pin.md": "1234",
}
OPEN = {"Open/Book.md": "A novel.\n"}


def notes(box):
    return {note["path"] for note in box.agent().data("list_notes")["notes"]}


def told(box, *words):
    return any(all(word in notice for word in words) for notice in box.engine().ask("status")["notices"])


@pytest.mark.parametrize("loss", ["deleted", "evicted", "dead link"])
@pytest.mark.parametrize("name", [".brainignore", "Secret/.brainignore"])
def test_a_brainignore_holds_while_it_is_away_and_an_empty_one_clears_it(box, loss, name):
    box.write(SECRETS | OPEN | {name: "*.md\n!Book.md\n"})
    assert notes(box) == OPEN.keys()
    box.close()
    shutil.rmtree(box.places.index)
    file = box.vault / name
    file.rename(file.with_name("..brainignore.icloud" if loss == "evicted" else ".stashed"))
    if loss == "dead link":
        file.symlink_to("nowhere")
    assert notes(box) == OPEN.keys() and told(box, name, "stay in force", "empty file")
    file.unlink(missing_ok=True)
    box.write({name: ""})
    assert notes(box) == OPEN.keys() | SECRETS.keys() and not told(box, ".brainignore")


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("pattern", ["Secret/", "/Secret", "Secret/**", "secret/*"])
def test_an_ignored_folder_that_is_renamed_stays_hidden_and_was_never_read(box, monkeypatch, pattern, running):
    read = []
    original = note_sync.read_file
    monkeypatch.setattr(note_sync, "read_file", lambda location: read.append(location.name) or original(location))
    box.write(SECRETS | OPEN | {".brainignore": pattern})
    assert notes(box) == OPEN.keys() and set(read) == {"Book.md"}
    if not running:
        box.close()
    (box.vault / "Secret").rename(box.vault / "Secrets")
    box.agent().refused("permission_denied", "read_note", path="Secrets/Deep/Will.md")
    box.sync()
    assert notes(box) == OPEN.keys() and told(box, "Secret was renamed to Secrets")
    assert read_rules(box.vault).rules["secrets"].read is False


def test_an_ignored_file_stays_hidden_when_its_folder_is_renamed_but_not_when_it_is_moved_out(box):
    box.write(SECRETS | OPEN | {"Work/Pay.md": "A zebra's pay.\n", "Work/Plan.md": "Plan.\n"})
    box.write({".brainignore": "Secret/\nWork/Pay.md\n"})
    assert notes(box) == {"Open/Book.md", "Work/Plan.md"}
    (box.vault / "Work").rename(box.vault / "Job")
    box.write({"Forms/Tax.md": SECRETS["Secret/Tax.md"], "Secret/Tax.md": None})
    assert notes(box) == {"Open/Book.md", "Job/Plan.md", "Forms/Tax.md"}


def test_a_renamed_ignored_folder_gets_one_rule_though_its_subfolders_have_files_alike(box):
    box.write({f"Secret/{year}/index.md": f"A zebra in {year}.\n" for year in range(2020, 2025)})
    box.write(OPEN | {".brainignore": "Secret/\n"})
    assert notes(box) == OPEN.keys()
    (box.vault / "Secret").rename(box.vault / "Diary")
    box.sync()
    assert notes(box) == OPEN.keys()
    assert list(read_rules(box.vault).rules) == ["diary"]


def test_a_new_folder_with_the_names_of_a_deleted_ignored_one_is_readable(box):
    box.write(SECRETS | OPEN | {".brainignore": "Secret/\n"})
    box.engine()
    shutil.rmtree(box.vault / "Secret")
    others = {path.replace("Secret", "Garden"): "Sow beans in May, not before.\n" for path in SECRETS}
    box.write(others)
    assert notes(box) == OPEN.keys() | others.keys()


REPOSITORY = {
    ".gitignore": "*.local.md\nbuild/\n",
    "docs/.gitignore": "/drafts\n!team.local.md\n",
    **dict.fromkeys(["README.md", "drafts/a.md", "docs/team.local.md"], "shown\n"),
    **dict.fromkeys(["notes.local.md", "build/api/a.md", "build/b.md", "docs/drafts/a.md"], "hidden\n"),
}
SHOWN = {path for path, text in REPOSITORY.items() if text == "shown\n"}


def test_gitignore_files_hide_notes_and_brainignore_brings_them_back(box):
    box.write(REPOSITORY)
    assert notes(box) == SHOWN and told(box, ".gitignore hides 4 notes")
    box.agent().refused("permission_denied", "read_note", path="docs/drafts/a.md")
    box.write({".brainignore": "!notes.local.md\n!build/api/\n"})
    assert notes(box) == SHOWN | {"notes.local.md", "build/api/a.md"} and told(box, ".gitignore hides 2 notes")
    box.write({".gitignore": None, "docs/.gitignore": None})
    assert len(notes(box)) == 7 and not told(box, ".gitignore")


@pytest.mark.parametrize("marker", [".obsidian/workspace.json", "logseq/config.edn", "dendron.yml"])
def test_gitignore_hides_nothing_in_an_apps_vault(box, marker):
    box.write(REPOSITORY | {marker: "{}"})
    assert len(notes(box)) == 7


def test_an_agent_cannot_make_a_repository_pass_for_an_apps_vault(box):
    box.write(REPOSITORY | {"ci.yml": "a: b\n", "tool/config.edn": "{}"})
    agent = box.agent("write")
    for path, to in [("ci.yml", "dendron.yml"), ("tool", "logseq"), ("tool/config.edn", "logseq/config.edn")]:
        agent.refused("permission_denied", "move_note", path=path, to=to)
    assert notes(box) == SHOWN


def test_the_watcher_notices_a_new_ignore_file_in_a_folder(box):
    box.write(SECRETS | OPEN)
    box.engine().index.watch()
    while box.engine().ask("status")["watcher"] == "starting":
        time.sleep(0.01)
    (box.vault / "Secret/.gitignore").write_text("*\n")
    assert box.engine().index.wait(60)
    assert notes(box) == OPEN.keys()


@pytest.mark.parametrize("graph", ["", "Graph/"])
def test_agents_never_see_logseqs_own_folder(box, graph):
    backup = f"{graph}logseq/bak/journals/2026_01_02/old.md"
    box.write({f"{graph}logseq/config.edn": "{}", f"{graph}journals/2026_01_02.md": "- zebra\n"} | OPEN)
    box.rules({f"{graph}journals": {"read": False}})
    box.engine()
    box.write({backup: "- zebra\n"})
    assert notes(box) == OPEN.keys() and not told(box, "logseq")
    box.agent().refused("permission_denied", "read_note", path=backup)
    assert backup in [hit.path for hit in box.engine().index.search("zebra")]
