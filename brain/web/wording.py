"""The engine's messages are written for agents. These are the same in the words of the console."""

from __future__ import annotations

import re

_IN_THE_CONSOLE = {
    "`since` is later than `until`": "The date under From is later than the one under To",
    "`scope` names": "The filter names",
    "The mode exact": "Exact",
    "the mode exact": "Exact",
    "the mode regex": "Regex",
    "the mode keyword": "Words",
    "The owner can": "You can",
    "the owner can": "you can",
    "vault_status or `brain status`": "Settings",
    "vault_status": "Settings",
    "enrich_file, in the operations pack, or ": "",
    ", or narrow it with `scope`": "",
}
_PHRASE = re.compile("|".join(map(re.escape, _IN_THE_CONSOLE)))
_CLAUSE_END = re.compile(r"(?<=[.;]) ")
_FOR_AGENTS = re.compile(
    r"`(?:budget_tokens|details|failures|page|understood|view)`|\ba candidate\b|\bask the owner\b"
    r"|\b(?:list_files|list_notes|preview_file|read_note|search_notes)\b"
)


def for_the_owner(message: str) -> str:
    """Name the console's controls, and leave out advice that only an agent can follow."""
    clauses = _CLAUSE_END.split(_PHRASE.sub(lambda phrase: _IN_THE_CONSOLE[phrase[0]], message))
    kept: list[str] = []
    for clause in clauses:
        if not _FOR_AGENTS.search(clause):
            kept.append(clause)
        elif kept and kept[-1].endswith(";"):
            kept[-1] = f"{kept[-1][:-1]}."
    return " ".join(kept or clauses)
