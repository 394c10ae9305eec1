"""brain's embedding beside the fastest other ways to run the same model."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from benchmarks.findings import Cell, Findings
from benchmarks.indexing import chunk_texts
from benchmarks.latency import VAULT
from benchmarks.peers import check, install
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError
from benchmarks.stored import embed_all
from indexer.embedding import loader
from indexer.embedding.base import Embedder, ModelSettings, Vectors
from indexer.embedding.cache import FIDELITY, CachedModel
from indexer.embedding.encoder import TOKENIZER
from indexer.embedding.models import named

# Each back end holds transformers to an older release than brain's, so it needs an environment of its own.
_ENVIRONMENTS = {
    "onnx": "torch==2.13.0 sentence-transformers==5.2.0 optimum-onnx[onnxruntime]==0.1.0 transformers==4.57.6",
    "openvino": "torch==2.13.0 sentence-transformers==6.3.0 optimum-intel[openvino]==2.0.0 transformers==5.0.0",
    "fastembed": "fastembed==0.10.0",
}
_PEERS = {
    "onnx float32": "sentence-transformers, ONNX",
    "onnx int8": "sentence-transformers, ONNX int8",
    "openvino float32": "sentence-transformers, OpenVINO",
    "openvino int8": "sentence-transformers, OpenVINO int8 weights",
    "fastembed": "FastEmbed",
}
_BATCH = 32


@dataclass(frozen=True)
class _Timed:
    seconds: float
    rows: Vectors
    batch: int = 0


class _Trial:
    """Some chunks of a vault, and a model to embed them with."""

    def __init__(self, run: Run, model: str, batches: int) -> None:
        self._run, self.model = replace(run, model=model), model
        self._files = CachedModel(named(model), loader.cache_folder())
        manifest = self._files.read() or self._files.build(threading.Event(), lambda doing: say(doing.text))
        tokenizer = Tokenizer.from_file(str(self._files.folder / TOKENIZER))
        sizes = {text: len(tokenizer.encode(text)) for text in chunk_texts(run.vault(VAULT)[1])}
        # Past the limit the others cut a text off. Batches of like length spare them padding, as a whole vault would.
        texts = sorted((text for text, size in sizes.items() if size <= manifest.limit), key=sizes.__getitem__)
        starts = range(0, len(texts), _BATCH)
        stride = max(len(starts) // batches, 1)
        self.texts = [text for start in starts[stride // 2 :: stride] for text in texts[start : start + _BATCH]]
        self.tokens = sum(map(sizes.__getitem__, self.texts))

    def ours(self, embedder: Embedder) -> _Timed:
        runs = []
        for _ in range(2):
            begun = time.perf_counter()
            rows = embed_all(embedder, self.texts)
            runs.append(_Timed(time.perf_counter() - begun, rows))
        return min(runs, key=lambda timed: timed.seconds)

    def theirs(self, backend: str, device: str = "cpu") -> _Timed:
        say(f"  {backend} on {self.model}")
        name, run = backend.partition(" ")[0], self._run
        python = install(run, name, _ENVIRONMENTS[name]) / "python" if name in _ENVIRONMENTS else sys.executable
        exports, script = run.work / "peers" / f"exports-{self.model}", Path(__file__).with_name("embedder_script.py")
        with run.scratch() as folder:
            (folder / "texts.json").write_text(json.dumps(self.texts), encoding="utf-8")
            # OpenVINO and NNCF report their use unless this file in the home folder says no.
            for name in ("intel", "Intel Corporation"):
                (folder / name).mkdir()
                (folder / name / "openvino_telemetry").write_text("0", encoding="ascii")
            quiet = {"HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1", "CI": "true", "NNCF_CI": "1"}
            quiet |= {"HOME": str(folder), "LOCALAPPDATA": str(folder)}
            words = [backend, self._files.source, exports, folder / "texts.json", folder / "result.npz", device]
            check([str(word) for word in (python, "-P", script, *words)], os.environ | quiet)
            with np.load(folder / "result.npz") as result:
                return _Timed(float(result["seconds"]), result["rows"], int(result["batch"]))

    def row(self, name: str, timed: _Timed, exact: _Timed) -> dict[str, Cell]:
        rate = {"tokens/s": self.tokens / timed.seconds, "batch": timed.batch or None}
        return {"": name, "model": self.model, **rate, "worst cosine": _worst(timed, exact)}


def tokens_per_second(run: Run, model: str) -> float:
    """Return how fast brain embeds with a model on this machine now, on all cores."""
    trial = _Trial(run, model, batches=run.count(8, 1))
    with replace(run, model=model).embedder() as embedder:
        return trial.tokens / trial.ours(embedder).seconds


def _worst(timed: _Timed, exact: _Timed) -> float:
    return float((timed.rows * exact.rows).sum(axis=1).min())


def _has_bfloat16() -> bool:
    """Whether the processor has instructions for it. Without them it is many times slower than float32."""
    flags = Path("/proc/cpuinfo")
    return flags.exists() and "bf16" in flags.read_text(encoding="utf-8")


def embedders(run: Run) -> Findings:
    """Embedding, beside the fastest peers"""
    findings, waiting, rows, leads = Findings(), list(_PEERS), [], {}
    for model in dict.fromkeys([run.fixed_model, "mini"]):
        if not waiting:
            break
        trial, timed = _Trial(run, model, 2), {}
        for backend in list(waiting):
            try:
                timed[_PEERS[backend]] = trial.theirs(backend)
                waiting.remove(backend)
            except BenchmarkError as error:
                if model == "mini":
                    raise
                say(f"  {error}")
                findings.remarks.append(f"{_PEERS[backend]} cannot load {model}.")
        if _has_bfloat16():
            timed["sentence-transformers, PyTorch bfloat16"] = trial.theirs("torch bfloat16")
        exact = timed["sentence-transformers, PyTorch float32"] = trial.theirs("torch float32")
        with replace(run, model=model).embedder() as embedder:
            ours, runtime = trial.ours(embedder), embedder.runtime
        rows += [trial.row(name, each, exact) for name, each in (*timed.items(), (f"brain ({runtime})", ours))]
        faithful = {name: each.seconds for name, each in timed.items() if _worst(each, exact) >= FIDELITY}
        leads[f"{min(faithful, key=faithful.__getitem__)}, on {model}"] = min(faithful.values()) / ours.seconds
    for name, lead in leads.items():
        findings.judge(f"Against the fastest faithful peer ({name})", lead, "at least", 1.7, "×")
    findings.table(f"{len(trial.texts)} chunks of {run.vault(VAULT)[0]}", rows)
    return findings


def gpu(run: Run) -> Findings:
    """Embedding on a GPU"""
    settings = ModelSettings(run.fixed_model, "cuda")
    with closing(loader.load(settings, cancelled=threading.Event(), report=lambda doing: say(doing.text))) as embedder:
        if "on cuda" not in embedder.runtime:
            raise BenchmarkError(embedder.fallback_reason)
        trial = _Trial(run, run.fixed_model, 1000)
        ours = trial.ours(embedder)
    half, exact = trial.theirs("torch float16", "cuda"), trial.theirs("torch float32", "cuda")
    findings = Findings()
    findings.judge("Against sentence-transformers in float16", half.seconds / ours.seconds, "at least", 1, "×")
    findings.judge("Worst cosine to float32", _worst(ours, exact), "at least", FIDELITY)
    timed = {"sentence-transformers, float32": exact, "sentence-transformers, float16": half, "brain": ours}
    findings.table(f"{len(trial.texts):,} chunks", [trial.row(name, each, exact) for name, each in timed.items()])
    return findings
