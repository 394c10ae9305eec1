import queue

import pytest

from indexer.sync import worker as module
from indexer.sync.worker import UNTIL_WOKEN, Worker


@pytest.fixture
def seen():
    return queue.SimpleQueue()


def test_a_failure_is_told_and_the_step_is_tried_again_until_it_succeeds(seen, monkeypatch):
    monkeypatch.setattr(module, "RETRY_SECONDS", (0.001, 0.002))
    failures = [ValueError("second"), ValueError("first")]

    def step():
        seen.put(worker.error)
        if failures:
            raise failures.pop()
        worker.note_success()
        return UNTIL_WOKEN

    worker = Worker(step, str)
    worker.start()
    errors = [seen.get(timeout=60) for _ in range(3)]
    worker.stop()
    worker.join()

    assert (errors, worker.error) == (["", "first", "second"], "")


def test_a_wake_during_a_step_brings_one_more(seen):
    wakes = [1]

    def step():
        if wakes:
            wakes.pop()
            worker.wake()
        seen.put(worker.was_woken)
        return UNTIL_WOKEN

    worker = Worker(step, str)
    worker.start()
    were_woken = [seen.get(timeout=60) for _ in range(2)]
    worker.stop()
    worker.join()

    assert were_woken == [False, True] and seen.empty()


def test_a_stop_ends_the_pause_after_a_failure_and_the_worker_finishes(seen, monkeypatch):
    monkeypatch.setattr(module, "RETRY_SECONDS", (3600, 3600))
    worker = Worker(lambda: 1 / 0, seen.put, finish=lambda: seen.put("finished"))
    worker.start()
    assert isinstance(seen.get(timeout=60), ZeroDivisionError)

    worker.stop()
    worker.join()

    assert seen.get_nowait() == "finished"
