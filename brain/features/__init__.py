"""A folder for each feature, whose `tools.py` declares its tools once.

MCP, HTTP, `brain call` and the reference all come from the declaration.
"""

import pkgutil
from functools import cache
from importlib import import_module

from brain.framework.registry import OWNER_CALLS, TOOLS, Tool


@cache
def _load() -> None:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        import_module(module.name)


def all_tools() -> dict[str, Tool]:
    """Return every tool by name, the handlers of resources included."""
    _load()
    return TOOLS


def owner_calls() -> dict[str, Tool]:
    _load()
    return OWNER_CALLS
