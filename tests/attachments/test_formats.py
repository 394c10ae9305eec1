"""The table of formats is the only place that knows them."""

import zipfile

import pytest

from indexer.formats import table
from indexer.formats.table import Format, format_of
from indexer.notes.names import is_note

READER = """
from PIL import Image

from indexer.formats.opening import Unreadable
from indexer.formats.reading import Text


def read(source):
    written = source.file.read().decode()
    if not written.startswith("SCROLL"):
        raise Unreadable("It is no scroll; copy it out again.")
    return Text([page[::-1] for page in written.split("|")[1:]])


def preview(source, page):
    return Image.new("RGB", (30, 10 * page)), source.file.read().count(b"|")
"""


@pytest.mark.parametrize("isolated", [True, False])
def test_a_new_format_takes_one_reader_and_one_row(box, tmp_path, monkeypatch, isolated):
    (tmp_path / "scroll_reader.py").write_text(READER, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    abilities = {"isolated": isolated, "paged": True, "reflows": True, "has_preview": True}
    monkeypatch.setitem(table.BY_SUFFIX, ".scroll", Format("other", ".scroll", "scroll_reader", "scroll", **abilities))
    box.write({"Old.SCROLL": "SCROLL|egap tsrif|rettO\nrevir", "Torn.scroll": "?", "Index.md": "![[Old.SCROLL]]"})
    agent = box.agent("write")

    assert [(hit["path"], hit["page"]) for hit in agent.data("search_notes", query="otter")["results"]] == [
        ("Old.SCROLL", 2)
    ]
    assert agent.data("search_notes", query="river Otter", mode="exact")["attachments"] == ["Old.SCROLL"]
    assert "Otter" in agent.data("context_for_query", query="otter")["text"]
    listed = agent.data("list_files")["files"][0]
    assert (listed["origin"], listed["has_text"], listed["embedded_in"]) == ("scroll", True, ["Index.md"])
    shown = agent.data("preview_file", path="Old.SCROLL#page=2")
    assert (shown["text"], shown["pages"], shown["image"]) == ("river\nOtter", 2, {"width": 30, "height": 20})
    assert "no scroll" in box.engine().ask("status")["problems"][0]["reason"]
    agent.refused("invalid_request", "append_note", path="Old.SCROLL", content="more")


def test_no_suffix_has_two_rows_and_only_the_rows_of_notes_are_notes():
    assert sum(len(row.suffixes.split()) for row in table.FORMATS) == len(table.BY_SUFFIX)
    for suffix in table.BY_SUFFIX:
        name = f"A{suffix.upper()}"
        assert is_note(name) == (format_of(name).kind == "note")
    assert format_of("pdf") is format_of("a.pdf/b") is table.UNKNOWN


def test_an_export_counts_and_packs_every_kind_of_markdown_as_a_note(box):
    box.write({"A.md": "![[p.png]]", "B.markdown": "b", "C.mdx": "c", "p.png": b"\x89PNG"})
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('unguarded_tools = ["export_notes"]', encoding="utf-8")
    exported = box.agent("write").data("export_notes")
    assert (exported["notes"], exported["attachments"]) == (3, 1)
    with zipfile.ZipFile(exported["file"]) as archive:
        assert archive.getinfo("B.markdown").compress_type == zipfile.ZIP_DEFLATED
