"""What the console asks of the engine, beyond the agents' own tools."""

from contextlib import AbstractContextManager

from brain.access.grants import Grant
from brain.base.errors import Json
from brain.toolkit.registry import owner_call
from brain.toolkit.request import Call
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS, is_unspaced, simplify
from indexer.view.view import View

_CANDIDATES = 40


@owner_call
def finish_word(call: Call, prefix: str, as_agent: bool = False) -> Json:
    """The most frequent word that starts so, or "" if there is none or `prefix` is a word of the notes itself."""
    found = tokens(simplify(prefix))
    if len(found) != 1 or found[0][0] in STOP_WORDS or is_unspaced(found[0][0]):
        return {"word": ""}
    with _view(call, as_agent) as view:
        words, (start, stem) = view.stores.words, found[0]
        if words.containing([start], view.allowed):
            return {"word": ""}
        longer = words.spelled(word for word in words.starting(start) if word not in STOP_WORDS)[:_CANDIDATES]
        if words.holds(stem, view.allowed):
            # It is a form of a word in the notes, or that word's stem, so no other word is meant.
            longer = [word for word in longer if tokens(word)[0][1] == stem]
        return {"word": next((word for word in longer if words.containing([word], view.allowed)), "")}


@owner_call
def link_targets(call: Call, path: str, as_agent: bool = False) -> Json:
    """Where each of a note's links leads, all at once, as a rendered note needs them."""
    with _view(call, as_agent) as view:
        links = view.outgoing(note) if (note := view.get(path)) else []
        return {"links": {link.target: target.path for link, target in links if target}}


def _view(call: Call, as_agent: bool) -> AbstractContextManager[View]:
    rights = call.engine.rules.rights(Grant(), call.engine.index.stores) if as_agent else call.rights
    return call.engine.index.view(rights.can_read)
