"""A change keeps stray bytes, dates and modes, and shows no other client half of itself."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from brain.history import disk
from indexer.notes.decode import decode

LONG_AGO = 1_500_000_000_123_456_700
STRAY = "München und 東京, it’s [[Gate]] #old.\n".encode() + b"It\x92s \x93fine\x94, caf\xe9.\n"
posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes, and symlinks need a privilege")


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
def test_a_note_with_stray_bytes_reads_as_utf8_and_every_change_keeps_them(box, bom):
    box.write({"a.md": bom + STRAY, "Gate.md": "x"})
    agent = box.agent("write")
    assert agent.found("東京", mode="exact") == agent.found("München") == ["a.md"]
    text = agent.data("read_note", path="a.md")["content"]
    assert text == "München und 東京, it’s [[Gate]] #old.\nIt’s “fine”, café.\n"
    changes = [
        agent.data("write_note", path="a.md", content=f"Isn’t it?\n{text}"),
        agent.data("edit_note", path="a.md", old_text="It’s “fine”", new_text="Oh, it’s “good”"),
        agent.data("append_note", path="a.md", content="Née ✓"),
        agent.data("move_note", path="Gate.md", to="Tür.md"),
        agent.data("rename_tag", tag="old", to="new"),
        agent.data("update_properties", path="a.md", set={"é": 1}),
    ]
    start = "---\né: 1\n---\nIsn’t it?\nMünchen und 東京, it’s [[Tür]] #new.\n".encode()
    assert (
        box.vault / "a.md"
    ).read_bytes() == bom + start + b"Oh, it\x92s \x93good\x94, caf\xe9.\n\n" + "Née ✓\n".encode()
    for change in reversed(changes):
        agent.data("undo_change", change_id=change["change_id"])
    assert (box.vault / "a.md").read_bytes() == bom + STRAY


def test_a_stray_byte_that_is_edited_away_passes_to_no_other_character():
    text, encoding = decode(b"It\x92s so.\n" + "It’s not, Zoë.\n".encode() + b"Bob\x92s.\n")
    assert encoding.encode(text.removeprefix("It’s so.\n")) == "It’s not, Zoë.\n".encode() + b"Bob\x92s.\n"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("append_note", {"path": "Old.md", "content": "more"}),
        ("edit_note", {"path": "Old.md", "old_text": "red", "new_text": "tan"}),
        ("move_note", {"path": "Old.md", "to": "Far/New.md"}),
        ("move_note", {"path": "Old.md", "to": "New.md"}),
        ("delete_note", {"path": "Old.md", "redirect_to": "Home.md"}),
    ],
)
def test_an_undo_restores_the_modification_time_of_every_file(box, guard, tool, arguments):
    def times():
        return {file.name: file.stat().st_mtime_ns for file in box.vault.rglob("*.md")}

    guard()
    box.write({"Old.md": "red [home](Home.md)\n", "Home.md": "[[Old]]\n"})
    for file in box.vault.iterdir():
        os.utime(file, ns=(LONG_AGO, LONG_AGO))
    agent, before = box.agent("write"), times()
    change = agent.data(tool, **arguments)
    after = times()
    undo = agent.data("undo_change", change_id=change["change_id"])
    assert times() == before != after
    assert agent.data("list_notes", since="today")["notes"] == []
    agent.data("undo_change", change_id=undo["change_id"])
    assert times() == after


def test_an_undo_that_is_finished_after_a_failure_restores_the_times_too(box, monkeypatch):
    box.write({"a.md": "#old\n", "b.md": "#old\n"})
    os.utime(box.vault / "b.md", ns=(LONG_AGO, LONG_AGO))
    agent, real, swaps = box.agent("write"), disk.exchange, []
    change = agent.data("rename_tag", tag="old", to="new")

    def only_once(spare, file):
        swaps.append(file)
        if len(swaps) > 1:
            raise OSError
        return real(spare, file)

    with monkeypatch.context() as patch:
        patch.setattr(disk, "exchange", only_once)
        agent.refused("io_error", "undo_change", change_id=change["change_id"])
    agent.data("write_note", path="c.md", content="x")
    assert ((box.vault / "b.md").read_text(), (box.vault / "b.md").stat().st_mtime_ns) == ("#old\n", LONG_AGO)


def test_another_client_is_told_when_it_sees_half_of_a_change(box, monkeypatch):
    box.write({f"J/{number}.md": "x" for number in range(3)})
    agent, real, replies = box.agent("write"), disk.rename_new, []

    def look():
        box.engine().index.sync(["K"])  # as the watcher does on hearing of the new folder
        replies.append(agent.call("list_notes"))

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(disk, "rename_new", lambda *ends: real(*ends) or pool.submit(look).result())
        agent.data("move_note", path="J", to="K")
    look()
    seen = [(reply["data"]["total"], reply["coverage"]["state"]) for reply in replies]
    assert seen == [(4, "partial"), (5, "partial"), (6, "partial"), (3, "complete")]


@pytest.mark.parametrize("arrival", ["J/new.md", "J/Sub/new.md"])
def test_a_note_that_arrives_during_a_folders_move_goes_along(box, monkeypatch, contents, arrival):
    box.write({"J/a.md": "[x](../Home.md)", "Home.md": "[[J/a]]"})
    agent, real, arrivals = box.agent("write"), disk.rename_new, [box.vault / arrival]

    def interrupted(source, target):
        real(source, target)
        if arrivals:
            arrivals[0].parent.mkdir(exist_ok=True)
            arrivals.pop().write_text("arrived")

    monkeypatch.setattr(disk, "rename_new", interrupted)
    assert agent.data("move_note", path="J", to="K")["moved"] == 2
    assert not (box.vault / "J").exists()
    assert contents(box.vault)[arrival.replace("J", "K")] == b"arrived"


def test_a_note_that_is_saved_again_at_its_old_path_during_a_folders_move_is_told_of(box, monkeypatch, contents):
    box.write({"J/a.md": "old"})
    agent, real = box.agent("write"), disk.rename_new
    monkeypatch.setattr(disk, "rename_new", lambda source, target: real(source, target) or source.write_text("saved"))
    assert "'J' is still there" in agent.call("move_note", path="J", to="K")["warnings"][0]
    assert contents(box.vault) == {"J": None, "J/a.md": b"saved", "K": None, "K/a.md": b"old"}


def test_the_undo_of_a_folders_move_tells_of_a_newer_note_that_stays(box):
    box.write({"J/a.md": "x"})
    agent = box.agent("write")
    change = agent.data("move_note", path="J", to="K")
    box.write({"K/new.md": "y"})
    assert "'K' is still there" in agent.call("undo_change", change_id=change["change_id"])["warnings"][0]


@posix
@pytest.mark.parametrize("files", [{}, {"F/a.md": "x"}])
def test_empty_folders_keep_their_modes_in_a_move_and_its_undo(box, files):
    modes = {"": 0o750, "/empty": 0o700, "/empty/deep": 0o710, "/empty too": 0o770}
    for name, mode in modes.items():
        (box.vault / f"F{name}").mkdir()
        (box.vault / f"F{name}").chmod(mode)
    box.write(files)
    agent = box.agent("write")
    change = agent.data("move_note", path="F", to="New/G")
    assert {name: stat.S_IMODE((box.vault / f"New/G{name}").stat().st_mode) for name in modes} == modes
    agent.data("undo_change", change_id=change["change_id"])
    assert {name: stat.S_IMODE((box.vault / f"F{name}").stat().st_mode) for name in modes} == modes


@posix
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("move_note", {"path": "Shortcut", "to": "Renamed"}),
        ("move_note", {"path": "./Shortcut/", "to": "Renamed"}),
        ("move_note", {"path": "Link.md", "to": "Renamed.md"}),
        ("move_note", {"path": "Real/a.md", "to": "Dead.md"}),
        ("delete_note", {"path": "Link.md"}),
    ],
)
def test_a_symlink_is_not_taken_for_what_it_leads_to(box, tool, arguments):
    box.write({"Real/a.md": "x"})
    for name, target in {"Shortcut": "Real", "Link.md": "Real/a.md", "Dead.md": "Gone.md"}.items():
        (box.vault / name).symlink_to(target)
    assert "symlink" in box.agent("write").refused("invalid_request", tool, **arguments)["message"]
    assert (box.vault / "Real/a.md").exists()
