"""What an engine tells a front end that serves several vaults, so that this knows no tool by its name.

None of it reaches an agent.
"""

from typing import Literal, NotRequired, TypedDict

from brain.base.errors import Json

Joining = Literal["side by side", "rows", "context", "any"]
"""How the replies of several vaults become one: each as it is, as merged rows, as one cited text, or as any of them."""

SortKey = tuple[float, str]
"""The row with the lowest goes first."""


class Spanning(TypedDict):
    """How a tool answers a call that names no vault."""

    joining: Joining
    names_one: list[str]
    """With one of these arguments, a call is about something that only one vault has."""
    side_by_side_with: list[str]
    """With one of these arguments, the replies stand side by side, whatever `joining` says."""


class Offer(TypedDict):
    tools: list[Json]
    """They are as `tools/list` shows them."""
    spanning: dict[str, Spanning]


class RowOrder(TypedDict):
    """Where one row of a page stands among those of other vaults."""

    checksum: str
    """It tells the row from the others of its list."""
    key: SortKey
    key_by_words: NotRequired[SortKey]
    """A hit that was ranked by meaning too has this key for when another vault has no vectors."""


class ListOrder(TypedDict):
    rows: list[RowOrder]
    is_limited: bool
    """Whether `limit` counts its rows."""
    key_is_score: bool
    """Whether the rows are hits, whose keys are their scores across vaults, negated."""
