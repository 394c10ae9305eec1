"""The child process that downloads a model and compiles it to the fastest form that is faithful on this CPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from indexer.base.child import Message, serve, summary
from indexer.embedding import probes
from indexer.embedding.base import EmbeddingError, UnknownModel, Vectors, hashed_name
from indexer.embedding.cache import (
    FIDELITY,
    FORMAT,
    MOST_DRIFT,
    REFERENCE_RUNTIME,
    Manifest,
    checksums,
    model_files,
    write_manifest,
)
from indexer.embedding.download import download, downloaded_revision
from indexer.embedding.encoder import GRAPH, TABLE, TOKENIZER, Encoder, PairEncoder
from indexer.embedding.graph import Precision, Unsupported, array, write_graph, write_pair_graph
from indexer.embedding.models import RERANKER, ModelSpec

if TYPE_CHECKING:
    from indexer.embedding.reference import PairReference, Reference

# Seven bits, because x86 CPUs without VNNI overflow when they multiply eight.
FORMS = (Precision(8, 8), Precision(7, 7), Precision(8, 32), Precision(7, 32), Precision(32, 32))
# The worst text of a whole vault strays about twice as far as the worst of these few.
LEAST_COSINE = 1 - (1 - FIDELITY) / 2
# onnxruntime and torch report a lack of memory only in words.
_OUT_OF_MEMORY = ("bad_alloc", "bad allocation", "allocate memory", "not enough memory")
CHECKS = (*probes.PASSAGES, *probes.ODDITIES, "\n\n".join(probes.PASSAGES[:6]), "\n".join(probes.ODDITIES))


def _pooling(model: Any) -> str:
    """Return the model's pooling mode. Raises `Unsupported` unless the model is a transformer and a pooling step."""
    parts = [type(module).__name__ for module in model]
    if parts not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise Unsupported(f"its modules are {', '.join(parts)}")
    return str(model[1].pooling_mode)


def _write_tokens(model: Any, table: Vectors, draft: Path) -> None:
    """Write the tokenizer and the table of token embeddings."""
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    # Its own `save` does not raise OSError, so a full disk would pass for a fault of the model.
    (draft / TOKENIZER).write_bytes(tokenizer.to_str().encode())
    table.astype(np.float16).tofile(draft / TABLE)


def _embedder_forms(reference: Reference, draft: Path, expected: Vectors) -> Iterator[tuple[Precision, str]]:
    """Write each form in turn, and yield it with how it strays from the reference, or "" if it is faithful."""
    pooling = _pooling(reference.model)
    model = reference.model[0].auto_model
    peaks = reference.peaks(CHECKS[::2])  # Half are held out, so that the check is a fair one.
    for precision in FORMS:
        (draft / GRAPH).write_bytes(write_graph(model, pooling, precision, peaks))
        if not (draft / TABLE).exists():
            _write_tokens(reference.model, array(model.get_input_embeddings().weight), draft)
        encoder = Encoder(draft, expected.shape[1], reference.limit)
        rows = np.stack([encoder.embed(text, reference.passage_prefix) for text in CHECKS])
        worst = float((rows * expected).sum(axis=1).min())
        yield precision, "" if worst >= LEAST_COSINE else f"cosine {worst:.4f}, below {LEAST_COSINE:.4f}"


def _reranker_forms(reference: PairReference, draft: Path, expected: Vectors) -> Iterator[tuple[Precision, str]]:
    """Do as `_embedder_forms` does, for a cross-encoder."""
    classifier = reference.model[0].auto_model
    peaks = reference.peaks(probes.PAIRS[::2])
    scale = probes.scale_of(expected.tolist())
    for precision in FORMS:
        (draft / GRAPH).write_bytes(write_pair_graph(classifier, precision, peaks))
        if not (draft / TABLE).exists():
            first_text, second_text = array(classifier.bert.embeddings.token_type_embeddings.weight)
            table = np.vstack([array(classifier.get_input_embeddings().weight), second_text - first_text])
            _write_tokens(reference.model, table, draft)
        encoder = PairEncoder(draft, classifier.config.hidden_size, reference.limit)
        logits = np.array([encoder.logit(*pair) for pair in probes.PAIRS], dtype=np.float32)
        worst = float(np.abs(scale.relevance(logits) - scale.relevance(expected)).max())
        yield precision, "" if worst <= MOST_DRIFT else f"a relevance is off by {worst:.3f}, above {MOST_DRIFT}"


def _keep_first_faithful(forms: Iterator[tuple[Precision, str]], draft: Path) -> tuple[str, str]:
    """Leave the fastest faithful form in `draft`. Returns its runtime, and why no faster one would do."""
    reason = ""
    try:
        for precision, straying in forms:
            is_float = precision.bits == 32
            runtime = "onnx float32" if is_float else "onnx int8"
            if not straying:
                fallback_reason = reason if is_float else ""
                return runtime, fallback_reason
            reason = f"{runtime} strays from the reference on this CPU ({straying})"
    except (OSError, MemoryError):
        raise  # A full disk or memory must not be remembered as a fault of the model.
    except Exception as error:  # Whatever stops the fast path, the reference still works.
        if any(words in str(error) for words in _OUT_OF_MEMORY):
            raise MemoryError(summary(error)) from error
        reason = f"the model cannot be compiled: {summary(error)}"
    for file in draft.iterdir():
        file.unlink()
    return REFERENCE_RUNTIME, reason


def compile_model(reference: Reference, draft: Path, expected: Vectors) -> tuple[str, str]:
    """Compile an embedding model into `draft`. Returns its runtime, and why no faster one would do."""
    return _keep_first_faithful(_embedder_forms(reference, draft, expected), draft)


def _compile_embedder(source: Path, draft: Path, identity: Callable[[int], str]) -> Manifest:
    from indexer.embedding.reference import Reference

    reference = Reference(source)
    expected = reference.embed(CHECKS, reference.passage_prefix, batch_size=1)
    runtime, reason = compile_model(reference, draft, expected)
    return Manifest(
        version=FORMAT,
        identity=identity(expected.shape[1]),
        dimensions=expected.shape[1],
        limit=reference.limit,
        query_prefix=reference.query_prefix,
        passage_prefix=reference.passage_prefix,
        unrelated=probes.unrelated_cosine(expected[: len(probes.PASSAGES)]),
        runtime=runtime,
        fallback_reason=reason,
        reference=expected[0].tolist(),
        checksums={},
    )


def _compile_reranker(source: Path, draft: Path, identity: Callable[[int], str]) -> Manifest:
    from indexer.embedding.reference import PairReference

    reference = PairReference(source)
    expected = reference.logits(probes.PAIRS, batch_size=1)
    # sentence-transformers gives any encoder a head of random weights, which would shuffle the passages.
    if not probes.tells_answers(expected):
        raise UnknownModel(
            "That model cannot tell a passage that answers from one that does not. Set `reranker` to a cross-encoder."
        )
    runtime, reason = _keep_first_faithful(_reranker_forms(reference, draft, expected), draft)
    width = reference.model[0].auto_model.config.hidden_size
    return Manifest(
        version=FORMAT,
        identity=identity(width),
        dimensions=width,
        limit=reference.limit,
        query_prefix="",
        passage_prefix="",
        unrelated=probes.scale_of(expected.tolist()).unanswered,
        runtime=runtime,
        fallback_reason=reason,
        reference=expected.tolist(),
        checksums={},
    )


def prepare(job: Message, send: Callable[[Message], None]) -> None:
    """Download the job's model if need be, compile it into the draft folder, and write its manifest there."""
    spec = ModelSpec(**job["spec"])
    source = Path(job["source"])
    draft = Path(job["draft"])
    if spec.folder:
        label = "folder"
        version = str(checksums(source, model_files(source)))
    else:
        label = spec.hub_id.partition("/")[2]
        version = downloaded_revision(source) or ""
        if not version:
            send({"status": f"downloading {spec.hub_id}"})
            version = download(spec, source)
    send({"status": f"compiling {spec.name} for this CPU"})
    # Imported late, so that a failed download is reported at once.
    import torch

    # These texts are short, and on a busy machine torch's threads mostly wait for each other.
    torch.set_num_threads(1)
    compile_role = _compile_reranker if spec.role == RERANKER else _compile_embedder
    manifest = compile_role(source, draft, partial(hashed_name, label, spec.hub_id, version))
    needed = source if manifest.runtime == REFERENCE_RUNTIME and not spec.folder else draft
    write_manifest(draft, replace(manifest, checksums=checksums(needed, model_files(needed))))
    send({"done": True})


if __name__ == "__main__":
    serve(prepare, EmbeddingError)
