"""Rank tasks by meaning."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from indexer.embedding.base import Vectors
from indexer.ranking.weights import WEIGHTS
from indexer.records import StoredTask
from indexer.view.model import Model


def nearest_tasks(
    model: Model, tasks: list[StoredTask], cosines_by_note: dict[int, Vectors]
) -> Iterator[tuple[StoredTask, float]]:
    """Yield the tasks that are like a query, best first, each with its similarity."""
    cosines = np.array([cosines_by_note[task.source][task.number] for task in tasks], np.float32)
    for place in np.argsort(-cosines.round(4), kind="stable").tolist():
        similarity = model.similarity(float(cosines[place]))
        if similarity < WEIGHTS.topics.similar_task:
            break
        yield tasks[place], similarity
