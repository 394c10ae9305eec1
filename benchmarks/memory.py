"""What a briefing, the start hook and a write's feedback cost beside a search, and how an import of chats grows."""

from __future__ import annotations

import json
import random
import re
import subprocess
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

from benchmarks.faults.trials import WRITING, expect
from benchmarks.findings import Cell, Findings
from benchmarks.latency import VAULT
from benchmarks.product import Brain, megabytes
from benchmarks.rpc import Client, Json
from benchmarks.run import Run
from benchmarks.scale import grown
from benchmarks.sets import Notes
from indexer.notes.frontmatter import read_frontmatter

_FIRST_WORD = re.compile(r"\w+")
_SEED = 7
_MESSAGES = 12
_SAMPLE_SECONDS = 0.05
_REST_SECONDS = 0.2
_HOOK_SECONDS = 2


def briefing(run: Run) -> Findings:
    """A briefing and the start hook"""
    name, seed = run.vault(VAULT)
    size = run.count(10_000, 60)
    sentences = _sentences(seed, run.count(15, 3))
    with run.fresh(grown(seed, size), "none") as brain:
        brain.reindex()
        with brain.connect(*WRITING) as client:
            searches = [_after_a_save(client, "search_notes", query=sentence) for sentence in sentences]
            briefings = [_after_a_save(client, "get_briefing") for _ in sentences]
            repeated = [_seconds(client, "get_briefing") for _ in sentences]
        warm, has_briefed = _hook(brain)
        brain.run("stop")
        cold, has_briefed_cold = _hook(brain)
        brain.forget()
        first, has_briefed_first = _hook(brain)
        brain.reindex()  # The hook may have left before its engine could be stopped.
    findings = Findings()
    findings.judge(
        f"A briefing of {size:,} notes, in searches", median(briefings) / median(searches), "at most", 3, "×"
    )
    findings.judge("The hook's longest time", max(warm, cold, first), "at most", _HOOK_SECONDS, "s")
    rows: list[dict[str, Cell]] = [
        {"Work": "A search after a save", "Seconds": median(searches)},
        {"Work": "A briefing after a save", "Seconds": median(briefings)},
        {"Work": "A briefing again", "Seconds": median(repeated)},
        {"Work": "The hook, with the engine running", "Seconds": warm, "Printed": has_briefed},
        {"Work": "The hook, starting the engine", "Seconds": cold, "Printed": has_briefed_cold},
        {"Work": "The hook, with no index", "Seconds": first, "Printed": has_briefed_first},
    ]
    findings.table(f"On notes grown from {name}, with the model none", rows)
    return findings


def feedback(run: Run) -> Findings:
    """Feedback on a write"""
    name, notes = run.vault(VAULT)
    sentences = _sentences(notes, run.count(40, 3))
    searches = []
    extras = []
    with run.indexed(name, notes) as brain, brain.connect(*WRITING) as client:
        client.call("search_notes", query="a first search loads the model")
        for sentence in sentences:
            time.sleep(_REST_SECONDS)
            searches.append(_seconds(client, "search_notes", query=sentence))
            # Code gets no feedback, and costs the same to save.
            plain = _write_and_undo(client, f"```\n{sentence}\n```")
            extras.append(_write_and_undo(client, f"{sentence} See [[{next(iter(notes))}]].") - plain)
    findings = Findings()
    findings.judge("What feedback adds to a write, in searches", median(extras) / median(searches), "at most", 1, "×")
    rows: list[dict[str, Cell]] = [
        {"Work": "A search", "Seconds": median(searches)},
        {"Work": "The feedback", "Seconds": median(extras)},
    ]
    findings.table(f"Medians of {len(sentences)} on {name}", rows)
    return findings


def imports(run: Run) -> Findings:
    """Importing chats"""
    name, seed = run.vault(VAULT)
    size = run.count(5000, 50)
    few, _, _ = _import(run, seed, size // 10)
    seconds, peak, text_megabytes = _import(run, seed, size)
    findings = Findings()
    findings.judge(f"Memory for {size:,} conversations", peak, "under", 500, "MB")
    findings.judge("Their time, over that of a tenth of them", seconds / few, "at most", 12, "×")
    rows: list[dict[str, Cell]] = [
        {"Conversations": size // 10, "Seconds": few},
        {"Conversations": size, "Seconds": seconds, "Notes, MB": text_megabytes, "Peak memory, MB": peak},
    ]
    findings.table(f"ChatGPT's format, with {_MESSAGES} messages each from {name}, and the model none", rows)
    return findings


def _sentences(notes: Notes, count: int) -> list[str]:
    """Take two thirds of the words of some lines, so that each is like a place in the vault, and no copy of it."""
    lines = [line.split() for text in notes.values() for line in text.splitlines() if line[:1].isalpha()]
    fitting = [words for words in lines if 6 <= len(words) <= 20 and not any("[" in word for word in words)]
    chosen = random.Random(_SEED).choices(fitting, k=count)
    return [" ".join(word for number, word in enumerate(words) if number % 3 != 2) for words in chosen]


def _seconds(client: Client, tool: str, **arguments: object) -> float:
    client.call(tool, **arguments)
    return client.seconds


def _after_a_save(client: Client, tool: str, **arguments: object) -> float:
    """What a call has worked out is kept until a note changes."""
    client.call("append_note", path="Changed.md", content="1")
    return _seconds(client, tool, **arguments)


def _write_and_undo(client: Client, content: str) -> float:
    time.sleep(_REST_SECONDS)  # The vectors of the last change must not count as this one's cost.
    change_id = client.call("write_note", path="Fresh.md", content=content)["data"]["change_id"]
    seconds = client.seconds
    client.call("undo_change", change_id=change_id)
    return seconds


def _hook(brain: Brain) -> tuple[float, str]:
    start = time.perf_counter()
    printed = brain.run("hook", "start")
    return time.perf_counter() - start, "a briefing" if printed else "nothing"


def _import(run: Run, seed: Notes, count: int) -> tuple[float, float, float]:
    """Return the seconds, the peak memory of the command and the engine together, and the notes' megabytes."""
    with run.fresh({"Home.md": "Home.\n"}, "none") as brain, run.scratch() as folder:
        export = _export(seed, count, folder / "export.zip")
        brain.reindex()
        engine = brain.status()["pid"]
        words, environment = brain.command("import", str(export), "--into", "Chats", "--json")
        peak = 0.0
        start = time.perf_counter()
        with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE) as command:
            while command.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, megabytes(command.pid) + megabytes(engine))
                time.sleep(_SAMPLE_SECONDS)
            seconds = time.perf_counter() - start
            printed = command.communicate()[0]
        expect(not command.returncode and json.loads(printed)["created"] == count, "Some conversations are missing.")
        return seconds, peak, sum(file.stat().st_size for file in (brain.vault / "Chats").iterdir()) / 1e6


def _export(seed: Notes, count: int, target: Path) -> Path:
    bodies = _distinct_bodies(seed)
    with (
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        for number in range(count):
            file.write(b"," if number else b"[")
            file.write(json.dumps(_conversation(number, list(islice(bodies, _MESSAGES)))).encode())
        file.write(b"]")
    return target


def _distinct_bodies(seed: Notes) -> Iterator[str]:
    """Yield the notes without end, each line with two random words. Copies would be taken for a template's lines."""
    chance = random.Random(_SEED)
    words = sorted({word for text in seed.values() for word in text.split() if word.isalpha()})

    def varied(line: str) -> str:
        return _FIRST_WORD.sub(lambda found: " ".join([*chance.choices(words, k=2), found[0]]), line, count=1)

    for text in cycle(seed.values()):
        lines = (text[read_frontmatter(text).body_start :].strip() or "Go on.").splitlines()
        yield "\n".join(line if "```" in line else varied(line) for line in lines)


def _conversation(number: int, texts: list[str]) -> Json:
    began = 1_700_000_000 + number * 10_000
    mapping = {}
    for turn, text in enumerate(texts):
        is_answer = turn % 2 == 1
        message = {
            "author": {"role": "assistant" if is_answer else "user"},
            "create_time": began + turn,
            "content": {"content_type": "text", "parts": [text[:3000] if is_answer else text[:200]]},
        }
        mapping[str(turn)] = {"parent": str(turn - 1), "message": message}
    return {"id": str(number), "title": f"Chat {number}", "create_time": began, "mapping": mapping}
