"""Replies that are not lists of rows: one note out of all vaults, a reply from each, or one cited text."""

from __future__ import annotations

import re
from itertools import count

from brain.base.envelope import size_of
from brain.base.errors import BrainError, Code, Json
from brain.client.vaults import order
from brain.client.vaults.asking import ROOM, Asking, combined, found_any, is_away, next_cursor, of_vault

_LEAST_TOKENS, _SHARING_HITS = 60, 8
_PARTS = ("heading", "line_start", "line_end", "page", "view", "cursor")


def the_one(asking: Asking) -> tuple[str, Json]:
    """The name and the envelope of the only vault that has what the arguments name.

    If `paths` lie in several, each vault answers for its own, and there is no name.
    """
    # A vault has the note even if that lacks the part which is asked for.
    whole = {name: value for name, value in asking.arguments.items() if name not in _PARTS}
    replies = asking.ask(dict.fromkeys(asking.sessions, whole))
    errors = asking.errors()
    fits = {name: reply for name, reply in replies.items() if not _has_only_errors(reply["data"])}
    candidates = [{"vault": name} | _path_of(reply["data"]) for name, reply in fits.items()]
    if unsure := {name: error for name, error in errors.items() if error["code"] == Code.AMBIGUOUS_TARGET}:
        if not fits and len(unsure) == 1:
            raise of_vault(*unsure.popitem())
        candidates += _candidates(unsure)
    if whole.get("paths") and len(fits) > 1:
        read = [(n, row["path"]) for n in fits for row in fits[n]["data"]["notes"] if "error" not in row]
        if len({path for _, path in read}) == len(set(read)):
            return "", each(asking)
    if len(candidates) > 1:
        message = "That fits more than one vault. Give `vault`, as the candidates name it."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=candidates)
    if not replies:
        error = _nowhere(errors)
        if "b" in whole and error.code == Code.NOT_FOUND:
            error.message += " Both notes must be in one vault."
        raise error
    name, reply = next(iter((fits or replies).items()))
    if whole != asking.arguments and not (reply := asking.call(name, asking.arguments))["ok"]:
        raise of_vault(name, reply["error"])
    # That another vault lacks the note, or denies its folder, says nothing against this answer.
    asking.heard = {name: reply} | {other: asking.heard[other] for other in errors if is_away(errors[other])}
    envelope = asking.envelope({"vault": name} | reply["data"], reply.get("page"), found=found_any({name: reply}))
    return name, envelope | {"provenance": envelope["provenance"] | {"vault": name}}


def _has_only_errors(data: Json) -> bool:
    return bool(data.get("notes")) and all("error" in note for note in data["notes"])


def _path_of(data: Json) -> Json:
    return {"path": data["path"]} if "path" in data else {}


def _candidates(errors: dict[str, Json]) -> list[Json]:
    return [
        {"vault": name} | (candidate if isinstance(candidate, dict) else {"path": candidate})
        for name, error in errors.items()
        for candidate in error.get("details", {}).get("candidates", ())
    ]


def _nowhere(errors: dict[str, Json]) -> BrainError:
    """The error that says most. A vault that is away may hold the note, so it comes before "not found"."""
    name = min(errors, key=lambda name: (errors[name]["code"] == Code.NOT_FOUND, is_away(errors[name])))
    near = _candidates({name: error for name, error in errors.items() if error["code"] == Code.NOT_FOUND})
    alike = all(error["message"] == errors[name]["message"] for error in errors.values())
    error = BrainError.from_json(errors[name]) if alike else of_vault(name, errors[name])
    error.details |= {"candidates": near} if near else {}
    return error


def _pages(asking: Asking, arguments: Json) -> tuple[dict[str, Json], Json | None]:
    """The next page of as many vaults as fit in one reply."""
    cursors: dict[str, str | None] = asking.resume() or dict.fromkeys(asking.sessions, "")
    wanted = {name: arguments | ({"cursor": at} if at else {}) for name, at in cursors.items() if at is not None}
    replies = asking.ask(wanted)
    asking.check()
    taken = _fitting(replies)
    cursors |= {name: next_cursor(reply) for name, reply in taken.items()}
    more = any(cursors[name] is not None for name in replies)
    return taken, asking.pause(cursors, more=more) if more or any("page" in r for r in taken.values()) else None


def _fitting(replies: dict[str, Json]) -> dict[str, Json]:
    taken, room = dict[str, Json](), ROOM
    for name, reply in replies.items():
        room -= size_of(reply["data"]) + 2 * size_of({"vault": name}) * (1 + len(reply["data"].get("sources", ())))
        if room < 0 and taken:
            break
        taken[name] = reply
    return taken


def _without_cursor(asking: Asking) -> Json:
    return {name: value for name, value in asking.arguments.items() if name != "cursor"}


def each(asking: Asking) -> Json:
    """Every vault's own answer, side by side."""
    replies, page = _pages(asking, _without_cursor(asking))
    data = {"vaults": [{"vault": name} | reply["data"] for name, reply in replies.items()]}
    return asking.envelope(data, page, found=found_any(replies))


def context(asking: Asking, budget: int) -> Json:
    """The vaults share the budget: by their part of the best hits or, with no query, equally."""
    arguments, page = _without_cursor(asking), None
    shares = _shares(asking, arguments) if str(arguments.get("query") or "").strip() else {}
    searched = [reply["data"] for reply in asking.heard.values() if reply["ok"]]
    if shares:
        replies = _in_turn(asking, arguments, shares, budget)
    else:
        replies, page = _pages(asking, arguments | {"budget_tokens": max(budget // len(asking.sessions), 1)})
    # A vault that got no share may still hold a word that the others lack.
    lacks = [{"absent": found.get("absent", [])} for found in searched]
    data, numbers = combined([*(reply["data"] for reply in replies.values()), *lacks]), count(1)
    texts = [_cited(name, reply["data"], numbers) for name, reply in replies.items()]
    left_out = any(name not in replies and asking.heard[name]["ok"] for name in shares) or bool(
        page and page["has_more"]
    )
    data |= {
        "text": "\n\n".join(filter(None, texts)),
        "sources": [{"vault": name} | source for name, reply in replies.items() for source in reply["data"]["sources"]],
        "truncated": left_out or any(reply["data"]["truncated"] for reply in replies.values()),
    }
    return asking.envelope(data, page, found=found_any(replies))


def _shares(asking: Asking, arguments: Json) -> dict[str, float]:
    """Of each vault that has a hit, the largest first."""
    question = {name: value for name, value in arguments.items() if name not in ("budget_tokens", "sort")}
    replies = asking.ask(dict.fromkeys(asking.sessions, question | {"limit": _SHARING_HITS}), "search_notes")
    pages = {name: reply["data"]["results"] for name, reply in replies.items()}
    keys = order.by_relevance(str(arguments["query"]), [reply["data"] for reply in replies.values()])
    best = sorted((key, name) for name, page in pages.items() for key in keys(page))
    shares = {name: 0.0 for name, page in pages.items() if page}
    for rank, (_, name) in enumerate(best[:_SHARING_HITS], 1):
        shares[name] += 1 / rank
    return dict(sorted(shares.items(), key=lambda share: -share[1]))


def _in_turn(asking: Asking, arguments: Json, shares: dict[str, float], budget: int) -> dict[str, Json]:
    """The smallest share first, so that what it leaves goes to the larger ones."""
    replies, names = dict[str, Json](), list(shares)
    while names:
        tokens = int(budget * shares[names[-1]] / sum(shares[name] for name in names))
        name = names.pop()
        if names and tokens < _LEAST_TOKENS:
            continue
        # Each source's line gains the vault's name, and there is at most one source in so many tokens.
        tokens -= (len(name.encode()) + 6) * (1 + tokens // _LEAST_TOKENS) // 4
        if reply := asking.ask({name: arguments | {"budget_tokens": max(tokens, 1)}}).get(name):
            replies[name] = reply
            budget -= len(_cited(name, reply["data"], count(10)).encode()) // 4 + 1
    asking.check()
    return _fitting(dict(reversed(replies.items())))


def _cited(name: str, data: Json, numbers: count[int]) -> str:
    """The text with its citations numbered on from the vault before, and naming this one."""
    parts, rest = [], data["text"]
    for number, source in enumerate(data["sources"], 1):
        if found := re.search(rf"^\[{number}\] (?={re.escape(source['path'])})", rest, re.MULTILINE):
            parts.append(f"{rest[: found.start()]}[{next(numbers)}] {name}: ")
            rest = rest[found.end() :]
    return "".join([*parts, rest])
