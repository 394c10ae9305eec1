"""The record of what agents asked for: a line on stderr, and a capped log."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from brain.base.errors import Json
from brain.base.places import Places
from brain.base.quoting import one_line
from indexer.base.files import private_folder, retry_while_in_use

LOG_BYTES = 512 * 1024
"""A log is rotated at this size. One older log is kept, so the two take up to twice as much."""
_BODIES = frozenset({"content", "text", "old_text", "new_text", "set"})
_SECRETS = ("token", "password", "secret", "api_key", "authorization")
_VALUE_CHARS = 200
_DETAIL_CHARS = 2000


def _summary(value: object, name: str = "", depth: int = 0) -> object:
    """Prepare a value for the log: hide secrets, replace notes' text with its size, and cut the rest."""
    if name.lower().endswith(_SECRETS):
        return "<hidden>"
    if name == "steps" and isinstance(value, dict):
        return _step(value)
    if name == "where" and depth == 1:
        depth = 0  # A batch's filters are logged as a search's are.
    if name in _BODIES or depth > 2 or (name in ("arguments", "steps") and isinstance(value, str)):
        try:
            return f"<{len(str(value).encode('utf-8', 'replace'))} bytes>"
        except RecursionError:
            return "<too deep>"
    if isinstance(value, dict):
        return {str(key)[:40]: _summary(item, str(key), depth + 1) for key, item in list(value.items())[:20]}
    if isinstance(value, list):
        return [_summary(item, name, depth + 1) for item in value[:10]]
    if isinstance(value, str) and len(value) > _VALUE_CHARS:
        return value[:_VALUE_CHARS] + "…"
    return value


def _step(step: Json) -> object:
    """A step of a batch is logged as its tool and its paths."""
    arguments = step.get("arguments")
    named = {**step, **arguments} if isinstance(arguments, dict) else step
    return {key: named[key][:_VALUE_CHARS] for key in ("tool", "path", "to") if isinstance(named.get(key), str)}


def _result_count(envelope: Json) -> int:
    """Count a reply's results: the length of its first list of rows, else one if it succeeded."""
    if not envelope["ok"]:
        return 0
    data = envelope.get("data", {})
    if data.get("change_id"):
        return 1  # A change is one result, whatever lists its reply has.
    lists = [value for key, value in data.items() if isinstance(value, list) and key != "folders"]
    return len(lists[0]) if lists else 1


def record(places: Places, tool: str, arguments: object, envelope: Json, **facts: object) -> None:
    """Log one call. This never raises, as a full disk must not stop reading."""
    tool = one_line(tool[:100]).replace(" ", "_")
    summary = json.dumps(_summary(arguments), ensure_ascii=False, separators=(",", ":"), default=str)
    detail = one_line(summary)[:_DETAIL_CHARS]
    ok = envelope["ok"]
    at = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    entry = {"version": 1, "at": at, "tool": tool, "ok": ok, "detail": detail, "results": _result_count(envelope)}
    entry |= facts
    if change_id := envelope.get("data", {}).get("change_id"):
        entry["change"] = change_id
    if not ok:
        entry["error"] = envelope["error"]["code"]
    with suppress(OSError):
        _append(places.log_file, json.dumps(entry, separators=(",", ":")).encode() + b"\n")
    with suppress(OSError, ValueError):
        sys.stderr.write(f"[mcp] tool={tool} ok={str(ok).lower()} args={detail}\n")
        sys.stderr.flush()


def record_refusal(places: Places, error: Json, **facts: object) -> None:
    """Log a connection that was turned away."""
    record(places, "connect", {"reason": error["message"]}, {"ok": False, "error": error}, **facts)


def _older(log: Path) -> Path:
    return log.with_suffix(".1.jsonl")


def _append(log: Path, line: bytes) -> None:
    private_folder(log.parent)
    # One write to a file opened for appending does not mix with those of other processes.
    with open(log, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(line)
        full = file.tell() > LOG_BYTES
    if full and log.stat().st_size > LOG_BYTES:
        retry_while_in_use(os.replace, log, _older(log))


def read_log(places: Places, limit: int = 100) -> list[Json]:
    """Return the log's entries, newest first. A damaged line is skipped."""
    entries: list[Json] = []
    for log in (places.log_file, _older(places.log_file)):
        with suppress(FileNotFoundError):
            for line in reversed(log.read_bytes().splitlines()):
                if len(entries) >= limit:
                    return entries
                with suppress(ValueError, RecursionError):
                    entry = json.loads(line)
                    if isinstance(entry, dict) and {"at", "tool", "ok"} <= entry.keys():
                        entries.append(entry)
    return entries
