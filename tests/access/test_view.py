"""The view is the only door, and it masks inside."""

import ast
import inspect

import pytest

from brain import Engine
from brain.features import all_tools
from brain.framework import gate
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tracker import Tracker
from indexer.sync.notes import NoteSync
from tests.conftest import Agent


def test_no_operation_of_a_view_reaches_a_file_outside_it(box):
    box.write({"Open/Book.md": "A divorce.", "Private/Diary.md": "- [ ] The zebra is divorcing. [[Book]]"})
    index = box.engine("mini").index
    with index.view() as whole:
        secret = whole.get("Private/Diary.md")
        vector = whole.vectors.mean(secret)

    with index.view(lambda path: path.startswith("Open/")) as view:
        words, vectors = view.words, view.vectors
        assert (words.containing(["zebra"]), words.holds("zebra"), words.frequency("zebra")) == ([], False, 0)
        assert (words.starting("div"), words.spelled(["divorcing"]), words.has_near("zebre")) == (
            ["divorce"],
            [],
            False,
        )
        assert vectors.closeness(vector, [secret.id]).ids.tolist() == [view.get("Open/Book.md").id]
        assert view.only([secret.id]).entries == view.graph.links_named(["Book"]) == view.tasks.in_order == []
        for reach in (view.document, view.vocabulary, view.graph.outgoing, vectors.chunks, vectors.mean):
            with pytest.raises(KeyError):
                reach(secret)
        assert vectors.task_cosines(vector) == {}
        with pytest.raises(RuntimeError, match="release the view"):
            view.model.embed_query("anything")
    with pytest.raises(RuntimeError, match="closed"):
        view.get("Open/Book.md")


def test_no_agents_tool_touches_the_engines_parts():
    for tool in all_tools().values():
        assert tool.receiver in (Reader, Editor, Tracker), tool.name
        assert tool.handler.__module__.endswith(".tools"), tool.name
    for module in {inspect.getmodule(tool.handler) for tool in all_tools().values()}:
        nodes = ast.walk(ast.parse(inspect.getsource(module)))
        assert not any(isinstance(node, ast.Attribute) and node.attr == "services" for node in nodes), module.__name__


def test_a_correction_never_shows_a_word_that_only_a_denied_note_holds(box):
    box.write({"Open/Book.md": "A novel about a divorce.", "Private/Diary.md": "We are divorcing."})
    agent = box.agent()
    assert agent.data("search_notes", query="divorcng")["corrected"] == {"divorcng": "divorcing"}

    box.rules({"Private": {"read": False}})

    assert agent.data("search_notes", query="divorcng")["results"] == []


def test_denied_words_crowd_no_readable_one_out_of_the_corrections(box):
    crowd = " ".join(f"{letter}lint" for letter in "bcdhjkmnpqr")
    box.write({"Open/a.md": "flint", "Private/a.md": crowd, "Private/b.md": crowd})
    box.rules({"Private": {"read": False}})

    assert box.agent().found("xlint") == ["Open/a.md"]


def test_what_was_ignored_while_the_engine_was_down_is_hidden_before_the_first_sync(box, monkeypatch):
    box.write({"Diary/a.md": "quince", "b.md": "quince"})
    box.engine()
    box.close()
    box.write({".brainignore": "Diary/"})
    monkeypatch.setattr(gate, "FIRST_SYNC_SECONDS", 0)
    monkeypatch.setattr(NoteSync, "run", lambda self, *_, **__: self._stopping.wait())

    with Engine(box.vault, places=box.places, model="none") as engine:
        agent = Agent(engine, box.grant())
        assert agent.found("quince") == ["b.md"]
        assert agent.data("list_notes")["folders"] == []


def test_a_guarded_tool_is_not_open_as_a_resource(box):
    box.write({"a.md": "quince"})
    services = box.engine().services
    assert gate.read_resource(services, box.grant(), "test", "vault://note", {"path": "a.md"})["ok"]
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('guarded_tools = ["read_note"]')

    refused = gate.read_resource(services, box.grant(), "test", "vault://note", {"path": "a.md"})

    assert refused["error"]["code"] == "permission_denied" and "read_note" in refused["error"]["message"]


@pytest.mark.parametrize("has_rules", [False, True])
def test_a_note_that_is_read_during_the_first_sync_waits_for_the_others_only_under_rules(box, monkeypatch, has_rules):
    monkeypatch.setattr(gate, "FIRST_SYNC_SECONDS", 0)
    box.write({"Secret/plan.md": "The plan."})
    if has_rules:
        box.rules({"Secret": {"read": False}})
    agent = box.agent()
    index = agent.engine.index
    index.synced.clear()
    for name in ("asked.md", "other.md"):
        (box.vault / name).write_text("Not indexed yet.", encoding="utf-8")

    assert agent.call("read_note", path="asked.md")["ok"]

    with index.view() as view:
        assert (view.get("other.md") is not None) == has_rules


def test_a_write_finds_a_template_that_the_first_sync_has_not_reached(box, monkeypatch):
    monkeypatch.setattr(gate, "FIRST_SYNC_SECONDS", 0)
    box.write({"old.md": "Indexed already."})
    agent = box.agent(mode="write")
    agent.engine.index.synced.clear()
    (box.vault / "Templates").mkdir()
    (box.vault / "Templates/Meeting.md").write_text("## Decisions\n", encoding="utf-8")

    agent.data("write_note", path="Monday.md", template="Meeting")

    assert (box.vault / "Monday.md").read_text(encoding="utf-8") == "## Decisions\n"
