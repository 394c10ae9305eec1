"""The entries in memory, and the snapshots that share them."""

from indexer.base.files import Stamp
from indexer.records import Entry
from indexer.stores.entries import EntryTable


def note(doc_id, path):
    return Entry(doc_id, path, "note", Stamp(1, 1, 1), "Plan")


def held(snapshot):
    return [entry and entry.path for entry in snapshot.by_id], [*snapshot.by_path], [*snapshot.resolver.named("plan")]


def test_each_snapshot_keeps_its_files_while_namesakes_come_and_go():
    table = EntryTable([note(0, "A/Plan.md")])
    alone = table.snapshot()
    table.put(note(1, "B/Plan.md"))
    both = table.snapshot()
    assert [entry.id for entry in table.labelled("plan")] == [0, 1]
    table.remove(0)

    assert held(alone) == (["A/Plan.md"], ["A/Plan.md"], ["A/Plan.md"])
    assert held(both) == (["A/Plan.md", "B/Plan.md"],) * 3
    assert held(table.snapshot()) == ([None, "B/Plan.md"], ["B/Plan.md"], ["B/Plan.md"])
    assert [entry.id for entry in table.labelled("plan")] == [1]
    table.remove(1)
    assert table.labelled("plan") == []
