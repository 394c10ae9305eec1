"""Every call on the recipes page, on the example vault."""

import json
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
READS, CHANGES = (re.findall(r"(?m)^\|.* \| `(\w+)` \| `(.*)` \|$", part) for part in PAGE.split("## Change", 1))
ANSWERS = ("text", "results", "mentions", "notes", "content", "headings", "counts", "tasks", "backlinks")


@pytest.fixture
def example(box):
    shutil.copytree(ROOT / "examples" / "vault", box.vault, dirs_exist_ok=True)
    return box


def test_each_read_has_an_answer(example):
    agent = example.agent(model="mini")
    assert len(READS) + len(CHANGES) == PAGE.count("}` |")
    for tool, arguments in READS:
        envelope = agent.call(tool, **json.loads(arguments))
        assert envelope["ok"] and "warnings" not in envelope, envelope
        assert envelope["coverage"] == {"state": "complete"}, envelope
        assert any(envelope["data"].get(key) for key in ANSWERS), envelope


def test_each_change_is_one_call_and_one_undo_and_breaks_no_link(example):
    def files():
        return {path: path.read_bytes() for path in example.vault.rglob("*") if path.is_file()}

    example.places.config.mkdir(parents=True)
    example.places.settings_file.write_text('unguarded_tools = ["delete_note"]', encoding="utf-8")
    agent, before = example.agent("write"), files()
    for tool, arguments in CHANGES:
        change = agent.data(tool, **json.loads(arguments))["change_id"]
        assert files() != before, arguments
        assert agent.data("find_broken_links")["links"] == [], arguments
        agent.data("undo_change", change_id=change)
        assert files() == before, arguments
