"""The time of a vault's first index. It is kept with the index, so that a later run can show it and embed nothing."""

from __future__ import annotations

import json
import time

from benchmarks.product import Brain
from indexer.base.files import private_folder, write_atomically


def first_index_seconds(brain: Brain) -> float | None:
    """Bring the index up to date. Return None if its first making was not timed to its end."""
    file = private_folder(brain.home) / "first-index.json"
    record = {"seconds": None if brain.has_index else 0.0, "done": False}
    if file.exists():
        record = json.loads(file.read_bytes())
    if record["done"] or record["seconds"] is None:
        brain.reindex(show_progress=True)
        return record["seconds"]

    # If this process is killed, the engine goes on, and nobody knows for how long.
    write_atomically(file, json.dumps({"seconds": None, "done": False}).encode())
    begun = time.perf_counter()
    try:
        brain.reindex(show_progress=True)
        record["done"] = True
    finally:
        record["seconds"] += time.perf_counter() - begun
        write_atomically(file, json.dumps(record).encode())
    return record["seconds"]
