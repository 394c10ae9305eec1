"""The time of every read tool that a server lists."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.rpc import Client, Json
from benchmarks.sets import BenchmarkError, Notes, sample
from indexer.notes.parse import parse

PICTURE = "benchmark-picture.png"


def tool_times(client: Client, notes: Notes, repeats: int, queries: Iterator[str]) -> dict[str, list[float]]:
    """Seconds for each call of each tool, with few arguments and other values on every call.

    The tools come from the server's own list, so one that is added later is timed too.
    """
    tools = client.tools()
    paths = sample(list(notes), 2 * repeats)
    times: dict[str, list[float]] = {}
    for turn in range(repeats):
        path, other = paths[turn % len(paths)], paths[-1 - turn % len(paths)]
        for tool, schema in tools.items():
            values = {
                "query": "",
                "since": f"{turn + 1}y",
                "path": path,
                "id": path,
                "a": path,
                "b": other,
                "target": parse(path, notes[path]).title,
            }
            for label, arguments in _calls(tool, schema, values).items():
                if "query" in arguments:
                    arguments["query"] = next(queries)
                client.call(tool, **arguments)
                times.setdefault(label, []).append(client.seconds)
    return times


def _calls(tool: str, schema: Json, values: dict[str, str]) -> dict[str, dict[str, str]]:
    if tool == "similar_notes":
        return {f"{tool} by {name}": {name: values[name]} for name in ("query", "path")}
    if tool == "context_for_query":  # Without a query it would answer at once, with nothing.
        return {tool: {"query": values["query"]}}
    if tool == "list_notes":
        return {tool: {}, f"{tool} as a timeline": {"sort": "date", "since": values["since"]}}
    if tool == "read_note":
        return {tool: {"path": values["path"]}}
    if tool == "preview_file":
        return {tool: {"path": PICTURE}}
    required = schema.get("required", [])
    if unknown := set(required) - values.keys():
        raise BenchmarkError(f"{tool} needs {sorted(unknown)}. Give it a value in benchmarks/toolcalls.py.")
    return {tool: {name: values[name] for name in required}}
