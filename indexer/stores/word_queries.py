"""Turn a query of words into Tantivy's, with each term weighted by its IDF in the readable files."""

from __future__ import annotations

import re

from tantivy import Occur, Query

from indexer.stores.idf import Idf
from indexer.stores.word_fields import SCHEMA, phrase_query, term_query
from indexer.text.query import Term, WordQuery
from indexer.text.stemmers import COMPOUNDING, stems_in
from indexer.text.words import is_unspaced, roots

_PART = re.compile(r"[a-z]{4,30}")
_FEW_TERMS = 4
"""Each look within compounds goes through all of them, and a longer query has evidence enough."""


def tantivy_query(query: WordQuery, idf: Idf) -> Query:
    wanted = [clause for term in query.terms for clause in _clauses(term, query, idf)]
    if not wanted:
        return Query.empty_query()
    extras = [clause for hint in query.hints for clause in idf.scored("body", [hint.stem], hint.weight)]
    extras += [clause for phrase in query.phrases for clause in idf.scored("body", *phrase)]
    parts = [(Occur.Must, Query.boolean_query([(Occur.Should, clause) for clause in wanted]))]
    for words in query.required:
        parts.append((Occur.Must, Query.const_score_query(phrase_query("written", words), 0.0)))
    return Query.boolean_query([*parts, *((Occur.Should, extra) for extra in extras)])


def _clauses(term: Term, query: WordQuery, idf: Idf) -> list[Query]:
    boosts = query.boosts
    clauses = [
        *_in_body(term, query, idf),
        *idf.scored("written", [term.word], term.weight * boosts.written),
        *idf.scored("names", [term.stem], term.weight * boosts.names),
        *idf.scored("headings", [term.stem], term.weight * boosts.headings),
    ]
    if clauses and query.skips_boilerplate and idf.holders("boilerplate", term.stem):
        unwanted = (Occur.MustNot, term_query("boilerplate", term.stem))
        return [Query.boolean_query([*((Occur.Should, clause) for clause in clauses), unwanted])]
    return clauses


def _in_body(term: Term, query: WordQuery, idf: Idf) -> list[Query]:
    """Return the clauses that match the word in a file's text, in any of its forms."""
    body = idf.scored("body", [term.stem], term.weight)
    if is_unspaced(term.word):
        return body
    body = _best_of([*body, *_in_other_languages(term, query, idf)], query.boosts.both_forms)
    if not idf.holders("forms", term.stem):
        return body
    # That field's own statistics would make a common word seem rare.
    score = term.weight * query.boosts.forms * idf.of_stem(term.stem)
    # It adds nothing to the plain word, or notes with code would rank above those with prose.
    return _best_of([*body, Query.const_score_query(term_query("forms", term.stem), score)], 0.0)


def _best_of(forms: list[Query], share_of_others: float) -> list[Query]:
    return [Query.disjunction_max_query(forms, share_of_others)] if len(forms) > 1 else forms


def _in_other_languages(term: Term, query: WordQuery, idf: Idf) -> list[Query]:
    boosts = query.boosts
    found: list[Query] = []
    if query.by_root and (root := roots(term.word)):
        found += idf.scored("roots", root[:1], term.weight * boosts.roots)
    typed = [query.typed.get(term.word, term.word)]
    stems = {language: stem for language in query.languages for stem in stems_in(language, typed)}
    for stem in stems.values():
        found += idf.scored("stems", [stem], term.weight * boosts.stems)
    keys = {stem.partition(":")[2] for language, stem in stems.items() if language in COMPOUNDING}
    candidates = [key if len(key) > 3 else term.word for key in sorted(keys)]
    parts = [part for part in candidates if _PART.fullmatch(part)]
    if parts and len(query.terms) <= _FEW_TERMS:
        part = max(parts, key=len)
        within = Query.regex_query(SCHEMA, "compounds", f"[a-z]{{3,}}{part}[a-z]*|{part}[a-z]{{3,}}")
        found.append(Query.const_score_query(within, term.weight * boosts.compounds * idf.of_stem(term.stem)))
    return found
