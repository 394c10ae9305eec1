"""Two vaults have documents of the same names and sizes. While those are closed or denied, the answers are alike."""

import os
from contextlib import ExitStack

import pytest

from benchmarks import office_files
from brain.features import all_tools
from indexer.stores.word_fields import PADDING, PRESENT
from tests.access import test_leaks as leaks

DOCUMENTS = {
    "Work/Minutes.docx": office_files.docx("! 2026-03-01", "zebra budget [[Plan]] #zebra", "Rye bread, quagga"),
    "Work/Costs.csv": b"item,cost\nzebra budget,4\n",
    "Work/Logins.csv": b"site,password\nzebra,budget\n",
    "Work/Offer.eml": b"Subject: zebra\nDate: Sun, 1 Mar 2026 09:30:00 +0100\n\nDer Brotkorb ist nicht da.",
    "Work/Diary.org": b"* 2026-03-01 zebra\nbudget coolrise\n",
    "Work/feed.py": b"zebra = budget\n",
}
DAMAGED = {path: bytes(len(data)) for path, data in DOCUMENTS.items()}
INDEX = {"Work/Index.md": " ".join(f"![[{path}]]" for path in DOCUMENTS) + " [[Minutes.docx#Gone]]"}


@pytest.fixture
def twins(box, tmp_path, monkeypatch):
    for name in ("path", "paths", "a", "target", "id", "template", "also", "unlike"):
        monkeypatch.setitem(leaks.VALUES, name, ["Work/Plan.md", "Work/Index.md", *DOCUMENTS])
    monkeypatch.setitem(leaks.VALUES, "query", [*leaks.VALUES["query"], "Minutes.docx", "on 1 March 2026"])
    monkeypatch.setitem(leaks.VALUES, "since", ["2026-03-01"])
    monkeypatch.setitem(leaks.VALUES, "until", ["2026-03-02"])
    monkeypatch.setattr(leaks, "PUBLIC", leaks.PUBLIC | INDEX)
    with ExitStack() as stack:
        (tmp_path / "other").mkdir()
        other = type(box)(tmp_path / "other", stack)
        stack.callback(other.close)
        for each, documents in ((box, DOCUMENTS), (other, DAMAGED)):
            each.write(leaks.PUBLIC | documents)
            for path in documents:
                os.utime(each.vault / path, (1_900_000_000, 1_900_000_000))
            each.access(mode="write")
            each.places.settings_file.write_text('text_suffixes = ["py"]', encoding="utf-8")
            leaks.start(each, "mini")
        yield box, other


def test_no_reply_depends_on_what_a_closed_document_says(twins):
    reading = [tool for tool in all_tools().values() if tool.read_only]
    assert leaks.compare(twins, reading) >= {"search_notes", "read_note", "preview_file", "fetch", "similar_notes"}

    # Once they are open the same calls do show them, so the comparison above can fail.
    full, _ = twins
    full.access(mode="write", documents=True)
    for name in ("search_notes", "context_for_query", "read_note", "preview_file", "fetch"):
        tool = all_tools()[name]
        assert any(leaks.shows_marker(leaks.ask(full, tool, given), given) for given in leaks.calls_of(tool)), name


def test_no_write_shows_a_closed_document(twins):
    full, _ = twins
    calls = [
        ("write_note", {"path": "Work/New.md", "content": "A budget, and the Rye bread quagga.\n"}),
        ("append_note", {"path": "Work/Plan.md", "content": "Der Brotkorb ist nicht da."}),
        ("write_note", {"path": "Work/Copy.md", "template": "Work/Diary.org"}),
        ("move_note", {"path": "Work/Diary.org", "to": "Work/Old.org", "dry_run": True}),
        ("move_note", {"path": "Work/Diary.org", "to": "Work/Old.md"}),
        ("delete_note", {"path": "Work/Diary.org", "dry_run": True}),
        ("edit_note", {"path": "Work/Diary.org", "old_text": "budget", "new_text": "x"}),
    ]
    for name, arguments in calls:
        one, other = (leaks.comparable(leaks.ask(each, all_tools()[name], arguments)) for each in twins)
        assert one == other and not leaks.shows_marker(one, arguments), (name, arguments)
    assert (full.vault / "Work/Diary.org").read_bytes() == DOCUMENTS["Work/Diary.org"]


def test_a_denied_document_makes_no_word_commoner_and_its_padding_is_never_found(box):
    box.write({"a.org": "A zebra.", "b.org": "A quagga.", "c.md": "A zebra.", "d.md": "A quagga."})
    box.write({"Secret/Diary.org": "The zebra and the otter. " * 200})
    box.access(documents=True)
    box.rules({"Secret": {"read": False}})
    agent = box.agent()

    scores = {hit["path"]: hit["score"] for hit in agent.data("search_notes", query="zebra quagga")["results"]}
    assert len(scores) == 4 and (scores["a.org"], scores["c.md"]) == (scores["b.org"], scores["d.md"])
    assert [agent.found(query) for query in ("otter", "otte", PADDING, PRESENT)] == [[], [], [], []]
