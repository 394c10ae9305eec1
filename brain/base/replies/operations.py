"""The replies of the calls that start or follow long work, or tell of the engine's state."""

from typing import NotRequired, TypedDict

from brain.base.errors import Json
from brain.base.replies.common import Problem


class OperationReport(TypedDict):
    """Each kind of operation has its own `progress` and `result`, which are stored as they are."""

    operation_id: str
    kind: str
    state: str
    path: NotRequired[str]
    progress: NotRequired[Json]
    result: NotRequired[Json]
    error: NotRequired[Json]
    token: NotRequired[str]


class EnrichedVault(TypedDict):
    """The `result` of the operation that `enrich_vault` starts."""

    files: int
    enriched: int
    unchanged: int
    without_text: int
    failed: int
    problems: list[Problem]


class Provider(TypedDict):
    state: str
    model: NotRequired[str]
    error: NotRequired[str]
    destination: NotRequired[str]
    activity: NotRequired[str]
    runtime: NotRequired[str]
    dimensions: NotRequired[int]
    fallback_reason: NotRequired[str]


class Reloaded(TypedDict):
    provider: Provider


class IndexState(TypedDict):
    notes: int
    attachments: int
    passages: int
    pending_words: int
    pending_vectors: int
    problems: int
    watcher: str
    error: NotRequired[str]


class MediaModels(TypedDict):
    ocr: bool
    speech: bool


class Diagnostics(TypedDict):
    release: str
    platform: str
    index: IndexState
    provider: Provider
    media: MediaModels
    operations: dict[str, int]
    problems: list[Problem]
