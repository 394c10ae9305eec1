"""Documents as an agent and the owner meet them."""

import json
import shutil

import pytest

from benchmarks import office_files
from brain.base.errors import BrainError
from brain.base.settings import read_settings
from indexer.attachments.extractor import Extractor
from indexer.stores.stores import Stores
from indexer.stores.word_shard import Shard

ROWS = [["item", "cost"], *([f"Seed tray {n}", str(n)] for n in range(200)), ["Walrus feed", "7"]]
CELLS = [{"cell_type": "markdown", "source": "# Yield"}, {"cell_type": "code", "source": "print('walrus feed')"}]
EVERY_FORMAT = {
    "a.docx": office_files.docx("! Farm", "walrus feed"),
    "a.odt": office_files.odt("Farm", "walrus feed"),
    "a.rtf": r"{\rtf1 walrus feed\par}",
    "a.epub": office_files.epub("Farm", "walrus feed"),
    "a.pptx": office_files.pptx(("Aims", "Grow"), ("Farm", "walrus feed")),
    "a.odp": office_files.odp("Grow", "walrus feed"),
    "a.xlsx": office_files.xlsx({"Farm": ROWS}),
    "a.ods": office_files.ods("Farm", ROWS),
    "a.html": "<h1>Farm</h1><p>walrus <b>feed</b>",
    "a.eml": "Subject: Farm\nDate: Mon, 2 Mar 2026 09:30:00 +0100\n\nwalrus\nfeed",
    "a.ipynb": json.dumps({"cells": CELLS}),
    "a.csv": "".join(f"{item};{cost}\n" for item, cost in ROWS),
    "a.tsv": "item\tcost\nwalrus feed\t7\n",
    "a.org": "* Farm\nwalrus feed #tag [[Gone]]\n- [ ] task\n* Other\n",
    "a.rst": "Farm\n====\n\nwalrus feed\n",
    "a.qmd": "# Farm\n\nwalrus feed #tag [[Gone]]\n\n- [ ] task\n",
    "a.tex": "\\section{Farm}\nwalrus feed\n",
    "a.vtt": "WEBVTT\n\n01:05.000 --> 01:06.000\nwalrus\n\n01:06.000 --> 01:07.000\nfeed\n",
    "a.srt": "1\n00:01:05,000 --> 00:01:06,000\nwalrus feed\n",
}


@pytest.fixture
def agent(box):
    box.access(mode="write", documents=True)
    return box.agent()


def by_path(rows):
    return {row["path"]: row for row in rows}


def set_suffixes(box, value):
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text(f"text_suffixes = {value}\n", encoding="utf-8")


def test_every_format_is_found_quoted_with_its_place_and_read(box, agent):
    box.write(EVERY_FORMAT)
    for asked in ({"query": '"walrus feed"'}, {"query": "walrus feed", "mode": "exact"}):
        reply = agent.data("search_notes", **asked, limit=50)
        hits = by_path(reply["results"])
        assert hits.keys() == EVERY_FORMAT.keys() and "unread" not in reply
        for path, hit in hits.items():
            lines = agent.data("read_note", path=path, line_start=hit["line_start"], line_end=hit["line_end"])
            assert "walrus" in lines["content"].lower() and "revision" not in lines
            assert hit["format"] == lines["format"] == path.removeprefix("a.")
        as_they_stand = {path for path, hit in hits.items() if hit["origin"] != "document"}
        assert as_they_stand == {"a.org", "a.rst", "a.qmd", "a.tex"}
        places = [hits[path]["place"] for path in ("a.pptx", "a.odp", "a.ipynb", "a.vtt", "a.srt")]
        assert places == ["slide 2", "slide 2", "cell 2", "00:01:05", "00:01:05"]
        assert {hits[f"a.{each}"]["heading"] for each in ("docx", "xlsx", "ods", "html", "org", "tex")} == {"Farm"}
        assert hits["a.csv"]["header"] == hits["a.xlsx"]["header"] == "| item | cost |"
        assert hits["a.eml"]["date"] == "2026-03-02"

    assert {(row["kind"], row["has_text"]) for row in agent.data("list_files")["files"]} == {("other", True)}
    assert agent.data("read_note", path="a.pptx", heading="Slide 1")["content"] == "## Slide 1\n\n### Aims\n\nGrow\n\n"
    assert agent.data("read_note", path="a.org", heading="Other")["content"] == "* Other\n"
    assert agent.data("read_note", path="a.csv", line_start=100, line_end=100)["header"] == "| item | cost |"
    assert [row["text"] for row in agent.data("read_note", path="a.ipynb", outline=True)["headings"]] == ["Yield"]
    for tool, key in {"list_tags": "tags", "get_tasks": "tasks", "find_broken_links": "links"}.items():
        assert not agent.data(tool)[key]

    table_row = agent.data("context_for_query", query="walrus feed", scope=["a.csv"])["text"]
    assert "| item | cost |\n" in table_row and "| Walrus feed | 7 |" in table_row and "Seed tray 5 " not in table_row
    slide = agent.data("context_for_query", query="walrus feed", scope=["a.pptx"])
    assert slide["text"].startswith("[1] a.pptx, lines 9-11, slide 2\n")
    assert (slide["sources"][0]["format"], slide["sources"][0]["place"]) == ("pptx", "slide 2")
    cues = agent.data("context_for_query", query="walrus feed", scope=["a.vtt"])["text"]
    assert cues.startswith("[1] a.vtt, lines 1-2, 00:01:05-00:01:06\n")


def test_no_tool_writes_a_document(box, agent, contents):
    box.write({"Plan.org": "* Farm\n", "Costs.csv": "a,b\n"})
    before = contents(box.vault)
    for path in ("Plan.org", "Costs.csv"):
        agent.refused("invalid_request", "write_note", path=path, content="x")
        agent.refused("invalid_request", "append_note", path=path, content="x")
        agent.refused("invalid_request", "edit_note", path=path, old_text="a", new_text="x")
    assert contents(box.vault) == before


def test_a_bad_document_is_a_problem_and_stops_no_other(box, agent):
    box.write(
        {"Bad.docx": b"PK torn", "Good.docx": office_files.docx("walrus"), "~$Good.docx": b"\x03ann", "New.xlsx": b""}
    )
    reply = agent.call("search_notes", query="walrus", mode="exact")
    assert (reply["data"]["attachments"], reply["coverage"]["state"]) == (["Good.docx"], "partial")
    [problem] = box.engine().ask("status")["problems"]
    assert problem["path"] == "Bad.docx" and "damaged" in problem["reason"]
    assert "damaged" in agent.refused("io_error", "read_note", path="Bad.docx")["message"]


def test_a_file_whose_text_is_not_read_says_so_and_is_counted(box, agent):
    logins = "name,username,password\nBank,ann,hunter2\n"
    box.write({"Logins.csv": logins, "Models/x.blend": "BLENDER", "Empty.blend": "", "A.md": "hunter"})
    reply = agent.call("search_notes", query="hunter2", mode="exact")
    assert (reply["data"]["total"], reply["data"]["unread"], reply["coverage"]["state"]) == (0, 2, "no_results")
    assert agent.data("search_notes", query="x", mode="regex", scope=["Models"])["unread"] == 1
    assert "text_suffixes" in agent.call("preview_file", path="x.blend")["warnings"][0]
    assert "text_suffixes" in box.agent(tools="research").call("fetch", id="x.blend")["warnings"][0]
    assert "warnings" not in agent.call("preview_file", path="Empty.blend")
    for tool in ("read_note", "preview_file"):
        shown = agent.call(tool, path="Logins.csv")
        assert "column for passwords" in shown["warnings"][0] and "hunter2" not in json.dumps(shown)


def test_a_restart_converts_nothing_and_many_documents_share_a_commit(box, monkeypatch):
    converted = []
    commits = []
    ask = Extractor.ask
    commit = Stores.commit
    monkeypatch.setattr(Extractor, "ask", lambda *given: converted.append(given[2].name) or ask(*given))
    monkeypatch.setattr(Stores, "commit", lambda *given: commits.append(1) or commit(*given))
    box.access(documents=True)
    box.write({f"{n}.csv": f"item\nwalrus{n}\n" for n in range(100)})
    box.engine()
    assert len(converted) == 100 and len(commits) < 50
    box.close()
    box.write({"7.csv": "item\nnarwhal, changed\n"})
    assert box.agent().found("narwhal") == ["7.csv"] and box.agent().found("walrus8", mode="exact")
    assert converted[100:] == ["7.csv"]


def test_a_document_that_awaits_its_turn_is_read_when_it_is_asked_for(box, agent):
    worker = box.engine().index._attachments.worker
    worker.stop()
    worker.join()
    (box.vault / "Lease.docx").write_bytes(office_files.docx("! Rent", "Due monthly", "! Pets", "None"))
    assert agent.data("read_note", path="Lease.docx", heading="Pets")["content"] == "# Pets\n\nNone\n"
    assert agent.call("search_notes", query="monthly")["coverage"]["state"] == "partial"


def test_the_owner_lists_further_suffixes_and_takes_them_back(box, agent):
    box.write({"feed.PY": "walrus = 1\n", "keys.json": '{"walrus": 2}', "Page.html": "<p>otter<script>walrus</script>"})
    assert agent.found("walrus") == []
    set_suffixes(box, '["py", "html"]')
    assert agent.data("read_note", path="feed.PY")["content"] == "walrus = 1\n"
    box.sync()
    [hit] = agent.data("search_notes", query="walrus")["results"]
    assert (hit["path"], hit["format"], hit["origin"]) == ("feed.PY", "py", "text")

    box.access(documents=False)
    assert agent.found("walrus") == []
    box.access(documents=True)
    set_suffixes(box, "[]")
    assert agent.found("walrus") == []

    box.close()
    set_suffixes(box, '"json"')
    assert box.agent().found("walrus") == ["keys.json"]


@pytest.mark.parametrize("value", ['["py", "json"]', '[".PY", " *.json", "py"]', '"py, json"', '["py json", ""]'])
def test_suffixes_may_be_typed_in_any_usual_way(box, value):
    set_suffixes(box, value)
    assert read_settings(box.places).text_suffixes == ("py", "json")


@pytest.mark.parametrize("value", ['["*"]', '["tar.gz"]', '["src/a"]', "3"])
def test_what_is_no_suffix_is_refused_by_name(box, value):
    set_suffixes(box, value)
    with pytest.raises(BrainError, match="text_suffixes"):
        read_settings(box.places)


def test_a_large_table_costs_few_vectors_and_its_last_row_is_found(box, agent):
    box.write({"Big.csv": "item,cost\n" + "".join(f"Seed tray {n},{n}\n" for n in range(20_000)) + "Walrus,7\n"})
    assert box.engine().ask("status")["chunks"] < 150
    [hit] = agent.data("search_notes", query="walrus")["results"]
    assert hit["snippet"].endswith("| Walrus | 7 |") and hit["line_end"] == 20_003


def test_a_large_table_neither_reorders_the_notes_nor_outranks_them(box, agent):
    filler = " ".join(f"word{n}" for n in range(300))
    box.write({"Short.md": "Walrus feed.", "Long.md": f"Walrus feed. {filler} Walrus feed.", "Other.md": "Oats."})
    assert agent.found("walrus feed") == ["Short.md", "Long.md"]
    rows = (f"{'Walrus feed' if n % 2000 == 0 else 'Seed tray'},{n}\n" for n in range(20_000))
    box.write({"Big.csv": f"item,cost\n{''.join(rows)}"})
    assert agent.found("walrus feed") == ["Short.md", "Long.md", "Big.csv"]


def test_a_word_of_a_document_alone_is_respelled_and_goes_with_its_file(box, agent):
    box.write({"Feed.csv": "item\nnarwhal\n", "A.md": "Oats."})
    assert agent.found("narhwal") == agent.found("narwh") == ["Feed.csv"]
    box.write({"Feed.csv": None})
    box.write({"B.md": "Rye."})
    assert agent.found("narwhal") == []


def test_the_words_of_documents_come_back_after_a_failed_commit_or_a_lost_folder(box, agent, monkeypatch):
    box.write({"Feed.csv": "item\nnarwhal\n", "Old.csv": "item\nwalrus\n"})
    index = box.engine().index
    commit = Shard.commit

    def failing(shard):
        if shard is index._stores.words._documents:
            raise OSError("The disk is full.")
        commit(shard)

    (box.vault / "Old.csv").unlink()
    with monkeypatch.context() as patched, pytest.raises(OSError, match="full"):
        patched.setattr(Shard, "commit", failing)
        index.sync()
    box.close()
    assert (box.agent().found("narwhal"), box.agent().found("walrus")) == (["Feed.csv"], [])
    assert box.engine().index._stores.rebuilds == 0
    box.close()
    shutil.rmtree(index.folder / "document-words")
    assert box.agent().found("narwhal") == ["Feed.csv"]
