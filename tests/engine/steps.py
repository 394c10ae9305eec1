"""What the tests of the engine's process do with it."""

import psutil

from benchmarks.rpc import wait_until


def engine_of(session):
    return psutil.Process(session.ask("status")["pid"])


def found(session, query):
    wait_until(lambda: session.ask("progress")["synced"], "the notes have been read", limit=120, pause=0.02)
    envelope = session.call("search_notes", {"query": query})
    assert envelope["ok"], envelope
    return [hit["path"] for hit in envelope["data"]["results"]]


def suspend(engine):
    """The signal takes effect a moment after it is sent."""
    engine.suspend()
    wait_until(lambda: engine.status() == psutil.STATUS_STOPPED, "the engine is suspended", limit=60, pause=0.005)
