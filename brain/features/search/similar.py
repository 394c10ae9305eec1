"""Turn a tool's paths, headings and drafts into examples, and say what part of an example each hit is like."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from brain.base.errors import BrainError, Code
from brain.base.replies.search import Hit, Results
from brain.base.replies.similar import SimilarHit
from brain.features.search.results import extended_results, run_search
from brain.framework.receivers.names import section_named
from brain.framework.receivers.reader import Reader
from indexer.filters import Filters
from indexer.notes.links import whole_wikilink
from indexer.queries.gaps import Needs, Part
from indexer.ranking.notes.search import Search
from indexer.ranking.similar.examples import Example, copy_of, draft_of, section_of, with_vectors
from indexer.ranking.similar.resemblance import resemblance
from indexer.ranking.similar.search import search_like
from indexer.records import Entry

_MOST_EXAMPLES = 10
_PHRASE_CHARS = 300
"""A draft this short is searched for like any few words: its typos are mended, and its words need not be rare."""


def like_a_note(
    vault: Reader, path: str, heading: str, also: Sequence[str], unlike: Sequence[str], filters: Filters
) -> Results[SimilarHit]:
    example = example_of(vault, path, heading)
    search = _search(vault, example, also, unlike, filters)
    return extended_results(vault, search, search.ranking(), lambda hit, entry: with_like(vault, example, hit, entry))


def like_a_draft(
    vault: Reader, text: str, also: Sequence[str], unlike: Sequence[str], filters: Filters
) -> Results[SimilarHit]:
    vault.needs_model()
    with vault.copying() as view:
        template_keys = view.template_keys
        model = view.model
    draft = draft_of(text, template_keys)
    is_a_phrase = len(text) <= _PHRASE_CHARS and not draft.document.boilerplate.spans
    if is_a_phrase and not (also or unlike):
        search = run_search(vault, text, filters, similar=True)
    else:
        search = _search(vault, with_vectors(draft, model), also, unlike, filters)
    if not draft.pieces:
        vault.warn("The draft is empty or nothing but a template, so it is like no note.")
    return extended_results(vault, search, search.ranking(), lambda hit, entry: cast(SimilarHit, hit))


def example_of(vault: Reader, reference: str, heading: str = "") -> Example:
    """Return the file that a reference means, or the section that its link or `heading` names. No view stays open."""
    with vault.copying() as view:
        entry = vault.find(reference)
        vault.needs_model()
        vault.depends_on_file(entry, Part.TEXT)
        example = copy_of(view, entry)
        link = whole_wikilink(reference.strip(), view.settings.dialect)
    if heading := heading or (link.part if link else ""):
        example = section_of(example, section_named(entry, example.document, heading))
    if entry.has_text and not example.pieces:
        what = "that section of " if heading else ""
        vault.warn(f"Nothing is written in {what}{reference!r} beyond a template, so it is like no note.")
    return example


def with_like(vault: Reader, example: Example, hit: Hit, entry: Entry) -> SimilarHit:
    if not example.pieces:
        return cast(SimilarHit, hit)
    heading, first, last = resemblance(vault.lease, example, entry, hit["snippet"])
    return {**hit, "like": {"heading": heading, "line_start": first, "line_end": last}}


def _search(vault: Reader, first: Example, also: Sequence[str], unlike: Sequence[str], filters: Filters) -> Search:
    if max(len(also), len(unlike)) > _MOST_EXAMPLES:
        raise BrainError(Code.INVALID_REQUEST, f"Give at most {_MOST_EXAMPLES} notes each in `also` and `unlike`.")
    wanted = [first, *(example_of(vault, reference) for reference in dict.fromkeys(also))]
    unwanted = [example_of(vault, reference) for reference in dict.fromkeys(unlike)]
    search = search_like(vault.lease, wanted, filters, unwanted)
    vault.depends_on(Needs(Part.TEXT, filters, attachments=True))
    vault.wants_vectors(search.failure)
    if any(example.pieces and example.known_vectors is None for example in unwanted):
        vault.warn("A note in `unlike` has no vectors yet, and so does not count. Try again shortly.")
    return search
