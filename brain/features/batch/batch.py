"""Run the steps of a batch in order, and commit what they leave."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import cast

from brain.base.errors import BrainError, Code, Json
from brain.base.replies.changes import Applied
from brain.features.batch import many_notes
from brain.features.batch.draft import Draft, StepEditor
from brain.features.batch.preview import with_diff
from brain.features.batch.steps import BatchStep, blaming, read_steps, read_where
from brain.features.batch.ticks import Ticks
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.followers import why_skipped
from brain.history.descriptions import Deed, describe_batch
from indexer.apps.known import PATH_SETTINGS
from indexer.records import Entry

_NAMED_STEPS = 5


def apply(editor: Editor, given: list[object], where: Json | None) -> Applied:
    steps = read_steps(editor, given, where)
    read_where(editor, where or {})
    editor.check_places([reference for step in steps for reference in step.request.references])
    draft = Draft(editor)
    counts = Counter[str]()
    with closing(draft.views):
        for reply in _replies(draft, steps, where or {}):
            counts.update({name: reply[name] for name in ("replacements", "spared") if name in reply})
    applied = _commit(editor, draft, counts)
    _pass_on_warnings(editor, steps)
    return applied


def _replies(draft: Draft, steps: list[BatchStep], where: Json) -> Iterator[Json]:
    """Steps for many notes that follow each other share their notes, so one may remove what `where` goes by."""
    notes: list[Entry] | None = None
    ticks = Ticks()
    unseen_at = 0
    try:
        for step in steps:
            with blaming(step.number):
                draft.check_time()
                if step.is_for_many:
                    notes = many_notes.fitting_notes(draft, where) if notes is None else notes
                    first = len(draft.deeds)
                    yield from many_notes.run_on_each(draft, step.request, notes)
                    draft.deeds[first:] = _as_one(draft.deeds[first:])
                else:
                    notes = None
                    yield _run(draft, step, ticks)
            if draft.seen.refusal and not unseen_at:
                unseen_at = step.number
    except BrainError:
        if not unseen_at:
            raise
    if draft.seen.refusal:
        with blaming(unseen_at):
            raise draft.seen.refusal


def _as_one(deeds: list[Deed]) -> list[Deed]:
    """Join what one step has done to each of many notes."""
    files = [file for deed in deeds for file in deed.files]
    return [deeds[0]._replace(files=files)] if deeds else []


def _run(draft: Draft, step: BatchStep, ticks: Ticks) -> Json:
    request = step.request
    needs_settings = request.arguments.get("daily") or request.arguments.get("template")
    if needs_settings and any(map(draft.tree.step_of, PATH_SETTINGS)):
        message = "An earlier step moves what the app's settings name. Put this step before that one."
        raise BrainError(Code.CONFLICT, message)
    editor = StepEditor(draft, request)
    with ticks.checking(editor) if request.arguments.get("task") else nullcontext():
        return request.tool.run(editor, request.arguments, request.now)


def _commit(editor: Editor, draft: Draft, counts: Counter[str]) -> Applied:
    plan = draft.tree.plan()
    steps = draft.tree.steps
    changed = {step.path for step in steps}
    reply = cast(Applied, editor.report_of_app_files(changed))
    reply["updated"] = editor.shown(sorted(changed))
    reply["skipped"] = sorted(draft.skipped)
    if "replacements" in counts:
        reply["replacements"] = counts["replacements"]
    if counts["spared"]:
        reply["spared"] = counts["spared"]
    if draft.skipped:
        editor.warn(f"The files in `skipped` may still need the change: {why_skipped(draft.skipped)}.")
    shown = [step for step in steps if editor.is_shown(step.path)]
    broken = [path for path in editor.broken_by(shown, draft.heirs) if path not in draft.skipped]
    plan = replace(plan, description=describe_batch(draft.deeds, len(shown)))
    reply = editor.commit(plan, reply, draft.skipped, broken=broken)
    for check in draft.checks:
        editor.once_saved(check)
    return with_diff(editor, reply, shown) if editor.dry_run else reply


def _pass_on_warnings(editor: Editor, steps: list[BatchStep]) -> None:
    """They come after the batch's own, as a reply has room for only a few."""
    numbers_of: dict[str, list[int]] = {}
    for step in steps:
        for warning in step.request.warnings:
            numbers_of.setdefault(warning, []).append(step.number)
    for warning, numbers in numbers_of.items():
        named = ", ".join(map(str, numbers[:_NAMED_STEPS]))
        more = f" and {len(numbers) - _NAMED_STEPS} more" if numbers[_NAMED_STEPS:] else ""
        editor.warn(f"Step{'s' if numbers[1:] else ''} {named}{more}: {warning}")
