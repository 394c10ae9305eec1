"""The reranker's first use, its fidelity and its failures."""

import socket
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from benchmarks.faults.hub import environment, serving
from brain.base.errors import BrainError
from brain.base.settings import read_settings
from indexer import Index
from indexer.embedding import loader, probes
from indexer.embedding.base import ModelSettings, UnknownModel
from indexer.embedding.cache import MOST_DRIFT, CachedModel
from indexer.embedding.models import named_reranker
from indexer.embedding.reranker import LocalReranker
from indexer.embedding.worker import ChildPairEncoder
from indexer.sync import reranking, vectors

pytestmark = pytest.mark.slow
NOTE = {"Tea.md": "Green tea is best steeped for two minutes."}
QUESTION = "How long should green tea be steeped?"


def load(name="", device="cpu"):
    return closing(loader.load_reranker(named_reranker(name), device, cancelled=threading.Event(), report=print))


@pytest.fixture(scope="module")
def files():
    with load():
        return loader.cached_reranker(named_reranker(""))


@pytest.fixture
def agent(box, files, tmp_path, monkeypatch):
    """An agent whose embedder is loaded, and whose reranker is yet to be downloaded."""
    box.write(NOTE)
    agent = box.agent(model="MINI")
    monkeypatch.setattr(loader, "cache_folder", lambda: tmp_path / "cache")
    return agent


def use_hub(monkeypatch, port):
    for name, value in environment(port).items():
        monkeypatch.setenv(name, value)


def test_the_compiled_reranker_agrees_with_sentence_transformers(files):
    passages = [*probes.PASSAGES[:4], *probes.ODDITIES, "Tea \ud800 " * 2000, NOTE["Tea.md"]]
    in_child = LocalReranker(ChildPairEncoder(files.source, "cpu", threading.Event()), files.read())

    with load() as compiled, closing(in_child):
        found = compiled.relevance(QUESTION, passages)

        assert (compiled.runtime, in_child.runtime) == ("onnx int8", "sentence-transformers")
        assert np.abs(found - in_child.relevance(QUESTION, passages)).max() <= 2 * MOST_DRIFT
        assert found[-1] > 0.9 > 0.1 > found[:4].max()
        assert not compiled.is_multilingual


def test_the_cpu_answers_until_a_device_is_ready_and_after_it_has_failed(files):
    passages = [*probes.PASSAGES[:2], "Tea " * 600, NOTE["Tea.md"]]
    pairs = [(QUESTION, passage) for passage in passages]

    with load(device="cpu:0") as reranker:  # To brain, that is a device like any other.
        model = reranker._model
        at_once = model.logits(pairs)
        model.starting.join()
        on_device = model.worker.logits(pairs)
        assert model.logits(pairs).tolist() == on_device.tolist() != at_once.tolist()
        assert on_device == pytest.approx(at_once, abs=0.5)

        model.worker.close()
        assert (model.logits(pairs).tolist(), model.worker) == (at_once.tolist(), None)


def test_no_call_waits_for_the_download(agent, files, monkeypatch):
    with serving(files) as hub:
        use_hub(monkeypatch, hub.port)
        agent.call("search_notes", query=QUESTION)
        assert not agent.engine.index.reranking.status.activity

        agent.call("context_for_query", query=QUESTION)
        assert hub.faulted.wait(120)
        reply = agent.call("context_for_query", query=QUESTION)

        assert NOTE["Tea.md"] in reply["data"]["text"]
        assert reply["coverage"]["state"] == "partial"
        assert "downloading cross-encoder/" in reply["coverage"]["reason"]


def test_a_first_start_fetches_the_reranker_after_the_words_and_ahead_of_the_vectors(
    box, files, mini_files, tmp_path, monkeypatch
):
    box.write(NOTE)
    missing = CachedModel(files.spec, tmp_path / "cache")
    monkeypatch.setattr(loader, "cached_reranker", lambda _: missing)
    monkeypatch.setattr(vectors, "FEW_NOTES", 0)
    monkeypatch.setattr(reranking, "HEAD_START_SECONDS", 600)
    with serving(files) as hub, Index(box.vault, tmp_path / "index", "mini", resident=True) as index:
        use_hub(monkeypatch, hub.port)
        index.sync()

        assert hub.faulted.wait(120)
        assert [hit.path for hit in index.search("tea", mode="keyword")] == ["Tea.md"]
        assert not index.counts["embedded"]

        monkeypatch.setattr(reranking, "HEAD_START_SECONDS", 0)
        assert index.wait(120)


def test_a_vault_and_a_question_in_another_language_do_not_fetch_the_english_reranker(box, tmp_path, monkeypatch):
    box.write({"Tee.md": "Der grüne Tee ist nach zwei Minuten fertig, und das ist auch die Regel."})
    agent = box.agent(model="MINI")
    needs = []
    monkeypatch.setattr(reranking.Reranking, "_need", lambda _: needs.append("reranker"))
    monkeypatch.setattr(loader, "cached_reranker", lambda spec: CachedModel(spec, tmp_path / "cache"))

    with Index(box.vault, tmp_path / "index", "mini", resident=True) as index:
        index.sync()
        assert index.wait(120)
    reply = agent.call("context_for_query", query="Wann ist der Tee fertig, und wie lange zieht er?")

    assert "zwei Minuten" in reply["data"]["text"] and reply["coverage"]["state"] == "complete"
    assert needs == []


@pytest.mark.parametrize("settings", [ModelSettings("none"), ModelSettings("mini", reranker="none")])
def test_a_reranker_that_is_off_is_not_fetched(settings, empty_cache):
    assert not reranking.Reranking(settings).prepare()


def test_a_reranker_that_cannot_be_had_leaves_contexts_whole_until_it_is_tried_again(agent, files, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_hub(monkeypatch, deaf.getsockname()[1])
        assert not agent.engine.index.reranking.wait(120)

    reply = agent.call("context_for_query", query=QUESTION)

    assert NOTE["Tea.md"] in reply["data"]["text"]
    assert reply["coverage"] == {"state": "complete"}
    assert "Could not download cross-encoder/" in agent.engine.index.reranking.status.in_words

    monkeypatch.setattr(reranking, "RETRY_SECONDS", 0)
    with serving(files) as hub:
        use_hub(monkeypatch, hub.port)
        assert agent.call("context_for_query", query=QUESTION)["coverage"]["state"] == "partial"


def test_an_idle_reranker_leaves_memory_and_comes_back(files, monkeypatch):
    monkeypatch.setattr(reranking, "IDLE_SECONDS", 0.2)
    held = reranking.Reranking(ModelSettings("mini"))
    try:
        assert held.wait(120)
        while held.status.runtime:
            time.sleep(0.02)
        monkeypatch.setattr(reranking, "IDLE_SECONDS", 600)
        assert held.wait(120)
    finally:
        held.stop()
        held.join()


def test_an_embedding_model_is_refused_as_a_reranker(mini_files, empty_cache):
    with pytest.raises(UnknownModel, match="cross-encoder"):
        load(str(mini_files.source))


@pytest.mark.parametrize(("typed", "told"), [("marco", "Unknown reranker 'marco'"), ("mini", "is no reranker")])
def test_a_wrong_name_in_the_settings_is_refused_with_the_choices(box, typed, told):
    box.places.config.mkdir(parents=True)
    box.places.settings_file.write_text(f'reranker = "{typed}"', encoding="utf-8")

    with pytest.raises(BrainError, match=f"{told}.*Choose ms-marco, none"):
        read_settings(box.places)
