"""Compiled forms against sentence-transformers. Small random models stand in for the other architectures."""

import itertools
import shutil
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from indexer.embedding import compiler
from indexer.embedding.cache import FIDELITY, CachedModel
from indexer.embedding.encoder import GRAPH, TABLE, TOKENIZER, Encoder
from indexer.embedding.graph import write_graph
from indexer.embedding.models import named
from tests.embedding.conftest import is_cached

pytestmark = pytest.mark.slow

TEXTS = [
    "Renew the passport before the end of June, and ask the consulate about a visa.",
    "def area(radius):\n    return math.pi * radius**2",
    "La reunión se aplaza hasta el jueves.",
    "Bees dance to tell the hive where the flowers are, and how far away. " * 12,
]


@pytest.fixture
def small_model(mini_files, tmp_path):
    """Saves a ModernBERT, the architecture of `english` and `multilingual`, and returns its folder."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import AutoTokenizer, ModernBertConfig, ModernBertModel

    def save(pooling):
        torch.manual_seed(0)
        tokenizer = AutoTokenizer.from_pretrained(mini_files.source, model_input_names=["input_ids", "attention_mask"])
        special = {f"{kind}_token_id": 0 for kind in ("pad", "bos", "eos", "cls", "sep")}
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2}
        encoder = ModernBertModel(ModernBertConfig(vocab_size=len(tokenizer), local_attention=16, **sizes, **special))
        for weight in encoder.layers.parameters():  # Large enough for every layer to matter.
            torch.nn.init.normal_(weight, *((0, 0.2) if weight.ndim == 2 else (1, 0.1)))
        for part in (encoder, tokenizer):
            part.save_pretrained(tmp_path / "encoder")
        model = SentenceTransformer(str(tmp_path / "encoder"), device="cpu")
        model[1] = type(model[1])(32, pooling_mode=pooling)
        model.save(str(tmp_path / "model"), create_model_card=False)
        return tmp_path / "model"

    return save


def compile_in(folder, source):
    """The runtime and its reason, and the worst cosine to the reference on texts that compiling never saw."""
    from indexer.embedding.reference import Reference

    folder.mkdir()
    reference = Reference(source)
    runtime, reason = compiler.compile_model(reference, folder, reference.embed(compiler.CHECKS, "", batch_size=1))
    encoder = Encoder(folder, 32, reference.limit)
    return (
        runtime,
        reason,
        min(encoder.embed(text) @ reference.model.encode(text, normalize_embeddings=True) for text in TEXTS),
    )


def test_the_compiled_model_agrees_with_sentence_transformers(local, mini_files):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(str(mini_files.source), device="cpu").encode(TEXTS, normalize_embeddings=True)

    assert (local.embed_passages(TEXTS) * expected).sum(axis=1).min() >= FIDELITY


def test_the_fastest_form_that_is_faithful_on_this_cpu_is_chosen(local, mini_files, tmp_path):
    from indexer.embedding.reference import Reference

    reference = Reference(mini_files.source)
    expected, peaks = reference.embed(compiler.CHECKS, "", batch_size=1), reference.peaks(compiler.CHECKS[::2])
    for name in (TOKENIZER, TABLE):
        shutil.copy(mini_files.folder / name, tmp_path)
    for form in compiler.FORMS:
        graph = write_graph(reference.model[0].auto_model, "mean", form, peaks)
        (tmp_path / GRAPH).write_bytes(graph)
        encoder = Encoder(tmp_path, local.dimensions, reference.limit)
        worst = min(encoder.embed(text) @ row for text, row in zip(compiler.CHECKS, expected, strict=True))
        if form.bits == 7:  # No CPU overflows on seven bits, so int8 itself must work on any.
            assert worst >= 0.98
        if worst >= compiler.LEAST_COSINE:
            break

    assert (mini_files.folder / GRAPH).stat().st_size == len(graph)
    assert local.runtime == ("onnx float32" if form.bits == 32 else "onnx int8")
    assert ("int8 strays" in local.fallback_reason) == (form.bits == 32)


def test_modernbert_compiles_to_int8(small_model, tmp_path, monkeypatch):
    # Random weights round worse than trained ones, by an amount that depends on the CPU.
    monkeypatch.setattr(compiler, "LEAST_COSINE", 0.99)

    runtime, reason, worst = compile_in(tmp_path / "draft", small_model("mean"))

    assert (runtime, reason) == ("onnx int8", "")
    assert worst >= 0.99


def test_a_model_that_strays_in_int8_runs_in_float32_and_says_why(small_model, tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "LEAST_COSINE", 0.99999)

    runtime, reason, worst = compile_in(tmp_path / "draft", small_model("cls"))

    assert runtime == "onnx float32"
    assert "int8 strays" in reason
    assert worst >= 0.9999


def test_a_model_that_cannot_be_compiled_runs_in_a_worker_that_ends_with_it(small_model, empty_cache, load):
    from sentence_transformers import SentenceTransformer

    folder = small_model("max")
    cached = CachedModel(named(str(folder)), empty_cache)
    cached.folder.mkdir(parents=True)
    # In this process, which has paid for importing torch already.
    compiler.prepare({"spec": vars(cached.spec), "source": folder, "draft": cached.folder}, print)
    others = set(psutil.Process().children())

    embedder = load(str(folder))
    texts = list(itertools.islice(itertools.cycle(TEXTS), 9))
    rows = np.vstack([embedder.embed_passages(texts), embedder.embed_query(TEXTS[0])])
    workers = set(psutil.Process().children()) - others
    embedder.close()

    expected = SentenceTransformer(str(folder), device="cpu").encode([*texts, TEXTS[0]], normalize_embeddings=True)
    assert embedder.runtime == "sentence-transformers"
    assert "its pooling is max" in embedder.fallback_reason
    assert np.allclose(rows, expected, atol=1e-4)
    assert workers
    assert not any(worker.is_running() for worker in workers)

    (folder / "config.json").write_text((folder / "config.json").read_text() + "\n")
    assert not is_cached(str(folder))


def test_an_upgrade_ends_a_slow_fallback_and_keeps_a_compiled_model(small_model, mini_files, empty_cache, monkeypatch):
    folder = small_model("max")
    cached = CachedModel(named(str(folder)), empty_cache)
    cached.folder.mkdir(parents=True)
    job = {"spec": vars(cached.spec), "source": folder, "draft": cached.folder}
    compiler.prepare(job, print)
    before = cached.read()

    monkeypatch.setattr(metadata, "distributions", lambda name: [SimpleNamespace(version="99.0")])

    assert cached.read() is None
    assert mini_files.read() is not None
    compiler.prepare(job, print)
    assert cached.read().identity == before.identity
