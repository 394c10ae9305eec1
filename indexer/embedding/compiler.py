"""The child process that downloads a model and compiles it to the fastest form that is faithful on this CPU."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from indexer.base.child import Message, serve, summary
from indexer.embedding import probes
from indexer.embedding.base import EmbeddingError, Vectors, hashed_name
from indexer.embedding.cache import (
    FIDELITY,
    FORMAT,
    REFERENCE_RUNTIME,
    Manifest,
    checksums,
    model_files,
    write_manifest,
)
from indexer.embedding.download import download, downloaded_revision
from indexer.embedding.encoder import GRAPH, TABLE, TOKENIZER, Encoder
from indexer.embedding.graph import Precision, Unsupported, array, write_graph
from indexer.embedding.models import ModelSpec

if TYPE_CHECKING:
    from indexer.embedding.reference import Reference

# Seven bits, because x86 CPUs without VNNI overflow when they multiply eight.
FORMS = (Precision(8, 8), Precision(7, 7), Precision(8, 32), Precision(7, 32), Precision(32, 32))
# The worst text of a whole vault strays about twice as far as the worst of these few.
LEAST_COSINE = 1 - (1 - FIDELITY) / 2
CHECKS = (*probes.PASSAGES, *probes.ODDITIES, "\n\n".join(probes.PASSAGES[:6]), "\n".join(probes.ODDITIES))


def _pooling(model: Any) -> str:
    """Return the model's pooling mode. Raises `Unsupported` unless the model is a transformer and a pooling step."""
    parts = [type(module).__name__ for module in model]
    if parts not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise Unsupported(f"its modules are {', '.join(parts)}")
    return str(model[1].pooling_mode)


def _write_tokens(model: Any, draft: Path) -> None:
    """Write the tokenizer and the table of token embeddings."""
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.save(str(draft / TOKENIZER), pretty=False)
    table = array(model[0].auto_model.get_input_embeddings().weight)
    table.astype(np.float16).tofile(draft / TABLE)


def _worst_cosine(reference: Reference, draft: Path, expected: Vectors) -> float:
    """Return the lowest cosine between the draft's vectors and the reference's, over the texts of `CHECKS`."""
    encoder = Encoder(draft, expected.shape[1], reference.limit)
    rows = np.stack([encoder.embed(text, reference.passage_prefix) for text in CHECKS])
    return float((rows * expected).sum(axis=1).min())


def compile_model(reference: Reference, draft: Path, expected: Vectors) -> tuple[str, str]:
    """Leave the fastest faithful form in `draft`. Returns its runtime, and why no faster one would do."""
    reason = ""
    try:
        pooling = _pooling(reference.model)
        peaks = reference.peaks(CHECKS[::2])  # Half are held out, so that the check is a fair one.
        for precision in FORMS:
            is_float = precision.bits == 32
            runtime = "onnx float32" if is_float else "onnx int8"
            graph = write_graph(reference.model[0].auto_model, pooling, precision, peaks)
            (draft / GRAPH).write_bytes(graph)
            if not (draft / TABLE).exists():
                _write_tokens(reference.model, draft)
            worst = _worst_cosine(reference, draft, expected)
            if worst >= LEAST_COSINE:
                fallback_reason = reason if is_float else ""
                return runtime, fallback_reason
            reason = f"{runtime} strays from the reference on this CPU (cosine {worst:.4f}, below {LEAST_COSINE:.4f})"
    except (OSError, MemoryError):
        raise  # A full disk or memory must not be remembered as a fault of the model.
    except Exception as error:  # Whatever stops the fast path, the reference still works.
        reason = f"the model cannot be compiled: {summary(error)}"
    for file in draft.iterdir():
        file.unlink()
    return REFERENCE_RUNTIME, reason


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

    from indexer.embedding.reference import Reference

    # These texts are short, and on a busy machine torch's threads mostly wait for each other.
    torch.set_num_threads(1)
    reference = Reference(source)
    expected = reference.embed(CHECKS, reference.passage_prefix, batch_size=1)
    runtime, reason = compile_model(reference, draft, expected)
    needed = source if runtime == REFERENCE_RUNTIME and not spec.folder else draft
    manifest = Manifest(
        version=FORMAT,
        identity=hashed_name(label, spec.hub_id, version, expected.shape[1]),
        dimensions=expected.shape[1],
        limit=reference.limit,
        query_prefix=reference.query_prefix,
        passage_prefix=reference.passage_prefix,
        unrelated=probes.unrelated_cosine(expected[: len(probes.PASSAGES)]),
        runtime=runtime,
        fallback_reason=reason,
        reference=expected[0].tolist(),
        checksums=checksums(needed, model_files(needed)),
    )
    write_manifest(draft, manifest)
    send({"done": True})


if __name__ == "__main__":
    serve(prepare, EmbeddingError)
