"""The state of the index, as far as an agent may read it."""

from contextlib import suppress

from brain.base.envelope import listed
from brain.base.errors import BrainError, Json
from brain.toolkit.page_tree import PageTree
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool


@tool(limit=(20, 200))
def vault_status(vault: Reader) -> Json:
    """Note count, top-level folders, your mode, indexing progress, problems, today's daily note and templates."""
    vault.wants_vectors()
    status = vault.status
    view, today = vault.view, vault.now.date()
    daily, is_template = None, view.settings.is_template
    with suppress(BrainError):
        daily = vault.locate(view.settings.daily_path(today))
    templates = [view[number].path for number in view.set_aside if view[number].is_note]
    calendar = {"today": today.isoformat(), "daily_note": daily}
    about = vault.page.reserve(calendar | listed("templates", sorted(filter(is_template, templates))))
    contexts = vault.page.take("contexts", PageTree.of(vault).contexts, str, str, limit=500, share=0.5)
    problems = vault.page.take("problems", status.problems, _problem, lambda pair: pair[0])
    return {
        "notes": len(vault.view.notes),
        "pending": sum(status.pending),
        "model": status.model.model,
        "contexts": contexts,
        "mode": vault.rights.mode.value,
        "pack": vault.rights.pack.value,
        "problems": problems,
        **about,
    }


def _problem(pair: tuple[str, str]) -> Json:
    return {"path": pair[0], "reason": pair[1]}
