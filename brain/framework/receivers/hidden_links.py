"""What a change does to links that concern denied files. The caller is told none of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from brain.access.agent_links import AgentLink, AgentLinks, identity_of
from brain.access.rights import Reach, Rights
from brain.framework.services import Services
from brain.history.plan import Plan
from indexer.links.files import Files
from indexer.links.outcome import Casualty, NewLink, with_effect
from indexer.links.resolver import link_name
from indexer.notes.names import is_note
from indexer.view.lease import Lease

_NAMED = 5


@contextmanager
def watching_hidden_links(services: Services, rights: Rights, plan: Plan, change_id: str) -> Iterator[None]:
    """Commit a plan within this block.

    It records the links that an agent writes to attachments, and tells the owner of those that it breaks unseen.
    """
    change = AgentLinks()
    casualties: list[Casualty] = []
    if not rights.owner:
        change, casualties = _foresee(services, rights.can_read, plan)
    fates: dict[str, str | None] = {step.target: step.target for step in plan.steps if step.target}
    fates |= {step.source: step.target for step in plan.steps if step.source}
    with services.rules.attachments.agent_links.recording(change, fates):
        yield
    notices = services.history.journal.notices
    if plan.undoes:
        notices.withdraw(_undo_command(plan.undoes))
    if casualties:
        notices.add(_notice(casualties, change_id))


def _foresee(services: Services, can_read: Reach, plan: Plan) -> tuple[AgentLinks, list[Casualty]]:
    """Return what must be recorded of an agent's plan, and the links from or to denied files that it breaks."""
    steps = with_effect(plan.steps, services.index.disk.settings.dialect)
    with Lease(services.index.views) as whole:
        graph = whole.view.graph
        outcome = graph.after(steps)
        whole.release()
        restorable = services.rules.attachments.agent_links.get().removed if plan.undoes else frozenset()
        gained = (link for link in outcome.gained() if (link.source, link.end) not in restorable)
        # An old link that falls on a file in a denied folder opens nothing, and stays the owner's.
        gained = (link for link in gained if link.is_written or not link.end or can_read.allows_place(link.end))
        change = AgentLinks(
            written=frozenset(_links_to_attachments(gained, graph.files)),
            removed=frozenset(each for each in outcome.dropped() if not is_note(each.meant)),
        )
        if not can_read.hides_files:
            return change, []
        unseen = {each for each in outcome.broken(whole.documents) if not can_read(each.source)}
    if any(step.source != step.target for step in plan.steps):
        unseen |= {each for each in outcome.lost() if not can_read(each.meant)}
    casualties = sorted(each for each in unseen if not graph.settings.is_backup(each.source))
    meant = {each.meant for each in casualties if not can_read(each.source) and not is_note(each.meant)}
    return replace(change, diverted=frozenset(meant.difference(plan.paths))), casualties


def _links_to_attachments(links: Iterable[NewLink], files: Files) -> Iterator[AgentLink]:
    for link in links:
        if link.end is None:
            # Its file may yet come.
            if "." in link_name(link.target) and not is_note(link.target):
                yield AgentLink(link.source, link_name(link.target))
        elif not is_note(link.end):
            attachment = files.get(link.end)
            yield AgentLink(link.source, link_name(link.end), identity_of(attachment) if attachment else "")


def _notice(casualties: list[Casualty], change_id: str) -> str:
    links = "; ".join(f"in {source}, to {target}" for source, target in casualties[:_NAMED])
    more = f"; and {len(casualties) - _NAMED} more" if len(casualties) > _NAMED else ""
    return (
        f"An agent's change broke or redirected links in or to files that it may not read: {links}{more}. "
        f"Correct them, or run {_undo_command(change_id)}."
    )


def _undo_command(change_id: str) -> str:
    return f"`brain undo {change_id}`"
