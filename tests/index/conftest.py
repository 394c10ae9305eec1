import time
from contextlib import ExitStack

import pytest

from indexer import Index


class Notes:
    """A vault, and an index of it that the test opens and closes."""

    def __init__(self, box, stack):
        self.write, self.vault, self.folder = box.write, box.vault, box.home / "index"
        self.index, self._stack = None, stack

    def open(self, model="none", *, watch=False, resident=False):
        self.close()
        self.index = self._stack.enter_context(Index(self.vault, self.folder, model, resident=resident))
        if watch:
            self.index.watch()
            self.eventually(lambda: self.index._watcher.state != "starting" and self.index.synced.is_set())
        else:
            self.sync()
        return self.index

    def close(self):
        self._stack.close()

    def sync(self, *places):
        """What the sync added to the counts."""
        before = self.index.counts.copy()
        self.index.sync(places or [""])
        assert self.index.wait(600), self.index.backlog.error
        return self.index.counts - before

    def found(self, query, mode="keyword"):
        return [hit.path for hit in self.index.search(query, mode=mode)]

    def paths(self):
        with self.index.view() as view:
            return {entry.path for entry in view.entries}

    def problems(self):
        with self.index.view() as view:
            return dict(self.index.status(view).problems)

    @staticmethod
    def eventually(holds):
        # Shorter than the watcher's periodic look at everything, so that only events can make it hold.
        deadline = time.monotonic() + 45
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def notes(box):
    with ExitStack() as stack:
        yield Notes(box, stack)
