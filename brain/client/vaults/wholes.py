"""Replies that are not lists of rows: one note out of all vaults, or a reply from each."""

from __future__ import annotations

from brain.base.errors import BrainError, Code, Json
from brain.base.fitting import Room
from brain.client.vaults.asking import ROOM, Asking, found_any, is_away, next_cursor, of_vault

_PARTS = ("heading", "line_start", "line_end", "page", "view", "cursor")


def the_one(asking: Asking) -> tuple[str, Json]:
    """Return the name and the envelope of the only vault that has what the arguments name.

    If `paths` lie in several, each vault answers for its own, and there is no name.
    """
    # A vault has the note even if that lacks the part which is asked for.
    whole = {name: value for name, value in asking.arguments.items() if name not in _PARTS}
    replies = asking.ask(dict.fromkeys(asking.sessions, whole))
    errors = asking.errors()
    fits = {name: reply for name, reply in replies.items() if not _has_only_errors(reply["data"])}
    candidates = [{"vault": name} | _path_of(reply["data"]) for name, reply in fits.items()]
    if unsure := {name: error for name, error in errors.items() if error["code"] == Code.AMBIGUOUS_TARGET}:
        if not fits and len(unsure) == 1:
            raise of_vault(*unsure.popitem())
        candidates += _candidates(unsure)
    if whole.get("paths") and len(fits) > 1:
        read = [(name, row["path"]) for name in fits for row in fits[name]["data"]["notes"] if "error" not in row]
        if len({path for _, path in read}) == len(set(read)):
            return "", each(asking)
    if len(candidates) > 1:
        message = "That fits more than one vault. Give `vault`, as the candidates name it."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=candidates)
    if not replies:
        error = _nowhere(errors)
        if "b" in whole and error.code == Code.NOT_FOUND:
            error.message += " Both notes must be in one vault."
        raise error
    name, reply = next(iter((fits or replies).items()))
    if whole != asking.arguments and not (reply := asking.call(name, asking.arguments))["ok"]:
        raise of_vault(name, reply["error"])
    # That another vault lacks the note, or denies its folder, says nothing against this answer.
    asking.heard = {name: reply} | {other: asking.heard[other] for other in errors if is_away(errors[other])}
    envelope = asking.envelope({"vault": name} | reply["data"], reply.get("page"), found=found_any({name: reply}))
    return name, envelope | {"provenance": envelope["provenance"] | {"vault": name}}


def _has_only_errors(data: Json) -> bool:
    return bool(data.get("notes")) and all("error" in note for note in data["notes"])


def _path_of(data: Json) -> Json:
    return {"path": data["path"]} if "path" in data else {}


def _candidates(errors: dict[str, Json]) -> list[Json]:
    return [
        {"vault": name} | (candidate if isinstance(candidate, dict) else {"path": candidate})
        for name, error in errors.items()
        for candidate in error.get("details", {}).get("candidates", ())
    ]


def _nowhere(errors: dict[str, Json]) -> BrainError:
    """Choose the error that says most. A vault that is away may hold the note, so it comes before "not found"."""
    name = min(errors, key=lambda name: (errors[name]["code"] == Code.NOT_FOUND, is_away(errors[name])))
    near = _candidates({name: error for name, error in errors.items() if error["code"] == Code.NOT_FOUND})
    alike = all(error["message"] == errors[name]["message"] for error in errors.values())
    error = BrainError.from_json(errors[name]) if alike else of_vault(name, errors[name])
    if near:
        error.details["candidates"] = near
    return error


def next_pages(asking: Asking, arguments: Json) -> tuple[dict[str, Json], Json | None]:
    """Return the next page of as many vaults as fit in one reply."""
    cursors: dict[str, str | None] = asking.resume() or dict.fromkeys(asking.sessions, "")
    wanted = {name: arguments | ({"cursor": at} if at else {}) for name, at in cursors.items() if at is not None}
    replies = asking.ask(wanted)
    asking.check()
    taken = fitting_replies(replies)
    cursors |= {name: next_cursor(reply) for name, reply in taken.items()}
    more = any(cursors[name] is not None for name in replies)
    is_paged = more or any("page" in reply for reply in taken.values())
    return taken, asking.pause(cursors, more=more) if is_paged else None


def fitting_replies(replies: dict[str, Json]) -> dict[str, Json]:
    """Return the first of the replies, as many as fit in one."""
    taken: dict[str, Json] = {}
    room = Room(ROOM)
    for name, reply in replies.items():
        # The vault's name comes with the data, and twice with each source: in its row and in the text.
        names = [{"vault": name}] * (1 + 2 * len(reply["data"].get("sources", ())))
        if not room.admits([reply["data"], names]):
            break
        taken[name] = reply
    return taken


def each(asking: Asking) -> Json:
    """Give every vault's own answer, side by side."""
    replies, page = next_pages(asking, asking.without_cursor())
    data = {"vaults": [{"vault": name} | reply["data"] for name, reply in replies.items()]}
    return asking.envelope(data, page, found=found_any(replies))
