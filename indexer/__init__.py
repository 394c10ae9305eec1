"""A folder of notes in, rankings out. Knows nothing of agents or MCP."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indexer.filters import Filters
    from indexer.index import Index
    from indexer.ranking.passages.hits import Hit

# onnxruntime reports to Microsoft and stores a device id unless this is set before its import. Every process of
# ours that loads it, and every program that uses us as a library, comes through here first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Filters", "Hit", "Index"]
_HOMES = {"Filters": "indexer.filters", "Hit": "indexer.ranking.passages.hits", "Index": "indexer.index"}


def __getattr__(name: str) -> object:
    # Front ends use a few light modules of this package, and must not pay for numpy.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(_HOMES[name]), name)
