"""The links that a change would break."""

from __future__ import annotations

from collections.abc import Mapping

from brain.framework.receivers.reader import Reader
from brain.history.plan import Step


def broken_by(vault: Reader, steps: list[Step], heirs: Mapping[str, str] | None = None) -> list[str]:
    """Return the readable files with a link that those steps would break. `heirs` is as for `LinkGraph.after`."""
    with vault.copying() as view:
        outcome = view.graph.after(steps, heirs)
    return sorted({casualty.source for casualty in outcome.broken(vault.lease.documents)})
