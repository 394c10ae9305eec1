"""Take out of a reply's data what an agent need not read: scores, defaults, and whatever is said twice.

A key that is not named here stays. The keys of a nested object, such as a note's properties, are never looked at.
"""

from __future__ import annotations

import re
from datetime import datetime

from brain.base.envelope import compact
from brain.base.errors import Json
from indexer.notes.names import fold

_SCORES = ("score", "similarity", "matched")
_ALWAYS_KEPT = ("path", "id", "approval_id", "operation_id")
"""An agent acts on these, so they stay though it has just sent them."""
_SENT_AS = {"from": "path", "undone": "change_id"}
_SPELLED_IN_A_TASK = ("due", "scheduled", "start", "done_on", "recurs")
_USUAL_ORIGINS = ("text", "document")
"""A file's suffix tells these. Text from OCR or a transcript may be wrong, so its origin stays."""
_HEADING_CHARS = 60


def tidied(data: Json, sent: Json) -> Json:
    """`sent` has the call's arguments."""
    fresh = {key: item for key, item in data.items() if not _is_echo(key, item, sent)}
    if is_rows(hits := fresh.get("results")) and "attachments" in fresh:
        shown = {hit.get("path") for hit in hits or ()}
        fresh["attachments"] = [each for each in fresh["attachments"] if not isinstance(each, str) or each not in shown]
    return _record(fresh, sent)


def is_rows(item: object) -> bool:
    return isinstance(item, list) and bool(item) and all(isinstance(row, dict) for row in item)


def _is_echo(key: str, item: object, sent: Json) -> bool:
    return key not in _ALWAYS_KEPT and isinstance(item, str | float) and item == sent.get(_SENT_AS.get(key, key))


def _record(data: Json, sent: Json) -> Json:
    record = dict(data)
    _drop_repeated_names(record)
    _date(record, sent)
    starts_the_note = record.get("line_start") == 1 and "revision" in record
    if "content" in record and (starts_the_note or sent.get("cursor")):
        record.pop("properties", None)  # They are at the top of the note, or came with the first page.
    if record.get("origin") in _USUAL_ORIGINS:
        del record["origin"]
    if record.get("diff") == "":
        record["identical"] = True
    for key, item in record.items():
        if is_rows(item):
            rows = [_row(key, row, sent) for row in item]
            # A failure is a remark of brain's, and those come before any text from a note.
            record[key] = sorted(rows, key=lambda row: "error" not in row)
    return {key: item for key, item in record.items() if not _is_default(item)}


def _is_default(item: object) -> bool:
    return item is None or item is False or item in ("", [], {})


def _row(list_name: str, data: Json, sent: Json) -> Json:
    is_whole_reply = list_name == "vaults"
    row = {key: item for key, item in data.items() if is_whole_reply or key not in _SCORES}
    if list_name == "outgoing":
        _outgoing_link(row)
    if isinstance(row.get("group"), list | bool):
        row["group"] = compact(row["group"])  # It is a property's value, and neither rows nor a flag.
    if isinstance(row.get("like"), dict):
        row["like"] = _part(**row["like"])
    if "properties" in row:
        row["properties"] = {key: item for key, item in row["properties"].items() if item is not None}
    if "status" in row and "done" in row:
        _task(row)
    if "level" in row and "text" in row:
        row["text"] = f"{'#' * row.pop('level')} {row['text']}"
    if is_rows(row.get("lines")):
        _exact_hit(row)
    if isinstance(error := row.get("error"), dict):
        row |= {"error": error.get("code"), "message": error.get("message"), **error.get("details", {})}
    return _record(row, sent)


def _part(heading: str, line_start: int, line_end: int) -> str:
    lines = f"line {line_start}" if line_start == line_end else f"lines {line_start}-{line_end}"
    return f"{lines} under {_cut(heading)}" if heading else lines


def _outgoing_link(row: Json) -> None:
    """Its line is one of the note that was asked about, and not of the note at its `path`."""
    if path := row.pop("path"):
        row["to"] = path
        if _holds(path, row["target"]):
            del row["target"]
    else:
        row["broken"] = True


def _task(row: Json) -> None:
    text = row["text"]
    is_done = row.pop("done")
    status = row.pop("status")
    row["done"] = is_done and status not in ("x", "X")
    row["text"] = f"[{status}] {text}"
    for key in _SPELLED_IN_A_TASK:
        if row.get(key) and row[key] in text:
            del row[key]
    row["tags"] = [tag for tag in row.get("tags", ()) if f"#{tag}" not in fold(text)]


def _exact_hit(row: Json) -> None:
    """Its other keys repeat its first line. Lines of the same text become one, with all their numbers."""
    for key in ("snippet", "heading", "line_start", "line_end"):
        row.pop(key, None)
    numbers: dict[str, list[str]] = {}
    for line in row["lines"]:
        numbers.setdefault(line["text"], []).append(str(line["line"]))
    row["lines"] = [{"line": ",".join(each), "text": text} for text, each in numbers.items()]


def _drop_repeated_names(record: Json) -> None:
    """Drop a title, a heading or the like that the path or the text beside it spells."""
    path = record.get("path") or record.get("note") or record.get("id") or ""
    opening = (record.get("snippet") or record.get("content") or record.get("representative") or "")[:300]
    if record.get("id") == record.get("path"):
        record.pop("id", None)
    if heading := record.get("heading"):
        is_shown = _holds(record.get("title", ""), heading) or _holds(opening.partition("\n")[0], heading)
        record["heading"] = "" if is_shown else _cut(heading)
    for key in ("title", "breadcrumb", "format"):
        if isinstance(record.get(key), str) and (_holds(path, record[key]) or _starts_with(opening, record[key])):
            del record[key]


def _starts_with(text: str, title: str) -> bool:
    return _words(text.partition("\n")[0]) == _words(title)


def _holds(text: str, part: str) -> bool:
    return f" {_words(part)} " in f" {_words(text)} " if _words(part) else part in text


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def _cut(heading: str) -> str:
    return heading if len(heading) <= _HEADING_CHARS else f"{heading[:_HEADING_CHARS]}…"


def _date(record: Json, sent: Json) -> None:
    """Give one date: that which the note states, else `saved`. A call about saves gets both."""
    mtime = record.pop("mtime", None)
    if record.pop("dated_by", None) == "mtime":
        record["saved"] = record.pop("date")
    is_about_saves = sent.get("modified_since") or sent.get("sort") == "modified"
    if mtime is not None and (is_about_saves or "date" not in record):
        record["saved"] = _moment(mtime, "minutes" if is_about_saves else "days")
    if isinstance(record.get("date"), str) and record["date"] in (record.get("path") or ""):
        del record["date"]


def _moment(mtime: int, precision: str) -> str | int:
    try:
        moment = datetime.fromtimestamp(mtime / 1000)
    except (OverflowError, OSError, ValueError):  # A file's time can be set to any number.
        return mtime
    return moment.date().isoformat() if precision == "days" else moment.isoformat(timespec=precision)
