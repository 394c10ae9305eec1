"""The console's route for what an agent is told first."""

from __future__ import annotations

from brain.base.envelope import unwrap
from brain.base.errors import Json
from brain.base.replies import calls
from brain.web.asking import tokens_in
from brain.web.viewpoint import Viewpoint


def briefing(asked: Viewpoint) -> Json:
    """Return the briefing under the agents' rules, or with `for=hook` that of a start hook."""
    warnings = []
    if asked["for"] == "hook":
        found = asked.agents.resource(calls.START_BRIEFING, {})
    else:
        envelope = asked.agents.call(calls.GET_BRIEFING)
        found = unwrap(envelope)
        warnings = envelope.get("warnings", [])
    return {**found, "warnings": warnings, "tokens": tokens_in(found["text"])}
