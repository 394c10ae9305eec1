"""Runs a compiled model with onnxruntime: one unpadded text at a time, on the calling thread."""

import mmap
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import average, unit, windows
from indexer.embedding.native import denormals_flushed, release_freed_memory
from indexer.notes.names import printable

GRAPH = "graph.onnx"
TOKENIZER = "tokenizer.json"
TABLE = "tokens.float16"


class _Compiled:
    """A compiled model in a folder. Any number of threads may use it at once."""

    def __init__(self, folder: Path, dimensions: int, limit: int) -> None:
        self._limit = limit
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        with (folder / TABLE).open("rb") as file:
            self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._table = np.frombuffer(self._mapping, dtype=np.float16).reshape(-1, dimensions)
        onnxruntime.disable_telemetry_events()  # For a host program that imported it before us.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        options.enable_cpu_mem_arena = False  # It would keep what the longest text needed, and is no faster.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
        release_freed_memory()

    def _look_up(self, ids: list[int]) -> Vectors:
        """Return the embedding of each token."""
        tokens = self._table[ids].astype(np.float32)
        if sys.platform != "win32":  # Or the whole table would come to count as this process's memory.
            self._mapping.madvise(mmap.MADV_DONTNEED)
        return tokens

    def _infer(self, tokens: Vectors, options: onnxruntime.RunOptions | None) -> Vectors:
        with denormals_flushed():
            row: Vectors = self._session.run(None, {"tokens": tokens[None]}, options)[0]
        return row


class Encoder(_Compiled):
    """A compiled embedding model."""

    def embed(self, text: str, prefix: str = "", options: onnxruntime.RunOptions | None = None) -> Vectors:
        """Return the text's unit vector. Setting `options.terminate` from another thread makes this raise."""
        parts = windows(printable(text), lambda part: self._tokenizer.encode(prefix + part).ids, self._limit)
        rows = [self._infer(self._look_up(ids), options) for _, ids in parts]
        return average(unit(np.concatenate(rows)), [len(ids) for _, ids in parts])

    def knows(self, word: str) -> bool:
        """Whether the word, as it is or capitalised, is one token of the vocabulary."""
        forms = (self._tokenizer.encode(f" {form}", add_special_tokens=False) for form in (word, word.title()))
        return any(len(form.ids) == 1 and form.tokens[0] not in ("[UNK]", "<unk>") for form in forms)


class PairEncoder(_Compiled):
    """A compiled cross-encoder. The last row of its table is added to each token of the second text."""

    def __init__(self, folder: Path, dimensions: int, limit: int) -> None:
        super().__init__(folder, dimensions, limit)
        self._tokenizer.enable_truncation(limit)
        self._second_text = self._look_up([-1])

    def logit(self, question: str, passage: str) -> float:
        """Return how well the passage answers the question. What exceeds the model's limit is cut off."""
        pair = self._tokenizer.encode(question, passage)
        tokens = self._look_up(pair.ids) + np.array(pair.type_ids, dtype=np.float32)[:, None] * self._second_text
        return float(self._infer(tokens, None)[0, 0])
