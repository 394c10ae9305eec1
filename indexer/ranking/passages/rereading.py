"""Where words do not settle which passage of the first hit answers, the model reads the likeliest ones."""

from __future__ import annotations

import numpy as np

from indexer.embedding.base import EmbeddingError
from indexer.notes.lines import Span
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.offers import prose_of
from indexer.ranking.passages.scoring import Source, body_start, score_passages
from indexer.ranking.passages.snippets import around


def reread(search: Search, source: Source, snippet: Span, size: int) -> Span:
    """Return the snippet by meaning, or the given one if its words settle it or the model cannot tell."""
    plan = search.plan
    weights = plan.weights.rereading
    document = source.document
    body = body_start(document)
    if search.model is None or plan.vector is None or plan.similar or source.similarities is None:
        return snippet
    if not search.model.is_local:
        return snippet
    # A snippet from the properties was chosen for a word of the query, and a short note is shown whole.
    if snippet[0] < body or len(document.text) - body <= size:
        return snippet
    # Whoever asks in other words than the notes use shares the remaining words with a passage by chance.
    held = plan.share_held(document.simple[slice(*snippet)])
    in_other_words = bool(plan.query.absent) and held <= weights.by_chance
    is_settled = not in_other_words and held >= weights.settled
    if is_settled or not plan.query.has_subject:
        return snippet
    passages = score_passages([source], plan.terms, plan.weights.passages, apart=True)
    in_prose = np.flatnonzero((passages.start >= body) & np.isfinite(passages.score))
    likeliest = in_prose[np.argsort(-passages.score[in_prose], kind="stable")[: weights.passages]]
    spans = list(zip(passages.start[likeliest].tolist(), passages.end[likeliest].tolist(), strict=True))
    if len(spans) < 2:
        return snippet
    try:
        vectors = np.stack(search.model.embed_queries([prose_of(document, span) for span in spans]))
    except EmbeddingError:
        return snippet
    likeness = search.model.calibrated(vectors @ plan.vector)
    evidence_weight = weights.evidence_by_chance if in_other_words and plan.terms else weights.evidence
    best = int(np.argmax(likeness + evidence_weight * passages.evidence[likeliest]))
    return around(document, spans[best], plan.terms, size)
