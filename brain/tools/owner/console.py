"""What the console asks of the engine, beyond the agents' own tools."""

from contextlib import AbstractContextManager

from brain.access.grants import OWNER, Grant
from brain.base.errors import Json
from brain.toolkit.registry import owner_call
from brain.tools.owner import Owner
from indexer.ranking.spelling import completion
from indexer.view.view import View


@owner_call
def finish_word(owner: Owner, prefix: str, as_agent: bool = False) -> Json:
    with _view(owner, as_agent) as view:
        return {"word": completion(view, prefix)}


@owner_call
def link_targets(owner: Owner, path: str, as_agent: bool = False) -> Json:
    """Where each of a note's links leads, all at once, as a rendered note needs them."""
    with _view(owner, as_agent) as view:
        links = view.outgoing(note) if (note := view.get(path)) else []
        return {"links": {link.target: target.path for link, target in links if target}}


def _view(owner: Owner, as_agent: bool) -> AbstractContextManager[View]:
    services = owner.services
    return services.index.views.open(lambda: services.rights(Grant() if as_agent else OWNER).can_read)
