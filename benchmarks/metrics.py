"""Scores of rankings, how sure a difference is, and summaries of timings."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, variance
from typing import NamedTuple

DEPTH = 10
_Z_95 = 1.96


class Estimate(NamedTuple):
    mean: float
    margin: float
    """Half the width of the 95% interval."""

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ± {self.margin:.3f}"


def ndcg(ranking: Sequence[str], relevant: Mapping[str, int]) -> float:
    """nDCG@10 with the grade as the gain, as trec_eval and so BEIR compute it."""
    return _dcg([relevant.get(path, 0) for path in ranking]) / _dcg(sorted(relevant.values(), reverse=True))


def _dcg(grades: Sequence[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:DEPTH], 1))


def interval(sets: Iterable[Sequence[float]]) -> Estimate:
    """The mean of the sets' means, with its 95% interval by the normal approximation."""
    means, errors = zip(*((fmean(one), variance(one) / len(one) if one[1:] else 0) for one in sets), strict=True)
    return Estimate(fmean(means), _Z_95 * math.sqrt(sum(errors)) / len(means))


def differences(ours: Iterable[float], theirs: Iterable[float]) -> list[float]:
    """Pair two systems' scores on the same questions. The `interval` of the result is that of the lead."""
    return [one - other for one, other in zip(ours, theirs, strict=True)]


def sign_test(wins: int, losses: int) -> float:
    """The chance of so uneven a result between two equal systems. It is exact, so it suits a few questions."""
    trials = wins + losses
    as_uneven = sum(math.comb(trials, count) for count in range(min(wins, losses) + 1))
    return min(2 * as_uneven / (1 << trials), 1.0)


def p95(values: Iterable[float]) -> float:
    """By nearest rank, so it is always a value that was measured."""
    ordered = sorted(values)
    return ordered[math.ceil(0.95 * len(ordered)) - 1]


def seconds(action: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - start
