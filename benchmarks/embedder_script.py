"""Run by another environment's Python, so it imports nothing of brain: BACKEND MODEL EXPORTS TEXTS RESULT [DEVICE].

It embeds the texts with each batch size, and saves the least time with the vectors.
"""

import importlib
import json
import platform
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

Embed = Callable[[list[str], int], Any]


def _instructions() -> str:
    """The processor, as sentence-transformers names its int8 settings."""
    flags = ""
    with suppress(OSError):
        flags = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    if platform.machine().lower() in ("arm64", "aarch64"):
        return "arm64"
    return "avx512_vnni" if "avx512_vnni" in flags else "avx512" if "avx512f" in flags else "avx2"


def _sentence_transformers(backend: str, source: Path, exports: Path, device: str) -> Embed:
    library: Any = importlib.import_module("sentence_transformers")
    runtime, _, precision = backend.partition(" ")
    folder, options = exports / runtime, dict[str, object]()
    if runtime == "torch":
        folder, options = source, {"dtype": precision}
    elif runtime == "openvino":
        folder = exports / backend.replace(" ", "-")
    if not folder.exists():
        wanted = {"load_in_8bit": precision == "int8"} if runtime == "openvino" else {}
        exported = library.SentenceTransformer(str(source), backend=runtime, device="cpu", model_kwargs=wanted)
        exported.save_pretrained(f"{folder}.draft")
        shutil.move(f"{folder}.draft", folder)
    if backend == "onnx int8":
        options = {"file_name": f"onnx/model_{_instructions()}.onnx"}
        if not (folder / str(options["file_name"])).exists():
            exact = library.SentenceTransformer(str(folder), backend="onnx", device="cpu")
            library.export_dynamic_quantized_onnx_model(
                exact, _instructions(), str(folder), file_suffix=_instructions()
            )
    elif runtime == "onnx":
        options = {"file_name": "onnx/model.onnx"}
    model = library.SentenceTransformer(str(folder), backend=runtime, device=device, model_kwargs=options)
    return lambda texts, batch: model.encode(texts, batch_size=batch)


def _fastembed(source: Path, exports: Path) -> Embed:
    """With the graph that sentence-transformers has exported."""
    library: Any = importlib.import_module("fastembed")
    kinds: Any = importlib.import_module("fastembed.common.model_description")
    pooling = json.loads((source / "1_Pooling" / "config.json").read_bytes())
    library.TextEmbedding.add_custom_model(
        "local/model",
        kinds.PoolingType.CLS if pooling["pooling_mode_cls_token"] else kinds.PoolingType.MEAN,
        normalization=True,
        sources=kinds.ModelSource(hf="local/model"),
        dim=pooling["word_embedding_dimension"],
    )
    model = library.TextEmbedding("local/model", specific_model_path=str(exports / "onnx"))
    return lambda texts, batch: list(model.embed(texts, batch_size=batch))


def main(backend: str, source: str, exports: str, texts_file: str, result: str, device: str = "cpu") -> None:
    texts = json.loads(Path(texts_file).read_bytes())
    places = Path(source), Path(exports)
    embed = _fastembed(*places) if backend == "fastembed" else _sentence_transformers(backend, *places, device)
    runs = []
    for batch in (1, 32) if device == "cpu" else (256, 256):
        embed(texts[:2], batch)
        begun = time.perf_counter()
        rows = embed(texts, batch)
        runs.append((time.perf_counter() - begun, batch, np.asarray(rows, np.float32)))
    seconds, batch, rows = min(runs, key=lambda each: each[0])
    np.savez(result, seconds=seconds, batch=batch, rows=rows / np.linalg.norm(rows, axis=1, keepdims=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
