"""The console's route for the evidence that an agent gets for a question."""

from __future__ import annotations

import math
import re

from brain.base.errors import Json
from brain.base.replies import calls
from brain.base.replies.search import TOKEN_BYTES, Context
from brain.web.browsing import matched_words
from brain.web.viewpoint import Viewpoint, next_cursor
from indexer.notes.citations import CITATION, is_citation

_MOST_REPLIES = 10
_LATER_PLACE = re.compile(r"\[(?:lines (?P<line>\d+)-(?P<to>\d+)|page (?P<page>\d+))")


def evidence(asked: Viewpoint) -> Json:
    """Call `context_for_query` under the agents' rules, and go on with its cursor for so many `replies`."""
    envelopes: list[Json] = []
    cursor = None
    for _ in range(min(asked.number("replies", 1), _MOST_REPLIES)):
        envelopes.append(asked.agents.call(calls.CONTEXT_FOR_QUERY, {"query": asked["q"], "cursor": cursor}))
        if not (cursor := next_cursor(envelopes[-1])):
            break
    contexts = [calls.CONTEXT_FOR_QUERY.data(envelope) for envelope in envelopes]
    first = contexts[0]
    text = "\n\n".join(context["text"] for context in contexts)
    searched = " ".join([asked["q"], *first.get("corrected", {}).values()])
    return {
        "replies": [{"tokens": tokens_in(context["text"]), "passages": _passages(context)} for context in contexts],
        "text": text,
        "words": matched_words(searched, text),
        "weak": first.get("weak", False),
        "left_out": contexts[-1].get("left_out", 0),
        "truncated": contexts[-1]["truncated"],
        "more": bool(cursor) and len(contexts) < _MOST_REPLIES,
        "assumed": list(first.get("corrected", {}).values()),
        "understood": first.get("understood"),
        "absent": first.get("absent"),
        "behind": envelopes[0].get("coverage", {}).get("reason"),
        "warnings": envelopes[0].get("warnings", []),
    }


def tokens_in(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / TOKEN_BYTES)


def _passages(context: Context) -> list[Json]:
    """Cut a context's text at its citations, and say where each leads."""
    passages: list[Json] = []
    sources = iter(context["sources"])
    for line in context["text"].split("\n"):
        if CITATION.match(line):
            source = next(sources)
            first, last = source.get("parts", [[source["line_start"], source["line_end"]]])[0]
            place = {"line": first, "to": last, "page": source.get("page")}
            passages.append({"citation": line, "path": source["path"], "opens_file": True, **place, "lines": []})
        elif is_citation(line) and (later := _LATER_PLACE.match(line)):
            place = {name: int(number) for name, number in later.groupdict().items() if number}
            passages.append({"citation": line, "path": passages[-1]["path"], **place, "lines": []})
        elif passages:
            passages[-1]["lines"].append(line)
    for passage in passages:
        passage["text"] = "\n".join(passage.pop("lines")).rstrip()
    return passages
