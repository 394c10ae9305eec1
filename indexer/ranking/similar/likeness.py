"""How like an example files are in meaning. Pure functions on arrays.

The vault's centre is taken from both sides first, so that notes are compared by what sets them apart.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.ranking.weights import SimilarWeights

YET_TO_COME = -2.0
"""This stands for the cosine of a row that has no vector yet."""
_MOST_PIECES = 2000


def matters_of(vectors: Vectors, centre: Vectors, weights: SimilarWeights) -> Vectors:
    """Group an example's pieces by the matter that they are about, and return each group's unit mean."""
    vectors = vectors[:: len(vectors) // _MOST_PIECES + 1]
    centred = unit(vectors - centre)
    seeds = [int(np.argmax(centred @ centred.sum(axis=0)))]
    nearest = centred @ centred[seeds[0]]
    while len(seeds) < weights.matters and nearest.min() < weights.same_matter:
        seeds.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, centred @ centred[seeds[-1]])
    groups = (centred @ centred[seeds].T).argmax(axis=1)
    return unit(np.stack([vectors[groups == group].sum(axis=0) for group in np.unique(groups)]))


def centred_cosines(cosines: Vectors, with_centre: Vectors, queries: Vectors, centre: Vectors) -> Vectors:
    """Turn the cosines of unit rows with some queries into those after the centre is taken from both.

    `with_centre` has each row's product with the centre. That is 0 for a row that is yet to come.
    """
    squared = float(centre @ centre)
    products = cosines - with_centre[:, None] - queries @ centre + squared
    row_lengths = np.sqrt((1 - 2 * with_centre + squared).clip(1e-6))
    query_lengths = np.linalg.norm(queries - centre, axis=1).clip(1e-3)
    centred: Vectors = products / row_lengths[:, None] / query_lengths
    centred[with_centre == 0] = YET_TO_COME
    return centred


def like_all(each: list[Vectors]) -> Vectors:
    """Join the scores for several examples. What is like all of them goes ahead of what is very like one."""
    joined: Vectors = (np.min(each, axis=0) + np.mean(each, axis=0)) / 2
    return joined


def penalty(wanted: Vectors, unwanted: list[Vectors], weights: SimilarWeights) -> Vectors:
    """Return what each file loses for being like an unwanted note: nothing, if it is far more like the wanted."""
    if not unwanted:
        return np.zeros_like(wanted)
    lost: Vectors = (np.max(unwanted, axis=0) - weights.unlike_allowance * wanted.clip(0)).clip(0)
    return lost


def one_for_each_matter(order: list[int], likeness: Vectors, weights: SimilarWeights) -> list[int]:
    """Return the first hit, and then the best for each matter that no hit before it is about.

    `order` has the rows of `likeness`, best first, and that has a column for each matter.
    """
    leaders = order[:1]
    best = likeness.max(axis=0, initial=0)
    for matter in np.argsort(-best, kind="stable").tolist():
        is_about: NDArray[np.bool_] = likeness[:, matter] >= weights.matter_share * best[matter]
        if best[matter] >= weights.least_for_matter and not is_about[leaders].any():
            leaders.append(order[int(is_about[order].argmax())])
    return leaders
