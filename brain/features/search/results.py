"""Run a search for a tool, and show its hits and tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import date

from brain.base.envelope import size_of
from brain.base.errors import Json
from brain.base.replies import search as replies
from brain.base.replies.search import AboutQuery, AnyHit, PathHit, Period, Results, Understood
from brain.framework.receivers.reader import Reader
from brain.framework.rows import Keys, Paged, in_date_order
from indexer.filters import Filters
from indexer.formats.table import suffix_of
from indexer.notes.names import is_note
from indexer.queries.gaps import Needs, Part
from indexer.ranking.notes.across_vaults import comparable_scores
from indexer.ranking.notes.pipeline import Mode, Ranked, Sort
from indexer.ranking.notes.search import Search, search_text
from indexer.ranking.passages.hits import Hit, hits_of
from indexer.records import Document, Entry
from indexer.view.lease import Lease

_PROPERTY_BYTES = 8000
_MOST_ABSENT = 12


def run_search(
    vault: Reader,
    query: str,
    filters: Filters,
    mode: Mode = "hybrid",
    *,
    similar: bool = False,
    sort: Sort = "relevance",
    set_aside: bool = True,
) -> Search:
    """Run a query, and let the reply's coverage and warnings say how that went.

    `set_aside` is whether the caller will give templates and excluded files too.
    """
    begun = vault.request.pending_query
    search = search_text(
        vault.lease, query, filters, mode, similar=similar, sort=sort, today=vault.now.date(), begun=begun
    )
    vault.depends_on(Needs(Part.TEXT | needed_to_sort(sort), filters, attachments=True, set_aside=set_aside))
    if mode != "keyword":
        vault.wants_vectors(search.failure)
    if mode == "semantic" and not vault.has_model:
        vault.warn("The model is `none`, so this search went by words alone.")
    return search


def needed_to_sort(sort: Sort) -> Part:
    """Return the part of each note that this order depends on."""
    return Part.NOTHING if sort == "relevance" else Part.DATE


def _hit_row(hit: Hit) -> replies.Hit:
    row: replies.Hit = {
        "path": hit.path,
        "title": hit.title,
        "score": hit.score,
        "similarity": hit.similarity,
        "matched": hit.matched,
        "snippet": hit.snippet,
        "heading": hit.heading,
        "line_start": hit.line_start,
        "line_end": hit.line_end,
    }
    if hit.date:
        row["date"] = hit.date.isoformat()
    if hit.via:
        row["via"] = hit.via
    if hit.page:
        row["page"] = hit.page
    if hit.place:
        row["place"] = hit.place
    if hit.header:
        row["header"] = hit.header
    if not is_note(hit.path):
        row["format"] = suffix_of(hit.path)
    if hit.origin:
        row["origin"] = hit.origin
    return row


def tell_about_query(vault: Reader, search: Search, reply: AboutQuery) -> None:
    """Add what was read out of the query, which of its words were corrected, and which no readable note holds."""
    query = search.query
    if query.corrections:
        reply["corrected"] = query.corrections
    if understood := _understood(search):
        reply["understood"] = understood
    if query.periods and not query.timely:
        vault.warn("No note is dated within the time that the query names; see `understood`.")
    # A word that only the filters hide is not absent from the vault.
    absent = [term.word for term in query.absent if not vault.view.words.holds(term.stem)]
    if absent and vault.knows_every_word():
        reply["absent"] = absent[:_MOST_ABSENT]


def _understood(search: Search) -> Understood:
    understood: Understood = {}
    periods = [_period(since, until) for since, until in search.query.periods]
    if periods:
        understood["since"] = periods[0]["since"]
        understood["until"] = periods[0]["until"]
    if len(periods) > 1:
        understood["or"] = periods[1]
    if search.query.recency:
        understood["prefer"] = search.query.recency
    return understood


def _period(since: date, until: date) -> Period:
    return {"since": since.isoformat(), "until": until.isoformat()}


class _Ranking(Paged[AnyHit]):
    """The rows of a ranking, in whatever detail."""

    def __init__(self, search: Search, ranking: Iterable[Ranked]) -> None:
        super().__init__(ranking, lambda ranked: ranked.entry.path)
        self._search = search
        self.key_is_score = search.plan.sort == "relevance"

    def keys(self, items: list[Ranked]) -> list[Keys]:
        if not self.key_is_score:
            newest_first = self._search.plan.sort == "newest"
            return [Keys(in_date_order(ranked.entry.date, newest_first=newest_first)) for ranked in items]
        scores, by_words = comparable_scores(self._search, items)
        if by_words is None:
            return [Keys((-score, "")) for score in scores]
        return [Keys((-score, ""), (-lexical, "")) for score, lexical in zip(scores, by_words, strict=True)]


class _Hits(_Ranking[AnyHit]):
    """The hits of a ranking. Those of one page are made together, which is cheaper."""

    def __init__(
        self, lease: Lease, search: Search, ranking: Iterable[Ranked], extend: Callable[[replies.Hit, Entry], AnyHit]
    ) -> None:
        super().__init__(search, ranking)
        self._lease = lease
        self._extend = extend

    def show(self, items: list[Ranked]) -> Iterator[AnyHit]:
        hits = hits_of(self._lease, self._search, items)
        return (self._extend(_hit_row(hit), ranked.entry) for ranked, hit in zip(items, hits, strict=True))


class _Paths(_Ranking[PathHit]):
    """The paths of a ranking, for which no passage has to be chosen."""

    def show(self, items: list[Ranked]) -> Iterator[PathHit]:
        return (path_hit(ranked.entry, self._search.plan.sort) for ranked in items)


def path_hit(entry: Entry, sort: Sort) -> PathHit:
    row: PathHit = {"path": entry.path}
    if sort != "relevance" and entry.stated_day:
        row["date"] = entry.date.isoformat()
    return row


def path_results(vault: Reader, search: Search) -> Results[PathHit]:
    reply: Results[PathHit] = {"results": _Paths(search, search.ranking())}
    tell_about_query(vault, search, reply)
    return reply


def results(vault: Reader, search: Search) -> Results[replies.Hit]:
    return extended_results(vault, search, search.ranking(), lambda hit, entry: hit)


def extended_results(
    vault: Reader, search: Search, ranking: Iterable[Ranked], extend: Callable[[replies.Hit, Entry], AnyHit]
) -> Results[AnyHit]:
    """Reply with a search's hits in the order of `ranking`. `extend` adds a tool's own keys to each."""
    reply: Results[AnyHit] = {"results": _Hits(vault.lease, search, ranking, extend)}
    tell_about_query(vault, search, reply)
    return reply


def shown_properties(vault: Reader, document: Document) -> Json:
    if size_of(properties := document.properties) <= _PROPERTY_BYTES:
        return properties
    vault.warn("The properties are too long to list; they are at the top of the note's text.")
    return {}
