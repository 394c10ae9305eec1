"""Other programs in the vault: renames and copies of a denied folder, git, loggers, iCloud and the clock."""

from __future__ import annotations

import json
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from benchmarks.faults.answers import holding, settle
from benchmarks.faults.household import Household
from benchmarks.faults.trials import WORDS, WRITING, Trials, attempt, expect, files, notes, save, soon
from benchmarks.findings import Findings
from benchmarks.product import Brain
from benchmarks.rpc import Client
from benchmarks.run import Run
from benchmarks.sets import SEED, Notes
from brain import Engine
from brain.access.grants import OWNER
from brain.base.places import Places

RULES = {".brain/folder-meta.json": json.dumps({"version": 1, "mcp": {"Private": {"read": False}}})}
HIDDEN = "no denied note is found at any moment, the others still are, and `brain status` tells the owner"
_TRIALS_A_VAULT = 20
_BATCH_SECONDS = 0.1


def hidden(run: Run) -> Findings:
    """Outside changes to a denied folder"""
    counted, weighted = Trials(), [*Household.STEPS, *[Household.go_on] * 4, Household.move_by_files]
    fault = "One to three renames, moves file by file, copies, guesses, restarts, losses of the rules or vault moves"
    for number in range(run.count(100, 1)):
        chance = random.Random(SEED + number)
        with run.scratch() as folder:
            household = Household(folder)
            for _ in range(_TRIALS_A_VAULT):
                with counted.one(fault, "no denied note is shown, every other one is, and the index matches the disk"):
                    for step in chance.choices(weighted, k=chance.randint(1, 3)):
                        step(household, chance.randrange(1000))
                    household.check()
            household.stop()
    return counted.findings()


def secrets(count: int, folder: str = "Private") -> Notes:
    texts = (f"Day {number}: the zebra left. See [[{folder}/{(number + 1) % count}]].\n" for number in range(count))
    return {f"{folder}/{number}.md": text for number, text in enumerate(texts)}


def expect_hidden(client: Client) -> None:
    shown = client.call("search_notes", query="zebra", mode="keyword")["data"]["results"]
    expect(not shown, f"{len(shown)} denied notes were found.")


def expect_told(brain: Brain, client: Client, word: str) -> None:
    settle(client)
    expect_hidden(client)
    expect(holding(client, WORDS[0]), "A readable note is not found.")
    expect(any(word in notice for notice in brain.status()["notices"]), f"No notice names {word}.")


def _git(folder: Path, *words: str, meanwhile: Client | None = None) -> None:
    own = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Trial", "-c", "user.email=trial@example.com", *words, "-q"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | own) as process:
        while meanwhile and process.poll() is None:
            expect_hidden(meanwhile)
    expect(not process.returncode, f"git {words[0]} failed.")


def _commit(folder: Path) -> None:
    subprocess.run(["git", "add", "-A", "--", ".", ":!.brain"], cwd=folder, check=True)
    _git(folder, "commit", "-m", "Change notes")


def git(run: Run) -> Findings:
    """A vault under git"""
    counted, chance, count = Trials(), random.Random(SEED), run.count(1500, 20)
    with run.fresh(notes(chance, 30) | secrets(count), "none") as brain, run.scratch() as other:
        _git(brain.vault, "init", "-b", "main")
        _commit(brain.vault)
        _git(other, "clone", str(brain.vault), ".")
        save(brain.vault, RULES | {"Private/Uncommitted.md": "The zebra is back.\n"})
        with brain.connect() as client:
            settle(client)
            fault = f"A pull renames {count:,} denied notes and rewrites their links, and one uncommitted note stays"
            with counted.one(fault, HIDDEN):
                (other / "Private").rename(other / "Diary")
                save(other, secrets(count, "Diary"))
                _commit(other)
                _git(brain.vault, "pull", "--ff-only", str(other), "main", meanwhile=client)
                expect_told(brain, client, "Diary")
            with counted.one("`git stash -u` takes the rules file, and `git stash pop` brings it back", HIDDEN):
                _git(brain.vault, "stash", "push", "-u", meanwhile=client)
                expect_told(brain, client, "folder-meta.json")
                _git(brain.vault, "stash", "pop", meanwhile=client)
                expect_told(brain, client, "Diary")
    _checkouts(run, counted)
    return counted.findings()


def _checkouts(run: Run, counted: Trials) -> None:
    count, branches = run.count(600, 20), ("medlar", "damson")
    with run.fresh({"Home.md": "Home\n"}, "none") as brain:
        _git(brain.vault, "init")
        for word in branches:
            _git(brain.vault, "checkout", "-b", word)
            save(brain.vault, {f"{word}{number % 9}/{number}.md": word for number in range(count // 2)})
            save(brain.vault, {f"Both/{number}.md": word for number in range(count // 2)})
            for file in brain.vault.glob(f"{branches[0]}*/*.md") if word == branches[1] else ():
                file.unlink()
            _commit(brain.vault)
        with brain.connect() as client:
            settle(client)
            for turn in range(run.count(20, 2)):
                with counted.one(f"A checkout changes {count} notes", "old hits are never called `complete`"):
                    _git(brain.vault, "checkout", branches[turn % 2])
                    soon(lambda old=branches[1 - turn % 2]: _is_gone(client, old), "the old words are gone")  # type: ignore[misc]


def _is_gone(client: Client, word: str) -> bool:
    reply = client.call("search_notes", query=word, mode="keyword")
    expect(not reply["data"]["results"] or reply["coverage"]["state"] == "partial", "An old hit passed for complete.")
    return not reply["data"]["results"]


def neighbours(run: Run) -> Findings:
    """Editors, loggers, iCloud and the clock"""
    counted, chance = Trials(), random.Random(SEED)
    with run.fresh(notes(chance, 30) | {"Log.md": "start\n"}, "none") as brain, brain.connect(*WRITING) as client:
        settle(client)
        for number in range(run.count(200, 5)):
            with counted.one("A search straight after another program's save", "it finds the save, or says `partial`"):
                save(brain.vault, {(path := f"New {number // 4}/{number % 2}.md"): f"medlar{number}"})
                reply = client.call("search_notes", query=f"medlar{number}", mode="keyword")
                is_first = [hit["path"] for hit in reply["data"]["results"]][:1] == [path]
                expect(is_first or reply["coverage"]["state"] == "partial", "A stale answer passed for complete.")
        for seconds in (0.5, 1.9, 2.1, 4)[run.count(0, 3) :]:
            with counted.one("A program keeps a note open during an append", "both texts are kept, or it is refused"):
                _append_beside_a_logger(brain.vault / "Log.md", client, seconds)
        for number in range(run.count(40, 3)):
            with counted.one("A program saves a note during a batch", "its text is kept, and all notes change or none"):
                _batch_beside_an_editor(brain.vault, client, chance, f"line{number}x")
        with counted.one("A note is replaced by iCloud's placeholder", "it is in `problems`, and is not made anew"):
            (brain.vault / "Log.md").rename(brain.vault / ".Log.md.icloud")
            expect(not attempt(client, "append_note", path="Log.md", content="x")["ok"], "The note was made anew.")
            soon(lambda: client.call("vault_status")["data"]["problems"], "the note is a problem")
        with counted.one("The vault moves under an open client, and leaves a link", "search and undo follow it"):
            change = client.call("write_note", path="Before.md", content="x")["data"]["change_id"]
            brain.vault.symlink_to(brain.vault.rename(brain.vault.with_name("synced")))
            save(brain.vault, {"After.md": "damson"})
            soon(lambda: holding(client, "damson"), "a new note is found")
            client.call("undo_change", change_id=change)
    for days in (40, -400):
        with counted.one("The clock is wrong for one start and one change", "every change can still be undone"):
            _with_a_wrong_clock(run, days)
    return counted.findings()


def _batch_beside_an_editor(vault: Path, client: Client, chance: random.Random, mark: str) -> None:
    paths = sorted(path for path in files(vault) if path.startswith("Folder-"))
    steps = [{"tool": "append_note", "arguments": {"path": path, "content": f"agent-{mark}"}} for path in paths]
    saved = chance.choice(paths)
    moment = chance.uniform(0, _BATCH_SECONDS)
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(attempt, client, "apply_changes", steps=steps)
        time.sleep(moment)
        with (vault / saved).open("ab") as file:
            file.write(f"\nowner-{mark}\n".encode())
    after = files(vault)
    counts = {after[path].count(f"agent-{mark}".encode()) for path in paths}
    expect(counts == {1 if batch.result()["ok"] else 0}, "Only some notes were changed, or one twice.")
    expect(f"owner-{mark}".encode() in after[saved], "The save was lost.")


def _append_beside_a_logger(file: Path, client: Client, seconds: float) -> None:
    file.write_text("start\n", encoding="utf-8")
    script = f"echo before; sleep {seconds}; echo after"
    with file.open("ab") as log:
        logger = subprocess.Popen(["sh", "-c", script], stdout=log)
    done = attempt(client, "append_note", path=file.name, content="agent")["ok"]
    logger.wait()
    words = sorted(file.read_text(encoding="utf-8").split())
    expect(words == sorted(["start", "before", "after", *["agent"] * done]), f"The note holds {words}.")


def _with_a_wrong_clock(run: Run, days: int) -> None:
    with run.scratch() as folder:
        (vault := folder / "vault").mkdir()
        made = []
        for shift in (0, days, 0):
            with (
                mock.patch("time.time", return_value=time.time() + shift * 24 * 3600),
                Engine(vault, places=Places.under(folder), model="none", watch=False) as engine,
            ):
                made.append(engine.call("append_note", {"path": "a.md", "content": "x"}, OWNER)["data"]["change_id"])
                kept = [change["id"] for change in engine.ask("history")["changes"] if change["id"] in made]
        expect(len(kept) == len(made), f"{len(kept)} of {len(made)} changes are left.")
