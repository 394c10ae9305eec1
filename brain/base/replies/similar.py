"""The hits of the tools that take a note as their query."""

from typing import NotRequired

from brain.base.replies.common import LineRange
from brain.base.replies.search import Hit


class Like(LineRange):
    """The part of the given note that a hit resembles."""

    heading: str


class SimilarHit(Hit):
    like: NotRequired[Like]


class RelatedHit(SimilarHit):
    linked: bool
    shared_tags: list[str]
