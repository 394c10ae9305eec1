"""Rank tasks by meaning."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from indexer.embedding.base import Vectors
from indexer.ranking.weights import WEIGHTS
from indexer.records import StoredTask
from indexer.view.vectors import VectorView


def nearest_tasks(vectors: VectorView, tasks: list[StoredTask], query: Vectors) -> Iterator[tuple[StoredTask, float]]:
    """Those that are like the query, best first, each with its similarity."""
    cosines = vectors.task_cosines(query, tasks)
    for place in np.argsort(-cosines.round(4), kind="stable").tolist():
        if (similarity := vectors.model.similarity(float(cosines[place]))) < WEIGHTS.topics.similar_task:
            break
        yield tasks[place], similarity
