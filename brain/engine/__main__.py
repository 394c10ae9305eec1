"""The engine's process. Front ends start it as: python -m brain.engine VAULT CONFIG DATA INDEX MODEL."""

from __future__ import annotations

import gc
import logging
import os
import sys
from pathlib import Path

from brain.base.address import CLAIMED, claim, log_file
from brain.base.errors import BrainError, Code
from brain.base.places import Places

_LOG_BYTES = 1_000_000
_UNUSED_ARROW_PARTS = ("_azurefs", "_gcsfs", "_hdfs", "_s3fs", "_dataset_orc", "_dataset_parquet", "substrait")
"""pyarrow loads each of these that it can, for 14 MB. LanceDB has its own file format and its own cloud clients."""


def main(vault: str, config: str, data: str, index: str, model: str) -> int:
    root = Path(vault)
    places = Places(Path(config), Path(data), Path(index))
    log = log_file(places.data_of(root))
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # A query must not wait long for the interpreter while notes are being parsed.
    sys.setswitchinterval(0.0002)
    for part in _UNUSED_ARROW_PARTS:
        sys.modules[f"pyarrow.{part}"] = None  # type: ignore[assignment]
    try:
        with claim(places.data_of(root)):
            gc.disable()  # A start makes many objects and no garbage.
            from brain.engine.core import Engine
            from brain.engine.server import Server
            from indexer.embedding.native import FreedMemory

            freed = FreedMemory()

            def tidy() -> None:
                freed.release_if_grown()
                if log.exists() and log.stat().st_size > _LOG_BYTES:
                    os.truncate(log, 0)

            with Engine(root, places=places, model=model, claimed=True) as engine:
                gc.freeze()
                gc.enable()
                Server(engine).serve(tidy)
    except BrainError as error:
        if error.code == Code.BUSY:
            return CLAIMED
        print(error.message, file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # All is on disk, and the lock is free: no library's exit handler is worth waiting for.
    os._exit(main(*sys.argv[1:]))
