"""What an index answers through MCP, to be set beside the answers of a fresh one."""

from __future__ import annotations

from benchmarks.faults.trials import WORDS, attempt, expect, soon
from benchmarks.product import Brain
from benchmarks.rpc import Client, Json
from benchmarks.run import Run
from benchmarks.sets import BenchmarkError

_MOST_RESTARTS = 20
_QUESTIONS = ("repairing a bike by the sea", "paperwork for a journey abroad", "baking and gardening")


def settle(client: Client, limit: float = 180) -> None:
    """Wait, without asking for anything, until the engine says that words and vectors are complete."""

    def complete() -> bool:
        status = attempt(client, "vault_status")
        return bool(status["ok"] and not status["data"]["pending"] and status["coverage"]["state"] == "complete")

    soon(complete, "the index is complete", limit)


def rows(client: Client, tool: str, name: str, **arguments: object) -> list[Json]:
    """Those of every page. Tidying the words in the background may reorder ties, and then a client starts again."""
    found, cursor, restarts = list[Json](), "", 0
    while True:
        reply = attempt(client, tool, limit=50, cursor=cursor, **arguments)
        if not reply["ok"]:
            restarts += 1
            is_stale = reply["error"]["code"] == "cursor_stale"
            expect(is_stale and restarts <= _MOST_RESTARTS, f"{tool} failed on {arguments}: {reply['error']}")
            found, cursor = [], ""
            continue
        found += reply["data"][name]
        if not reply["page"]["has_more"]:
            return found
        cursor = reply["page"]["next_cursor"]


def holding(client: Client, word: str) -> set[str]:
    return {hit["path"] for hit in rows(client, "search_notes", "results", query=word, mode="keyword")}


def answers(client: Client) -> Json:
    """Hits by words are sets, as replaced notes count in BM25's mean length for a while."""
    notes = rows(client, "list_notes", "notes")
    found: Json = {
        "notes": notes,
        "tags": client.call("list_tags")["data"],
        "tasks": rows(client, "get_tasks", "tasks"),
    }
    found |= {word: holding(client, word) for word in WORDS}
    for question in _QUESTIONS:
        hits = client.call("search_notes", query=question, mode="semantic", limit=30)["data"]["results"]
        found[question] = [(hit["path"], hit["similarity"]) for hit in hits]
    # These come last, as naming a note brings it up to date.
    for path in [note["path"] for note in notes[:5]]:
        found[path] = rows(client, "get_backlinks", "backlinks", path=path)
    return found


def _difference(name: str, found: object, right: object) -> str:
    shown, wanted = str(found), str(right)
    same = next((at for at, (a, b) in enumerate(zip(shown, wanted, strict=False)) if a != b), len(shown))
    start = max(min(same, len(wanted)) - 60, 0)
    return f"{name} has {shown[start : start + 120]} in place of {wanted[start : start + 120]}"


def expect_answers(client: Client, right: Json) -> None:
    differing = ["nothing was answered"]

    def agree() -> bool:
        try:
            found = answers(client)
            differing[:] = [
                _difference(name, found.get(name), right[name]) for name in right if found.get(name) != right[name]
            ]
        except BenchmarkError as error:  # A cursor goes stale while the index catches up.
            differing[:] = [str(error)]
        return not differing

    settle(client)
    try:
        soon(agree, "the answers agree")
    except BenchmarkError:
        expect(not differing, f"These answers are not those of a fresh index: {differing[:2]}")


def expect_as_fresh(run: Run, brain: Brain, client: Client) -> None:
    with run.scratch() as folder, brain.twin(folder) as fresh, fresh.connect() as other:
        settle(other)
        right = answers(other)
    expect_answers(client, right)
