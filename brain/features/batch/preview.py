"""The diff of a dry run, which takes the room that the rest of the reply leaves."""

from __future__ import annotations

from brain.base.envelope import REPLY_BYTES, size_of
from brain.base.fitting import Room, joined_within
from brain.base.replies.changes import Applied
from brain.framework.receivers.editor import Editor
from brain.history.patch import Patch
from brain.history.plan import Step
from indexer.notes.names import is_note

_MOST_BYTES = 16_000
_ENVELOPE_BYTES = 3000


def with_diff(editor: Editor, reply: Applied, steps: list[Step]) -> Applied:
    """Add the diffs of as many files as fit. If the first is too long, its start is shown."""
    room = Room(min(_MOST_BYTES, REPLY_BYTES - _ENVELOPE_BYTES - size_of(reply)))
    reply["diff"], whole = joined_within(room, map(_diff, steps))
    shown = sum(map(_shows_all, steps[:whole]))
    if shown < len(steps):
        reply["diff_left_out"] = len(steps) - shown
        editor.warn(
            f"The diff shows {shown:,} of {len(steps):,} files in full; that of a canvas is never shown. "
            "To see more, narrow `where`, or try fewer steps."
        )
    return reply


def _diff(step: Step) -> str:
    # A canvas may name files that the caller must not know of.
    patch = Patch.between(step.before, step.after) if is_note(step.path) else Patch.between(b"", b"")
    return patch.diff(step.source, step.target)


def _shows_all(step: Step) -> bool:
    return is_note(step.path) or step.before == step.after
