"""The commands that print for `cat`, `rg` and `fzf` users."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.slow

LONG = "The otter swims" + " on and on" * 90
NOTES = {
    "Zoo/Otter\u00a0log.md": "# Log\r\n" + "\totter é\r\n" * 30 + f"## Long\r\n{LONG}",
    "Tasks.md": "- [ ] Feed the otter\n  📅 2026-03-01\n- [x] Sweep ✅ 2026-02-01\n",
    "Big.md": "A line of a long note.\n" * 9000,
}
OTTER = "Zoo/Otter\u00a0log.md"


def piped(box, *words, folder=None):
    done = subprocess.run([box.executable, *words, "--vault", str(box.vault)], capture_output=True, cwd=folder)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_read_prints_the_very_text_and_goes_on_after_a_missing_note(box):
    box.write(NOTES)
    assert piped(box, "read", "Big", OTTER)[:2] == (0, NOTES["Big.md"] + NOTES[OTTER])
    assert (
        piped(box, "read", "../Tasks.md", "--lines", "3", folder=box.vault / "Zoo")[1] == "- [x] Sweep ✅ 2026-02-01\n"
    )
    status, printed, said = piped(box, "read", "Taks", OTTER, "--heading", "Long")
    assert (status, printed) == (1, f"## Long\r\n{LONG}") and "Tasks.md" in said


def test_a_search_prints_paths_or_every_line_whole_and_fails_with_no_match(box):
    box.write(NOTES)
    lines = [
        "Tasks.md:1:- [ ] Feed the otter",
        *(f"{OTTER}:{line}:\totter é" for line in range(2, 32)),
        f"{OTTER}:33:{LONG}",
    ]
    assert piped(box, "search", "--lines", "Otter") == (0, "".join(f"{line}\n" for line in lines), "")
    assert piped(box, "search", "-l", "-0", "--regex", "ot+er") == (0, f"Tasks.md\0{OTTER}\0", "")
    assert piped(box, "search", "-l", "swims") == (0, f"{OTTER}\n", "")
    assert piped(box, "search", "--lines", "walrus") == (1, "", "")
    assert piped(box, "search", "-l", "walrus")[:2] == (1, "")
    status, printed, said = piped(box, "search", "walrus", "swims")
    assert (status, len(printed.strip().splitlines())) == (0, 3) and "No note has the word walrus." in said


def test_tasks_and_ask_print_one_place_or_passage_after_another(box):
    box.write(NOTES)
    assert piped(box, "tasks") == (0, "Tasks.md:1:[ ] Feed the otter (due 2026-03-01)\n", "")
    assert piped(box, "tasks", "--done-since", "2026")[1] == "Tasks.md:3:[x] Sweep ✅ 2026-02-01\n"
    assert piped(box, "tasks", "--due-before", "2026-01-01") == (1, "", "")
    status, printed, _ = piped(box, "ask", "who", "swims?")
    assert status == 0 and printed.startswith("[1] ") and "The otter swims" in printed
    assert piped(box, "ask", "walrus")[:2] == (1, "")


def test_a_closed_pipe_ends_a_command_quietly(box):
    box.write(NOTES)
    for words in (["read", "Big"], ["search", "--lines", "line"]):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run(
            [box.executable, *words, "--vault", str(box.vault)], stdout=writing, stderr=subprocess.PIPE
        )
        os.close(writing)
        assert (done.returncode, done.stderr) == (0, b"")
