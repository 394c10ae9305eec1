"""A table of vectors in a child process. LanceDB takes over 150 MB once it is imported, and only an exit frees them."""

from __future__ import annotations

import base64
import errno
import json
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

from indexer.base.child import Child, ChildError, Message, serve
from indexer.base.errors import Damaged, ProcessEnded
from indexer.embedding.native import release_freed_memory
from indexer.stores.vector_table import Result, Table, import_lancedb


class TableProcess:
    """A `TableRunner` that one thread uses."""

    is_child = True

    def __init__(self, folder: Path, dimensions: int) -> None:
        try:
            self._child = Child(__name__, {"folder": str(folder), "dimensions": dimensions})
        except OSError as error:
            raise ProcessEnded(error.errno, f"LanceDB's process did not start ({error.strerror})") from error
        self._has_greeted = False

    @property
    def is_starting(self) -> bool:
        return not self._has_greeted and self._child.is_silent

    @property
    def is_running(self) -> bool:
        return self._child.running

    def run(self, method: Callable[[Table], Result]) -> Result:
        try:
            if not self._has_greeted:
                self._child.receive()
                self._has_greeted = True
            self._child.send({"call": base64.b64encode(pickle.dumps(method)).decode()})
            reply: Result | Damaged | OSError = pickle.loads(self._child.receive_bytes())
        except ChildError as error:
            raise ProcessEnded(errno.ECHILD, f"LanceDB's process {error}") from error
        if isinstance(reply, Damaged | OSError):
            raise reply
        return reply

    def close(self) -> None:
        self._child.close()


def _answer(job: Message, send: Callable[[Message | bytes], None]) -> None:
    """The child's main loop."""
    import_lancedb()
    send({"ready": True})
    table = Table(Path(job["folder"]), job["dimensions"])
    for line in sys.stdin.buffer:
        method = pickle.loads(base64.b64decode(json.loads(line)["call"]))
        try:
            reply = table.run(method)
        except (Damaged, OSError) as error:
            reply = error
        send(pickle.dumps(reply))
        release_freed_memory()


if __name__ == "__main__":
    serve(_answer)
