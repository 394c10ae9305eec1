"""First use of a model, against a hub on loopback that serves the files of `mini`."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.faults.hub import environment, serving
from indexer.embedding.base import EmbeddingError, Stopped, UnknownModel
from indexer.embedding.cache import CachedModel
from tests.embedding.conftest import is_cached

pytestmark = pytest.mark.slow


def use_hub(monkeypatch, port):
    for name, value in environment(port).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def hub(mini_files, empty_cache, monkeypatch):
    """Sends half of the weights, sets `faulted` and stalls, the first time that they are asked for."""
    with serving(mini_files) as hub:
        use_hub(monkeypatch, hub.port)
        yield hub


def test_an_interrupted_download_is_finished_once_by_the_next_loads(hub, empty_cache, local, load):
    with pytest.raises(Stopped):
        load(cancelled=hub.faulted)
    assert not is_cached("mini")

    lines = []
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: load(report=lambda activity: lines.append(activity.text)), range(2))

    assert first.identity == second.identity == local.identity
    assert np.allclose(first.embed_query("bread"), local.embed_query("bread"), atol=0.02)
    assert sorted(line.split()[0] for line in lines) == ["compiling", "downloading", "waiting"]
    assert (hub.fetched.count("config.json"), hub.fetched.count("model.safetensors")) == (1, 2)
    assert not [*empty_cache.rglob("*.incomplete"), *empty_cache.rglob("draft-*")]


def test_a_model_that_the_hub_lacks_is_unknown(hub, load):
    with pytest.raises(UnknownModel, match="no model 'nobody/nothing'"):
        load("nobody/nothing")


def test_without_a_network_the_error_names_the_model_and_the_fix(empty_cache, monkeypatch, load):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_hub(monkeypatch, deaf.getsockname()[1])
        with pytest.raises(EmbeddingError, match=r"Could not download .*MiniLM.*Connect to the network") as caught:
            load()

    assert not isinstance(caught.value, UnknownModel)


@pytest.mark.parametrize("name", ["graph.onnx", "tokens.float16", "tokenizer.json", "manifest.json"])
def test_a_compiled_model_with_a_file_cut_short_is_not_used(name, mini_files, empty_cache):
    copy = CachedModel(mini_files.spec, empty_cache)
    shutil.copytree(mini_files.folder, copy.folder)
    assert is_cached("mini")

    with (copy.folder / name).open("r+b") as file:
        file.truncate(1000)

    assert not is_cached("mini")


def test_a_cache_that_cannot_be_written_is_named(empty_cache, load):
    empty_cache.write_text("a file in the way")

    with pytest.raises(EmbeddingError, match="Could not write the model cache"):
        load()
