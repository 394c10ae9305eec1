"""The replies of the owner's calls about the index, the folders and the history."""

from typing import Literal, TypedDict

from brain.base.errors import Json
from brain.base.replies.common import Problem


class Progress(TypedDict):
    stage: str
    openings: int
    openings_pending: int
    synced: bool
    files: int
    files_pending: int
    pending: int
    chunks: int
    chunks_pending: int
    model: str
    model_ready: bool
    activity: str
    model_error: str
    index_error: str


class Status(Progress):
    vault: str
    pid: int
    release: str
    notes: int
    attachments: int
    notes_read: int
    withheld: int
    runtime: str
    fallback_reason: str
    reranker: str
    reranker_state: str
    """This says in words what the reranker is doing."""
    reranker_error: str
    destination: str | None
    shared_at: str
    not_served_by: list[str]
    sharing_error: str
    watcher: str
    index_folder: str
    data_folder: str
    problems: list[Problem]
    notices: list[str]
    git_ignored: int
    renamed_folders: dict[str, str]


class Reindexed(TypedDict):
    notes: int
    added: int
    changed: int
    removed: int
    chunks_embedded: int
    openings_embedded: int
    vectors_pulled: int
    vectors_pushed: int
    sharing_error: str
    problems: list[Problem]


class ConsoleNotice(TypedDict):
    text: str
    page: str | None
    """The page of the console that settles it. Without one, the text says what to do."""


class ConsoleStatus(TypedDict):
    status: Status
    notices: list[ConsoleNotice]
    rules_problem: str
    """Why the folder rules cannot be used, so that agents read nothing."""


class FolderRights(TypedDict):
    path: str
    notes: int
    read: bool
    write: bool
    read_source: str | None
    write_source: str | None
    renamed_from: str | None
    origins: dict[str, str]
    """For "read" and "write": the folder whose restriction came here with its notes, if one did."""
    withheld_files: int
    """How many of its files are hidden one by one, as they came from a hidden folder."""


class Folders(TypedDict):
    folders: list[FolderRights]
    problem: str


class Forgotten(TypedDict):
    forgotten: int


class ChangeTitle(TypedDict):
    id: str
    at: str
    caller: str
    tool: str
    description: str
    """What it did, in one line."""
    undone: bool
    interrupted: bool


class ChangeTitles(TypedDict):
    changes: list[ChangeTitle]


class PastChange(ChangeTitle):
    paths: list[str]
    moves: list[tuple[str | None, str | None]]
    can_undo: bool
    undoes: str | None


class History(TypedDict):
    changes: list[PastChange]


FileDiff = TypedDict("FileDiff", {"path": str, "action": str, "from": str | None, "diff": str})


class Obstacle(TypedDict):
    path: str
    state: Literal["gone", "edited", "new"]
    """It is `new` if something lies where the change left nothing."""
    by: str | None
    """The id of the later change that left it so, if one did."""
    by_description: str | None


class ChangeInFull(PastChange):
    steps: list[str]
    """What each step did, for a batch with more than its description names."""
    files: list[FileDiff]
    files_total: int
    undone_by: str | None
    changed_since: list[Obstacle]
    """The files that are in the way of an undo."""


class WaitingApproval(TypedDict):
    id: str
    status: str
    caller: str
    at: str
    expires_at: str
    tool: str
    arguments: Json
    files: list[Json]


class LapsedApproval(TypedDict):
    id: str
    caller: str
    tool: str
    cause: str


class Approvals(TypedDict):
    approvals: list[WaitingApproval]
    lapsed: list[LapsedApproval]
    """The requests that are still within their hour, but that no approval could help."""
