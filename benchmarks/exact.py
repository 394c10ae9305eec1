"""Exact search against ripgrep, and property queries against a search, in a large vault."""

from __future__ import annotations

import random
import re
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.findings import Findings
from benchmarks.latency import VAULT, search_times, summary
from benchmarks.rpc import Client, Json
from benchmarks.run import Run
from benchmarks.scale import grown
from benchmarks.sets import SEED, BenchmarkError, Notes
from benchmarks.workload import phrases

_PATTERNS = (r"\b\d{{3,}}\b|{}", r"^#+ .*{}", r"{}\w*\s+\w+", r"https?://\S*{}", r"(?:the|a) {}s?\b")


def exact(run: Run) -> Findings:
    """Exact search and property queries"""
    if not (ripgrep := shutil.which("rg")):
        raise BenchmarkError("There is no rg command. Install ripgrep.")
    name, seed = run.vault(VAULT)
    size, count = run.count(10_000, 200), run.count(30, 5)
    notes = _with_properties(grown(seed, size)) if len(seed) < 0.9 * size else _with_properties(seed)
    queries = phrases(notes, 3 * count)
    times: dict[str, list[float]] = {}
    with run.fresh(notes, "none") as brain:
        brain.reindex()
        with brain.connect() as client:
            search_times(client, queries[2 * count :])
            for number, query in enumerate(queries[:count]):
                words = query.split()
                pattern = _PATTERNS[number % len(_PATTERNS)].format(max(words, key=len))
                for mode, text in (("exact", " ".join(words[:2])), ("regex", pattern)):
                    files, taken = _ripgrep(ripgrep, brain.vault, text, mode)
                    if (total := client.call("search_notes", query=text, mode=mode)["data"]["total"]) != files:
                        raise BenchmarkError(f"For {text!r}, ripgrep finds {files} notes and brain {total}.")
                    times.setdefault(mode, []).append(client.seconds)
                    times.setdefault(f"ripgrep, {mode}", []).append(taken)
                times.setdefault("search by words", []).extend(search_times(client, [queries[count + number]]))
                for kind, arguments in _property_queries(number).items():
                    times.setdefault(kind, []).append(_listed(client, arguments))

    findings, middle = Findings(), {kind: median(taken) for kind, taken in times.items()}
    for mode in ("exact", "regex"):
        findings.judge(f"Mode {mode} against ripgrep", middle[mode] / middle[f"ripgrep, {mode}"], "at most", 3, "×")
    slowest = max(middle[kind] for kind in _property_queries(0))
    findings.judge("Slowest property query against a search", slowest / middle["search by words"], "at most", 5, "×")
    findings.table("Milliseconds over stdio", [{"": kind, **summary(taken)} for kind, taken in times.items()])
    findings.remarks.append(
        f"{len(notes):,} notes from {name}, {sum(map(len, notes.values())) / 1e6:.0f} million characters; {count} "
        "calls of each kind, no two alike. ripgrep counted the same notes each time. The model is `none`, so the "
        "search is the quickest there is."
    )
    return findings


def _with_properties(notes: Notes) -> Notes:
    chance, changed = random.Random(SEED), {}
    for path, text in notes.items():
        stated = f"rating: {chance.randint(1, 100)}\nstage: s{chance.randrange(40)}\n"
        stated += f"seen: 20{chance.randint(20, 25)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}\n"
        opening = re.match(r"---\r?\n", text)
        changed[path] = f"---\n{stated}{text[opening.end() :]}" if opening else f"---\n{stated}---\n{text}"
    return changed


def _property_queries(number: int) -> dict[str, Json]:
    since = f"2022-{1 + number % 12:02}-{1 + number % 28:02}"
    return {
        "a comparison": {"properties": {"seen": {"gte": since}}},
        "with columns and order": {"properties": {"rating": {"gt": number}}, "order_by": "-seen", "fields": ["rating"]},
        "counts": {"properties": {"stage": {"ne": f"s{number}"}}, "count_by": "rating"},
    }


def _listed(client: Client, arguments: Json) -> float:
    if not client.call("list_notes", **arguments)["data"]["total"]:
        raise BenchmarkError(f"No note matches {arguments}, so its time would mislead.")
    return client.seconds


def _ripgrep(executable: str, vault: Path, text: str, mode: str) -> tuple[int, float]:
    """The number of files that match, and the seconds that finding them took."""
    options = ["--no-config", "--no-ignore", "--crlf", "--ignore-case", "--files-with-matches", "--glob=*.md"]
    begun = time.perf_counter()
    done = subprocess.run([executable, *options, *["-F"] * (mode == "exact"), "-e", text, vault], capture_output=True)
    return len(done.stdout.splitlines()), time.perf_counter() - begun
