"""When the engine hands freed memory back."""

from indexer.embedding import native


def test_memory_is_handed_back_after_growth_and_not_while_the_size_holds(monkeypatch):
    size = 0
    released_at = []
    monkeypatch.setattr(native, "_resident_bytes", lambda: size * 10**6)
    monkeypatch.setattr(native, "release_freed_memory", lambda: released_at.append(size))
    freed = native.FreedMemory()

    for size in (300, 300, 305, 310, 310, 200, 205, 210):  # noqa: B007 (the stand-ins read it)
        freed.release_if_grown()

    assert released_at == [300, 310, 210]
