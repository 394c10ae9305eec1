"""What an agent may do with a vault."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from brain.access.grants import Grant
    from brain.base.errors import BrainError
    from brain.client.session import Session
    from brain.engine.core import Engine

__all__ = ["BrainError", "Engine", "Grant", "Session"]
_HOMES = {
    "BrainError": "brain.base.errors",
    "Engine": "brain.engine.core",
    "Grant": "brain.access.grants",
    "Session": "brain.client.session",
}


def __getattr__(name: str) -> object:
    # Every command imports this package, and most need none of the engine's libraries.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(_HOMES[name]), name)
