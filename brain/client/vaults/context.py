"""One cited text out of the contexts of several vaults, within one budget."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from brain.base.cursors import invalid_cursor
from brain.base.errors import Json
from brain.base.replies.calls import CONTEXT_FOR_QUERY, SEARCH_NOTES
from brain.base.replies.search import TOKEN_BYTES, WHOLE_NOTES_TOKENS, Context
from brain.client.vaults.asking import Asking, combined, found_any, next_cursor
from brain.client.vaults.rows import goes_by_words, key_of, orders_in
from brain.client.vaults.wholes import fitting_replies, next_pages
from indexer.notes.citations import CITATION

_LEAST_TOKENS = 60
"""A smaller share holds no passage."""
_SHARING_HITS = 8
_CITATION_BYTES = 6
"""Beside the vault's name, a citation gains so many."""


def joined_context(asking: Asking, budget: int | None) -> Json:
    """The vaults share the budget: by their part of the best hits or, with no query, equally.

    With a query and no budget, each vault that has one of the best hits suits its length to the question.
    """
    arguments = asking.without_cursor()
    shares = _shares(asking, arguments) if str(arguments.get("query") or "").strip() else {}
    searches = [SEARCH_NOTES.data(envelope) for envelope in asking.heard.values() if envelope["ok"]]
    if shares:
        envelopes, page = _evidence(asking, arguments, shares, budget)
    else:
        each = max((budget or WHOLE_NOTES_TOKENS) // len(asking.sessions), 1)
        envelopes, page = next_pages(asking, arguments | {"budget_tokens": each})
    contexts = {name: CONTEXT_FOR_QUERY.data(envelope) for name, envelope in envelopes.items()}

    # A vault that got no share may still hold a word that the others lack.
    absences = [{"absent": search.get("absent", [])} for search in searches]
    facts = combined([*contexts.values(), *absences])
    if not all(context.get("weak") for context in contexts.values() if context["sources"]):
        facts.pop("weak", None)
    numbers = count(1)
    texts = [_cited(name, context, numbers) for name, context in contexts.items()]
    has_more = bool(page and page["has_more"])
    data = facts | {
        "text": "\n\n".join(filter(None, texts)),
        "sources": [{"vault": name, **source} for name, context in contexts.items() for source in context["sources"]],
        "truncated": has_more or any(context["truncated"] for context in contexts.values()),
    }
    return asking.envelope(data, page, found=found_any(envelopes))


def _shares(asking: Asking, arguments: Json) -> dict[str, float]:
    """Weigh each vault that has a hit by the reciprocal ranks of its hits among all. The largest share comes first."""
    question = {name: value for name, value in arguments.items() if name not in ("budget_tokens", "sort")}
    question["limit"] = _SHARING_HITS
    envelopes = asking.ask(dict.fromkeys(asking.sessions, question), SEARCH_NOTES, merging=True)
    by_words = goes_by_words(envelopes.values())
    hits = {name: orders_in(envelope)["results"]["rows"] for name, envelope in envelopes.items()}
    best = sorted((key_of(row, by_words=by_words), name) for name, rows in hits.items() for row in rows)
    shares = {name: 0.0 for name, rows in hits.items() if rows}
    for rank, (_, name) in enumerate(best[:_SHARING_HITS], 1):
        shares[name] += 1 / rank
    return dict(sorted(shares.items(), key=lambda share: -share[1]))


def _evidence(
    asking: Asking, arguments: Json, shares: dict[str, float], budget: int | None
) -> tuple[dict[str, Json], Json | None]:
    """Return the vaults' contexts, and the page.

    A cursor holds a queue of the vaults that have more, with each one's own arguments. They get a later page in turn.
    """
    if (queue := asking.resume()) is not None:
        own = _checked(queue, asking)
        replies = asking.ask({name: arguments | own[name] for name in list(own)[:1]})
    else:
        own = {name: _own_budget(name, budget) if budget else {} for name in shares}
        if budget:
            replies = _smallest_share_first(asking, arguments, shares, budget, own)
        else:
            replies = asking.ask({name: arguments for name, share in shares.items() if share})
    asking.check()
    # Beside evidence, a vault in which nothing fits well is noise, and waits for a later page.
    fitting = {name: reply for name, reply in replies.items() if _fits_well(CONTEXT_FOR_QUERY.data(reply))}
    taken = fitting_replies(fitting if fitting and budget is None else replies)
    waiting = {name: own[name] for name in own if name not in taken and name not in asking.errors()}
    going_on = {name: own[name] | {"cursor": at} for name, reply in taken.items() if (at := next_cursor(reply))}
    return taken, asking.pause(waiting | going_on, more=bool(waiting or going_on))


def _checked(queue: object, asking: Asking) -> dict[str, Json]:
    """A cursor's checksum is no secret, so a caller can make one up with any content."""
    if isinstance(queue, dict) and all(name in asking.sessions and isinstance(queue[name], dict) for name in queue):
        return queue
    raise invalid_cursor()


def _fits_well(context: Context) -> bool:
    return bool(context["sources"]) and not context.get("weak")


def _own_budget(name: str, tokens: int) -> Json:
    """Return the arguments with which a vault's text fits in so many tokens, once its name is in each citation."""
    most_sources = 1 + tokens // _LEAST_TOKENS
    tokens -= most_sources * (len(name.encode()) + _CITATION_BYTES) // TOKEN_BYTES
    return {"budget_tokens": max(tokens, 1)}


def _smallest_share_first(
    asking: Asking, arguments: Json, shares: dict[str, float], budget: int, own: dict[str, Json]
) -> dict[str, Json]:
    """Ask one vault after another, so that what a small share leaves goes to the larger ones.

    The budget that each was asked with is put into `own`.
    """
    envelopes: dict[str, Json] = {}
    waiting = list(shares)
    while waiting:
        tokens = int(budget * shares[waiting[-1]] / sum(shares[name] for name in waiting))
        name = waiting.pop()
        if waiting and tokens < _LEAST_TOKENS:
            continue
        own[name] = _own_budget(name, tokens)
        if envelope := asking.ask({name: arguments | own[name]}).get(name):
            envelopes[name] = envelope
            # Its citations may yet get numbers of two digits.
            text = _cited(name, CONTEXT_FOR_QUERY.data(envelope), count(10))
            budget -= len(text.encode()) // TOKEN_BYTES + 1
    return dict(reversed(envelopes.items()))


def _cited(name: str, context: Context, numbers: Iterator[int]) -> str:
    """Return the text with its citations numbered on from the vault before, and naming this one."""
    return CITATION.sub(lambda _: f"[{next(numbers)}] {name}: ", context["text"])
