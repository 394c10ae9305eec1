"""The replies of the calls that change notes, export them, or ask for approval."""

from typing import NotRequired, TypedDict


class PlannedFile(TypedDict):
    action: str
    path: str
    to: NotRequired[str]


class DeadLink(TypedDict):
    path: str
    line: int
    target: str


class SimilarPlace(TypedDict):
    path: str
    line: int
    text: str


class Outcome(TypedDict, total=False):
    """What `Editor.commit` and the feedback add to a reply. A list that was cut short has its full length beside it."""

    change_id: str
    changed: bool
    """It is only ever False, and stands in place of a `change_id`."""
    dry_run: bool
    files: list[PlannedFile]
    files_total: int
    broken: list[str]
    broken_total: int
    dead_links: list[DeadLink]
    dead_links_total: int
    similar: list[SimilarPlace]
    updated: list[str]
    updated_total: int
    skipped: list[str]
    skipped_total: int
    bookmarks_updated: bool
    settings_updated: bool
    warnings: list[str]
    """Only the owner's calls have them here. A tool's are in its envelope."""


class Saved(Outcome):
    path: str
    revision: str
    created: NotRequired[bool]
    replacements: NotRequired[int]
    spared: NotRequired[int]
    """How many matches `prose_only` left as they were."""


class Applied(Outcome, total=False):
    replacements: int
    spared: int
    diff: str
    diff_left_out: int
    """How many files have a change that `diff` does not show in full."""


class Undone(Outcome):
    path: str
    undone: str
    revision: NotRequired[str]
    restored: list[str]
    restored_total: NotRequired[int]


_From = TypedDict("_From", {"from": str})


class Moved(Outcome, _From):
    path: str
    revision: NotRequired[str]
    moved: NotRequired[int]
    """How many files a folder took along."""
    children: NotRequired[list[str]]
    children_total: NotRequired[int]


class Deleted(Outcome):
    path: str
    revision: str | None
    deleted: bool
    redirect_to: NotRequired[str]


class Retagged(Outcome):
    tag: str
    to: str


class CreatedPage(Outcome):
    id: str
    path: str
    revision: str


class CreatedContext(Outcome):
    name: str
    path: str


class Exported(TypedDict):
    file: str
    notes: int
    attachments: int
    bytes: int


class ApprovalStatus(TypedDict):
    approval_id: str
    status: str
    expires_at: str
