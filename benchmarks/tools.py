"""The time of every tool over stdio and HTTP, and of the console's routes and the commands, in vaults of any size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from statistics import median

from benchmarks.faults.trials import WRITING
from benchmarks.findings import Cell, Findings
from benchmarks.latency import search_times
from benchmarks.metrics import seconds
from benchmarks.product import Brain
from benchmarks.rpc import Caller
from benchmarks.run import Run
from benchmarks.scale import DERIVED, grown_vault, with_derived_vectors
from benchmarks.served import served
from benchmarks.sets import Notes, read_vault, set_name
from benchmarks.toolcalls import PICTURE, Subject, commands, console_calls, read_calls, subjects, write_times
from benchmarks.workload import about_queries, phrases, timed_queries

Times = dict[str, list[float]]
_REAL_VAULTS = ("kepano", "ms-cpp-docs")
_TIMED_APART = "context_for_query"
_SLOW_AT_FIRST = ("find_orphans", "weekly_digest", "find_related, duplicates")


def tools(run: Run) -> Findings:
    """Every tool, through every interface"""
    findings = Findings(remarks=[DERIVED])
    _judge_grown(run, findings)
    for path in run.inputs(*_REAL_VAULTS):
        notes = read_vault(path)
        with with_derived_vectors(run, set_name(path), notes) as brain:
            title = f"{set_name(path)}, {len(notes):,} notes, in milliseconds"
            findings.table(title, _through_every_interface(run, brain, notes))
    findings.remarks += [
        f"On the copies: {about_queries(run)} On real vaults they are phrases of the notes.",
        f"{_TIMED_APART} runs a reranker, so the section `contexts` judges it, and these do not.",
        "The target for first calls leaves out `find_orphans`, `weekly_digest` and `find_related` for duplicates, "
        "whose first call goes through the whole vault. The table has their times, which may be far over that target.",
    ]
    return findings


def _warm_up(brain: Brain) -> None:
    from PIL import Image

    Image.linear_gradient("L").resize((1024, 768)).save(brain.vault / PICTURE)
    brain.reindex()
    with brain.connect() as client:
        search_times(client, ["warm", "the engine up"])


def _read_times(client: Caller, rounds: list[Subject], queries: Iterator[str]) -> Times:
    listed = client.tools()
    times = defaultdict(list)
    for subject in rounds:
        for label, tool, arguments in read_calls(listed, subject, queries):
            client.call(tool, **arguments)
            times[label].append(client.seconds)
    return times


def _judge_grown(run: Run, findings: Findings) -> None:
    with grown_vault(run, run.sizes[-1] if run.sizes else run.count(10_000, 50)) as (brain, notes):
        _warm_up(brain)
        rounds = subjects(notes, run.count(21, 3))
        queries = iter(timed_queries(run, notes, run.count(300, 50)))
        with brain.connect() as client, brain.connect("--tools", "pages") as pages:
            times = _read_times(client, rounds, queries) | _read_times(pages, rounds, queries)
    warm = {tool: median(each[1:]) for tool, each in times.items()}
    judged = [tool for tool in times if tool != _TIMED_APART]
    search = warm["search_notes"]
    slowest = max(judged, key=warm.__getitem__)
    findings.judge(f"The slowest tool ({slowest}) against a warm search", warm[slowest] / search, "at most", 10, "×")
    first, tool = max((times[tool][0], tool) for tool in judged if tool not in _SLOW_AT_FIRST)
    name = f"The slowest first call ({tool}), orphans, duplicates and digest apart"
    findings.judge(name, first / search, "at most", 10, "×")
    rows: list[dict[str, Cell]] = [
        {
            "Tool": tool,
            "first call, ms": 1000 * each[0],
            "median, ms": 1000 * warm[tool],
            "searches": warm[tool] / search,
        }
        for tool, each in times.items()
    ]
    findings.table(f"{len(notes):,} notes that are copies, over stdio", rows)


def _through_every_interface(run: Run, brain: Brain, notes: Notes) -> list[dict[str, Cell]]:
    """Each interface gets notes and queries of its own, and the writes come last, as they outdate what is kept."""
    _warm_up(brain)
    count = run.count(5, 1)
    rounds = iter(subjects(notes, 7 * count + 1))
    queries = cycle(phrases(notes, run.count(150, 30)))
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def some(number: int = count) -> list[Subject]:
        return [next(rounds) for _ in range(number)]

    def time_reads(column: str, client: Caller, number: int = count) -> None:
        for label, times in _read_times(client, some(number), queries).items():
            cells[label][column] = times

    def time_writes(column: str, client: Caller) -> None:
        for subject in some():
            for tool, taken in write_times(client, subject, next(queries)).items():
                cells[tool][column].append(taken)

    with brain.connect() as client:
        time_reads("first call", client, 1)
        time_reads("stdio", client)
    with served(brain) as (agent, console):
        time_reads("HTTP", agent)
        for turn, subject in enumerate(some(count + 1)):
            for route, parameters in console_calls(subject, next(queries)).items():
                console.get(route, **parameters)
                cells[f"the console's {route}"]["HTTP" if turn else "first call"].append(console.seconds)
    for subject in some(run.count(3, 1)):
        for command, words in commands(subject, next(queries)).items():
            # Any other command that exits with 1 has failed.
            taken = seconds(brain.run, command, *words, may_find_nothing=command in ("ask", "tasks"))
            cells[f"`brain {command}`"]["process"].append(taken)
    with brain.connect(*WRITING) as client:
        time_writes("stdio", client)
    with served(brain, *WRITING) as (agent, _):
        time_writes("HTTP", agent)
    return [
        {"": label, **{column: 1000 * median(times) for column, times in row.items()}} for label, row in cells.items()
    ]
