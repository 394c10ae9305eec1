"""Read a batch's arguments. All of them are checked before the first step runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from brain.base.errors import BrainError, Code, Json
from brain.framework.arguments import decoded
from brain.framework.batch_steps import STEP_TOOLS
from brain.framework.receivers.editor import Editor
from brain.framework.registry import Tool
from brain.framework.request import Request
from indexer.filters import Filters

MOST_STEPS = 500
_ON_MANY_NOTES = ("edit_note", "update_properties")
_OF_THE_CALL = ("dry_run", "approval_id", "idempotency_key")
_OF_ONE_NOTE = ("line", "task", "base_revision")


@dataclass(frozen=True)
class BatchStep:
    number: int
    request: Request
    """The step as a call of its own tool, with warnings of its own."""

    @cached_property
    def is_for_many(self) -> bool:
        return self.request.tool.name in _ON_MANY_NOTES and not self.request.arguments["path"]


@contextmanager
def blaming(number: int) -> Iterator[None]:
    """Give an error of the block the step's number."""
    try:
        yield
    except BrainError as error:
        error.message = f"Step {number}: {error.message}"
        error.details["step"] = number
        raise


def read_steps(editor: Editor, steps: list[object], where: Json | None) -> list[BatchStep]:
    if not steps:
        raise BrainError(Code.INVALID_REQUEST, 'Give `steps`, such as [{"tool": "edit_note", "arguments": {…}}].')
    if len(steps) > MOST_STEPS:
        message = f"One call takes at most {MOST_STEPS} steps. Send fewer; with `where`, one step changes many notes."
        raise BrainError(Code.TOO_LARGE, message)
    read = []
    for number, step in enumerate(steps, 1):
        with blaming(number):
            read.append(BatchStep(number, _request(editor, step, has_where=where is not None)))
    if where and not any(step.is_for_many for step in read):
        message = "`where` holds only for an edit_note or update_properties step with no `path`. Leave one of them out."
        raise BrainError(Code.INVALID_REQUEST, message)
    return read


def _request(editor: Editor, step: object, *, has_where: bool) -> Request:
    step = decoded(step, "{")
    given = decoded(step.get("arguments"), "{") if isinstance(step, dict) else None
    if not isinstance(step, dict) or not isinstance(given, dict) or step.keys() != {"tool", "arguments"}:
        raise BrainError(Code.INVALID_REQUEST, 'Write a step as {"tool": "edit_note", "arguments": {…}}.')
    if step["tool"] not in STEP_TOOLS:
        raise BrainError(Code.INVALID_REQUEST, f"A step's `tool` must be one of {', '.join(STEP_TOOLS)}.")
    if misplaced := [name for name in _OF_THE_CALL if given.get(name)]:
        raise BrainError(Code.INVALID_REQUEST, f"`{misplaced[0]}` holds for all steps. Give it beside `steps`.")
    tool = editor.services.tools[step["tool"]]
    if tool.name in _ON_MANY_NOTES and given.get("path") is None:
        given = _for_many(tool, given, has_where=has_where)
    elif tool.name in _ON_MANY_NOTES and not str(given["path"]).strip():
        # A path that came out empty by mistake must not mean every note.
        raise BrainError(Code.INVALID_REQUEST, "`path` is empty. Give one, or leave it out and give `where`.")
    return replace(editor.request, tool=tool, arguments=tool.validate(given), warnings=[])


def _for_many(tool: Tool, given: Json, *, has_where: bool) -> Json:
    if not has_where:
        raise BrainError(Code.INVALID_REQUEST, "Give the step a `path`, or the call a `where`; {} is the whole vault.")
    if misplaced := [name for name in _OF_ONE_NOTE if given.get(name)]:
        raise BrainError(Code.INVALID_REQUEST, f"`{misplaced[0]}` is about one note. Give the step its `path`.")
    replaces_text = tool.name == "edit_note" and given.get("old_text")
    if replaces_text and given.get("prose_only") is None:
        given = given | {"prose_only": True}
    return given | {"path": ""}


def _filters(editor: Editor, filters: Filters) -> Json:
    return {"filters": filters}


_WHERE = Tool("`where`", _filters)
"""Declared like a tool, `where` is read and refused as the filters of any other are."""


def read_where(editor: Editor, where: Json) -> tuple[Filters, Request]:
    """Return the filters, and a request whose arguments they are."""
    arguments = _WHERE.validate(where)
    filters: Filters = _WHERE.run(editor, arguments, editor.now)["filters"]
    return filters, replace(editor.request, tool=_WHERE, arguments=arguments)
