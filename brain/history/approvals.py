"""Approvals. Each is the owner's consent to make one call once, on the files as they stood."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection, Row

from brain.base.errors import BrainError, Code, Json
from brain.base.replies.changes import ApprovalStatus
from brain.base.replies.owner import Approvals, WaitingApproval
from brain.history import disk
from brain.history.atomic_rename import is_listed
from brain.history.changes import CLOCK_STEP, DAY, new_id
from brain.history.keys import fingerprint
from indexer.notes.decode import revision_of

VALID_SECONDS = 60 * 60
MOST_PENDING = 100
_REFUSALS = {
    "rejected": "The owner rejected that request. Do not ask again unless they tell you to.",
    "used": "That approval has been used. Call again without approval_id to ask for a new one.",
    "expired": "That approval has expired. Call again without approval_id to ask for a new one.",
}


@dataclass(frozen=True, slots=True)
class Payload:
    """What an approval covers: the call, and the state of its files."""

    tool: str
    arguments: Json
    files: list[Json]
    """The `action`, `path` and present `revision` of each file concerned, and `to` if it moves."""

    @property
    def fingerprint(self) -> str:
        return fingerprint(asdict(self))

    @property
    def paths(self) -> list[str]:
        return [file[end] for file in self.files for end in ("path", "to") if end in file]


@dataclass(frozen=True, slots=True)
class Approval:
    """One request for approval, and its status."""

    id: str
    at: float
    expires: float
    caller: str
    status: str
    payload: Payload
    token: str | None = None
    """The id of the token that asked, if one did."""

    def why_lapsed(self, root: Path, is_token_valid: Callable[[str], bool]) -> str:
        """Say why the call would fail even if it were approved, or return "" if it would not."""
        if self.token and not is_token_valid(self.token):
            return "its token has been revoked or has expired"
        sources = {file["path"] for file in self.payload.files}
        for file in self.payload.files:
            if not _is_as_asked(file, root, self.at):
                return f"{file['path']} has changed since"
            if "to" in file and file["to"] not in sources and is_listed(root / file["to"]):
                return f"{file['to']} has been taken since"
        return ""

    def summary(self) -> ApprovalStatus:
        return {"approval_id": self.id, "status": self.status, "expires_at": timestamp(self.expires)}

    def in_full(self) -> WaitingApproval:
        return {
            "id": self.id,
            "status": self.status,
            "caller": self.caller,
            "at": timestamp(self.at),
            "expires_at": timestamp(self.expires),
            "tool": self.payload.tool,
            "arguments": self.payload.arguments,
            "files": self.payload.files,
        }


class Required(BrainError):
    """The error that tells an agent to get the owner's approval."""

    def __init__(self, approval: Approval, command: Callable[..., str], reason: str = "") -> None:
        """`command` builds the command line that the owner would type for this vault."""
        if approval.status == "approved":
            step = "They have given it: repeat"
        else:
            step = f"Ask the owner to run `{command('approve', approval.id)}` in a terminal, then repeat"
        message = f"{reason} This needs the owner's approval. {step} this call with that approval_id.".lstrip()
        super().__init__(Code.APPROVAL_REQUIRED, message, **approval.summary())
        self.summary = approval.summary()


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def request(
    db: Connection, payload: Payload, caller: str, token: str | None, has_lapsed: Callable[[Approval], object]
) -> Approval:
    """Ask for an approval. Asking again for one that is still open gives the same one.

    A pending request lapses with its token, so another token gets one of its own.
    """
    now = time.time()
    db.execute("DELETE FROM approvals WHERE expires < ?", (now - DAY,))
    still_open = (
        "SELECT * FROM approvals WHERE digest = ? AND expires > ? "
        "AND (status = 'approved' OR (status = 'pending' AND token IS ?))"
    )
    if row := db.execute(still_open, (payload.fingerprint, now, token)).fetchone():
        return _approval(row)
    _make_room(db, has_lapsed)
    approval = Approval(new_id(), now, now + VALID_SECONDS, caller, "pending", payload, token)
    values = (approval.id, now, approval.expires, caller, payload.fingerprint, json.dumps(asdict(payload)), token)
    db.execute("INSERT INTO approvals VALUES (?, ?, ?, ?, 'pending', NULL, ?, ?, ?)", values)
    return approval


def _make_room(db: Connection, has_lapsed: Callable[[Approval], object]) -> None:
    """The owner is not shown a lapsed request, and so cannot reject it. It must not keep a new one out."""
    waiting = db.execute("SELECT count(*) FROM approvals WHERE status = 'pending' AND expires > ?", (time.time(),))
    if waiting.fetchone()[0] < MOST_PENDING:
        return
    lapsed = [(time.time(), each.id) for each in pending(db) if has_lapsed(each)]
    if not lapsed:
        raise BrainError(Code.BUSY, f"{MOST_PENDING} approvals are waiting. Ask the owner to run `brain approvals`.")
    db.executemany("UPDATE approvals SET expires = ? WHERE id = ?", lapsed)


def find(db: Connection, approval_id: str, missing: Code = Code.NOT_FOUND) -> Approval:
    """Return the approval with this id. If there is none, raises an error with the code `missing`."""
    row = db.execute("SELECT * FROM approvals WHERE id = ?", (approval_id.strip().lower(),)).fetchone()
    if row is None:
        raise BrainError(missing, "No approval has that id in this vault. Check the id and the vault, or ask anew.")
    return _approval(row)


def pending(db: Connection) -> list[Approval]:
    rows = db.execute("SELECT * FROM approvals WHERE status = 'pending' AND expires > ? ORDER BY at", (time.time(),))
    return [_approval(row) for row in rows]


def sorted_out(requests: list[Approval], root: Path, is_token_valid: Callable[[str], bool]) -> Approvals:
    """Tell the requests that need a decision from those that have lapsed."""
    found: Approvals = {"approvals": [], "lapsed": []}
    for each in requests:
        if cause := each.why_lapsed(root, is_token_valid):
            found["lapsed"].append({"id": each.id, "caller": each.caller, "tool": each.payload.tool, "cause": cause})
        else:
            found["approvals"].append(each.in_full())
    return found


def _is_as_asked(file: Json, root: Path, asked_at: float) -> bool:
    """Whether one of a payload's files still has its revision."""
    location = root / file["path"]
    if not file["revision"]:
        return not is_listed(location)
    try:
        if not location.is_file():
            return False
        status = location.stat()
        # The console asks every few seconds, so a file that nothing has touched is not read.
        if max(status.st_mtime, status.st_ctime) < asked_at - CLOCK_STEP:
            return True
        if file["revision"] == f"{status.st_size}-{status.st_mtime_ns}":  # An attachment that is only read.
            return True
        if file["revision"] == revision_of(disk.read(location, carried=True) or b""):  # One that only moves.
            return True
        with location.open("rb") as opened:
            return bool(file["revision"] == hashlib.file_digest(opened, "sha256").hexdigest())
    except OSError:
        return True  # It may be readable again when the call is made.


def decide(db: Connection, approval_id: str, status: str) -> None:
    """Approve a pending request, or reject one that has not been used."""
    approval = find(db, approval_id)
    withdraws = approval.status == "approved" and status == "rejected"
    if approval.status != "pending" and not withdraws:
        raise BrainError(Code.APPROVAL_INVALID, f"That request is already {approval.status}. See `brain approvals`.")
    expires = time.time() + VALID_SECONDS
    db.execute("UPDATE approvals SET status = ?, expires = ? WHERE id = ?", (status, expires, approval.id))


def check(db: Connection, approval_id: str, payload: Payload, command: Callable[..., str]) -> Approval:
    """Return the approval if it covers the payload. Otherwise raise an error that says why not."""
    approval = find(db, approval_id, Code.APPROVAL_INVALID)
    if (approval.payload.tool, approval.payload.arguments) != (payload.tool, payload.arguments):
        message = "That approval is for other arguments. Repeat them exactly, or leave out approval_id to ask anew."
        raise BrainError(Code.APPROVAL_INVALID, message)
    if approval.status in _REFUSALS:
        raise BrainError(Code.APPROVAL_INVALID, _REFUSALS[approval.status], status=approval.status)
    if approval.payload.fingerprint != payload.fingerprint:
        message = "The notes have changed since that approval was asked for. Leave out approval_id to ask anew."
        raise BrainError(Code.APPROVAL_INVALID, message)
    if approval.status != "approved":
        raise Required(approval, command)
    return approval


def spend(db: Connection, approval: Approval, change_id: str) -> None:
    """Record that a change used the approval, which must come from `check` in this transaction."""
    db.execute("UPDATE approvals SET status = 'used', change = ? WHERE id = ?", (change_id, approval.id))


def refund(db: Connection, change_id: str) -> None:
    """Make an approval usable again, because its change was not made."""
    db.execute("UPDATE approvals SET status = 'approved', change = NULL WHERE change = ?", (change_id,))


def _approval(row: Row) -> Approval:
    lapsed = row["status"] in ("pending", "approved") and row["expires"] <= time.time()
    status = "expired" if lapsed else row["status"]
    payload = Payload(**json.loads(row["payload"]))
    return Approval(row["id"], row["at"], row["expires"], row["caller"], status, payload, dict(row).get("token"))
