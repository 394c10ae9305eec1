import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from indexer.embedding import models, probes
from indexer.embedding.base import EmbeddingError, Stopped, UnknownModel
from indexer.embedding.encoder import Encoder
from indexer.embedding.long_texts import windows
from indexer.embedding.native import denormals_flushed
from tests.embedding.conftest import is_cached

pytestmark = pytest.mark.slow

BREAD = "Knead the dough, let it rise overnight and bake the loaf in a hot oven. "
STARS = "The telescope found a distant galaxy with a black hole at its centre. "


def similarity(embedder, a, b):
    return (a @ b - embedder.unrelated) / (1 - embedder.unrelated)


def test_related_text_scores_high_and_unrelated_text_near_zero(local):
    bread, stars = local.embed_passages([BREAD, STARS])
    query = local.embed_query("how to bake bread")

    assert similarity(local, query, bread) > 0.4
    assert abs(similarity(local, query, stars)) < 0.15


def test_any_text_gives_a_unit_vector(local):
    texts = ["", " \n", "\x00", "broken \ud800 pair", "😀", "x" * 20_000, "长" * 600]

    rows = np.vstack([local.embed_passages(texts), local.embed_query("")])

    assert (rows.shape, rows.dtype) == ((len(texts) + 1, local.dimensions), np.float32)
    assert np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-4)
    assert local.embed_passages([]).shape == (0, local.dimensions)


def test_the_end_of_a_long_text_counts(local):
    with_ending, without = local.embed_passages([BREAD * 20 + STARS * 20, BREAD * 40])
    query = local.embed_query("astronomy and galaxies")

    assert query @ with_ending > query @ without + 0.15


@pytest.mark.parametrize("text", ["word " * 5000, "x" * 5000, "长江 " * 900, "short"], ids=range(4))
def test_windows_cover_the_text_and_are_encoded_a_little_at_a_time(text):
    longest = 0

    def encode(part):
        nonlocal longest
        longest = max(longest, len(part))
        return part.encode()

    parts = windows(text, encode, 64)

    assert "".join(part for part, _ in parts) == text
    assert max(len(encoded) for _, encoded in parts) <= 64
    assert longest <= 64 * 32


def test_queries_that_interrupt_bulk_work_change_no_vector(local):
    expected = local.embed_passages(probes.PASSAGES)
    with ThreadPoolExecutor() as pool:
        bulk = pool.submit(local.embed_passages, probes.PASSAGES * 3)
        while not bulk.done():
            local.embed_query("bread")

    assert np.allclose(bulk.result(), np.tile(expected, (3, 1)), atol=1e-6)


def test_a_query_does_not_queue_behind_bulk_work_and_closing_ends_that_work(local, load):
    before = set(threading.enumerate())
    embedder = load()
    with ThreadPoolExecutor() as pool:
        bulk = pool.submit(embedder.embed_passages, [BREAD * 12] * 5000)
        for _ in range(10):
            embedder.embed_query("bread")
        unfinished = not bulk.done()
        embedder.close()

    assert unfinished
    assert isinstance(bulk.exception(), Stopped)
    assert set(threading.enumerate()) <= before
    with pytest.raises(Stopped):
        embedder.embed_query("bread")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads a thread's priority as Linux tells it")
def test_long_work_goes_to_low_priority_until_it_rests(load, monkeypatch):
    monkeypatch.setattr("indexer.embedding.pool.FOREGROUND_SECONDS", 0.0)
    monkeypatch.setattr("indexer.embedding.pool.REST_SECONDS", 1.0)
    embed = Encoder.embed
    priorities = {}

    def noting_priority(encoder, text, *others):
        priorities[text] = os.getpriority(os.PRIO_PROCESS, threading.get_native_id())
        return embed(encoder, text, *others)

    monkeypatch.setattr(Encoder, "embed", noting_priority)
    embedder = load()
    own = os.getpriority(os.PRIO_PROCESS, 0)

    embedder.embed_passages([f"Bread {number}" for number in range(40)])
    embedder.embed_query("a query")
    assert (priorities["a query"], max(priorities.values())) == (own, min(own + 10, 19))

    for thread in threading.enumerate():
        if thread.name.endswith("-low"):
            thread.join()
    embedder.embed_passages(["an edit"])
    assert priorities["an edit"] == own


def test_small_floats_work_as_before_once_a_model_has_run():
    least = sys.float_info.min
    with denormals_flushed():
        pass

    assert least / 4 * 4 == least


def test_a_cached_model_runs_without_torch_or_the_hub(local):
    program = """
import sys, threading
from indexer.embedding.base import ModelSettings
from indexer.embedding.loader import load
embedder = load(ModelSettings("mini"), cancelled=threading.Event(), report=print)
embedder.embed_passages(["bread"])
print(embedder.runtime, {"torch", "transformers", "sentence_transformers", "huggingface_hub"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], capture_output=True)

    assert done.stdout.decode().strip() == f"{local.runtime} set()", done.stderr
    assert is_cached("mini")


def test_an_unusable_device_leaves_the_work_to_the_cpu_and_says_why(local, load):
    embedder = load(device="cuda:99")

    assert "'cuda:99' cannot be used" in embedder.fallback_reason
    assert np.allclose(embedder.embed_passages([BREAD]), local.embed_passages([BREAD]), atol=1e-6)


@pytest.mark.parametrize("name", ["mini", " Mini ", "sentence-transformers/all-minilm-l6-v2"])
def test_a_listed_model_is_pinned_however_it_is_named(name):
    spec = models.named(name)

    assert (spec.name, len(spec.revision)) == ("mini", 40)


@pytest.mark.parametrize("name", ["englsh", "", "no/such/folder", "whisper"])
def test_a_wrong_name_is_answered_with_the_choices(name, load):
    with pytest.raises(UnknownModel, match="english, multilingual, english-large, mini, none"):
        load(name)
    assert not is_cached(name)


def test_a_folder_without_a_model_is_refused(tmp_path, load):
    with pytest.raises(EmbeddingError, match="holds no model"):
        load(str(tmp_path))
