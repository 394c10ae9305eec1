"""What brain itself says about a reply, one remark to a line."""

from __future__ import annotations

from collections.abc import Iterator

from brain.base.errors import Json
from brain.client.text.escaping import value
from indexer.notes.citations import on_one_line

_ABOUT_THE_QUERY = {"absent": "In no note", "corrected": "Corrected", "understood": "Understood"}
KEYS = {*_ABOUT_THE_QUERY, "weak", "left_out", "truncated", "dry_run", "changed"}
"""These keys of the data are told as remarks."""


def about(envelope: Json, sent: Json) -> Iterator[str]:
    remarks = _about_success(envelope, sent) if envelope["ok"] else [_failure(envelope["error"])]
    return map(on_one_line, remarks)


def _failure(error: Json) -> str:
    retry = " (worth a retry)" if error["retryable"] else ""
    return f"Error {error['code']}{retry}: {error['message']}"


def _about_success(envelope: Json, sent: Json) -> Iterator[str]:
    data = envelope["data"]
    coverage = envelope.get("coverage", {})
    if coverage.get("state") == "partial":
        yield f"Partial: {coverage['reason']}"
    for warning in envelope.get("warnings", ()):
        yield f"Warning: {warning}"
    if data.get("dry_run"):
        yield "Dry run: nothing was written."
    elif data.get("changed") is False:
        yield "Unchanged: it was so already."
    if coverage.get("state") == "no_results":
        yield "No results: nothing matches."
    elif data.get("weak"):
        yield "Weak: nothing fits well."
    for key, label in _ABOUT_THE_QUERY.items():
        if data.get(key):
            yield f"{label}: {value(data[key])}"
    if more := _more(data, envelope.get("page", {}).get("next_cursor"), sent):
        yield f"More: {more}"


def _more(data: Json, cursor: str | None, sent: Json) -> str:
    """Say what was left out, and how to get it."""
    how = f"cursor {cursor}" if cursor else "raise budget_tokens, or narrow"
    if left_out := data.get("left_out"):
        notes = "1 note matches" if left_out == 1 else f"{left_out} notes match"
        return f"{notes} about as well; {how}"
    if not (cursor or data.get("truncated")):
        return ""
    # Nearly every context has more. An agent should know that this is seldom worth a call.
    is_best_first = data.get("sources") and "total" not in data and sent.get("sort") in (None, "relevance")
    if is_best_first:
        return f"weaker passages; {how}" if cursor else ""  # With no cursor the rest is noise, which no budget brings.
    return how
