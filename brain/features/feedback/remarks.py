"""Add the feedback to a write's reply. It comes after the commit, and so never stops a write."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import wraps
from itertools import islice
from typing import Any, TypeVar, cast

from brain.base.replies.changes import DeadLink, Outcome, SimilarPlace
from brain.features.feedback.additions import Addition, Sent
from brain.framework.receivers.editor import Editor
from indexer.embedding.base import EmbeddingError
from indexer.links.broken import BrokenLink, broken_links
from indexer.notes.decode import decode
from indexer.notes.names import fold, is_note, name_of
from indexer.ranking.related.statements import MOST_STATEMENTS, places_like, statements_in
from indexer.text.vocabulary import commonest_terms
from indexer.text.words import simplify

log = logging.getLogger(__name__)

Handler = TypeVar("Handler", bound=Callable[..., Outcome])
_MOST_PLACES = 3
_MOST_LINKS = 10
_MOST_NAMED_LINES = 5
_TARGET_CHARS = 200
_TEXT_CHARS = 400


def with_feedback(handler: Handler) -> Handler:
    """Mark a tool that writes its caller's text into notes."""

    @wraps(handler)
    def handle(editor: Editor, **arguments: Any) -> Outcome:
        reply = handler(editor, **arguments)
        # A batch's step commits nothing. A replacement in many notes states nothing new.
        if editor.committed and arguments.get("where") is None:
            try:
                _remark(editor, reply)
                _store(editor, reply)
            except Exception:
                # The change stands, so an error here would invite the caller to make it twice.
                log.exception("The feedback on a write failed")
        return reply

    return cast(Handler, handle)


def _remark(editor: Editor, reply: Outcome) -> None:
    if not (sent := Sent(editor.request.arguments)):
        return
    steps = [step for step in editor.committed if step.target and is_note(step.target) and not step.carried]
    additions = [
        Addition(decode(step.before)[0], editor.parse(step.path, decode(step.after)[0]), sent) for step in steps
    ]
    additions = [addition for addition in additions if addition.written]
    editor.let_others_write()  # Not before, as the notes that the change has parsed go with the lock.
    repeats = _repeats(editor, additions)
    _add_dead_links(editor, reply, additions)
    places = [*repeats, *_namesakes(editor, additions), *_places_alike(editor, additions)]
    distinct: dict[tuple[str, int], SimilarPlace] = {}
    for place in places:
        distinct.setdefault((place["path"], place["line"]), place)
    if distinct:
        reply["similar"] = list(distinct.values())[:_MOST_PLACES]


def _store(editor: Editor, reply: Outcome) -> None:
    """A call that is repeated with its idempotency key must get the same reply."""
    key = editor.safeguards.key
    if key and not key.automatic and reply.keys() & {"similar", "dead_links"}:
        with editor.services.history.store.transaction(write=True) as db:
            key.extend(db, dict(reply), [place["path"] for place in reply.get("similar", ())])


def _repeats(editor: Editor, additions: list[Addition]) -> list[SimilarPlace]:
    places: list[SimilarPlace] = []
    told = []
    for addition in additions:
        for number, twin in addition.repeats():
            told.append(f"line {number} repeats line {twin}")
            places.append(
                {"path": addition.note.path, "line": twin, "text": addition.lines[twin - 1].strip()[:_TEXT_CHARS]}
            )
    if told:
        more = f", and {len(told) - _MOST_NAMED_LINES} more do so" if told[_MOST_NAMED_LINES:] else ""
        which = ", ".join(told[:_MOST_NAMED_LINES])
        editor.warn(f"The note already had that text: {which}{more}. See `similar`, and undo if once is enough.")
    return places


def _add_dead_links(editor: Editor, reply: Outcome, additions: list[Addition]) -> None:
    linking = [addition for addition in additions if _writes_a_link(addition)]
    if not (linking and _dead_links(editor, linking)):
        return
    # The file that a link means may have been saved a moment ago.
    if editor.services.index.catch_up() or not (dead := _dead_links(editor, linking)):
        return
    reply["dead_links"] = list(map(_dead_link_row, dead[:_MOST_LINKS]))
    if len(dead) > _MOST_LINKS:
        reply["dead_links_total"] = len(dead)
    if "broken_total" not in reply:
        reply["broken"] = sorted({*reply.get("broken", ()), *(row["path"] for row in reply["dead_links"])})
    editor.warn("The new links in `dead_links` lead nowhere. Correct them, unless their targets are yet to come.")


def _writes_a_link(addition: Addition) -> bool:
    has_links = addition.note.links or addition.note.own_links or addition.note.implied_links
    lines = (addition.lines[number - 1] for number in addition.written)
    return bool(has_links) and any(sign in line for line in lines for sign in ("[", "((", "<"))


def _dead_links(editor: Editor, additions: list[Addition]) -> list[BrokenLink]:
    with editor.vault() as vault:
        with vault.copying() as view:
            if not vault.status.synced:
                return []
            graph = view.graph.leaving(filter(None, (view.get(addition.note.path) for addition in additions)))
            folders = view.folders
        broken = broken_links(graph, folders, vault.lease.documents)
    by_path = {addition.note.path: addition for addition in additions}
    written = {path: set(addition.written) for path, addition in by_path.items()}
    candidates = [each for each in broken if each.link.line in written[each.source.path]]
    earlier = {
        path: _addresses(editor, path, by_path[path].before) for path in {each.source.path for each in candidates}
    }
    return [each for each in candidates if (each.link.target, each.link.part) not in earlier[each.source.path]]


def _addresses(editor: Editor, path: str, text: str) -> set[tuple[str, str]]:
    note = editor.parse(path, text)
    return {(link.target, link.part) for link in (*note.links, *note.own_links, *note.implied_links)}


def _dead_link_row(broken: BrokenLink) -> DeadLink:
    link = broken.link
    target = f"{link.target}#{link.part}" if link.part else link.target
    return {"path": broken.source.path, "line": link.line, "target": target[:_TARGET_CHARS]}


def _namesakes(editor: Editor, additions: list[Addition]) -> list[SimilarPlace]:
    """Find the notes whose name is a new note's but for its endings and little words, as Preference and Preferences."""
    created = {step.path for step in editor.committed if not step.source}
    places: list[SimilarPlace] = []
    for path in islice((addition.note.path for addition in additions if addition.note.path in created), _MOST_PLACES):
        terms = commonest_terms(simplify(name_of(path)))
        with editor.vault() as vault, vault.copying() as view:
            named = [view[doc_id] for doc_id in view.words.named_with(" ".join(term.word for term in terms))]
        # The very same name is warned of already.
        others = (entry for entry in named if entry.is_note and fold(name_of(entry.path)) != fold(name_of(path)))
        alike = sorted((entry.path, entry.title) for entry in others if _name_stems(entry.path) == _name_stems(path))
        places += [{"path": other, "line": 1, "text": title} for other, title in alike if other not in created]
    if places:
        editor.warn("A note in `similar` has nearly the name of the new one. If you meant that, undo, and add to it.")
    return places


def _name_stems(path: str) -> tuple[set[str], list[str]]:
    """Numbers and single letters tell notes of a series apart, so they must agree in their order."""
    simple = simplify(name_of(path))
    words = "".join(character if character.isalnum() else " " for character in simple).split()
    marks = [word for word in words if len(word) == 1 or word.isdigit()]
    return {term.stem for term in commonest_terms(simple)}, marks


def _places_alike(editor: Editor, additions: list[Addition]) -> list[SimilarPlace]:
    """Each note costs a search, so a batch has only its first few looked at. What the call itself wrote is left out."""
    changed = {addition.note.path: addition.changed for addition in additions}
    places: list[SimilarPlace] = []
    for addition in [addition for addition in additions if addition.prose][:_MOST_PLACES]:
        stated = (statement for number in addition.prose for statement in statements_in(addition.lines[number - 1]))
        if not (new := list(islice(stated, MOST_STATEMENTS))):
            continue
        with editor.vault() as vault:
            try:
                found = places_like(vault.lease, new, addition.note.path, changed, _MOST_PLACES)
            except EmbeddingError:
                break
        places += [{"path": place.path, "line": place.line, "text": place.text} for place in found]
    return places
