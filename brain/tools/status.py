"""The state of the index, as far as an agent may read it."""

from brain.base.errors import Json
from brain.toolkit.page_tree import PageTree
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool


@tool(limit=(20, 200))
def vault_status(vault: Reader) -> Json:
    """How many notes you can read, the top-level folders, your mode, indexing progress and notes with problems."""
    vault.wants_vectors()
    status = vault.status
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
    }


def _problem(pair: tuple[str, str]) -> Json:
    return {"path": pair[0], "reason": pair[1]}
