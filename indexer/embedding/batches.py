"""Feeds a model on a GPU, which waits mostly for the CPU. This imports torch, so only child processes use it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import average_each, unit, windows
from indexer.embedding.reference import ORDINARY_CHARS, PairReference, Reference
from indexer.notes.names import printable

_PAIRS_AT_ONCE = 256


class Batched:
    """The reference's own modules, given token ids. `encode` would tokenize each text again, and pad it in Python."""

    def __init__(self, reference: Reference) -> None:
        self.model = reference.model
        self._limit = reference.limit
        self._padding = self.model.tokenizer.pad_token_id
        self._tokenizer = Tokenizer.from_str(self.model.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def embed(self, texts: Sequence[str], prefix: str, batch_size: int) -> Vectors:
        """Embed each text as one unit row."""
        groups = self._windows([printable(text) for text in texts], prefix)
        parts = [ids for group in groups for ids in group]
        order = sorted(range(len(parts)), key=lambda part: -len(parts[part]))
        batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
        with torch.inference_mode():
            # The rows stay on the device until the end, so that it works on one batch while the next is made.
            found = torch.cat([self._infer([parts[part] for part in batch]) for batch in batches])
        rows = found.float().cpu().numpy()[np.argsort(order)]
        return average_each(unit(rows), [list(map(len, group)) for group in groups])

    def _windows(self, texts: list[str], prefix: str) -> list[list[list[int]]]:
        """Return the token ids of each text's windows. Texts of ordinary length are tokenized on all cores."""
        ordinary = [text for text in texts if len(text) <= ORDINARY_CHARS]
        encoded = self._tokenizer.encode_batch_fast([prefix + text for text in ordinary])
        known = {text: encoding.ids for text, encoding in zip(ordinary, encoded, strict=True)}

        def token_ids(text: str) -> list[int]:
            return list(known.get(text) or self._tokenizer.encode(prefix + text).ids)

        return [[ids for _, ids in windows(text, token_ids, self._limit)] for text in texts]

    def _infer(self, batch: list[list[int]]) -> Any:
        lengths = np.array([len(ids) for ids in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(mask.shape, self._padding, np.int64)
        for row, ids in zip(padded, batch, strict=True):
            row[: len(ids)] = ids
        arrays = {"input_ids": padded, "attention_mask": mask.astype(np.int64)}
        features = {name: torch.from_numpy(array).to(self.model.device) for name, array in arrays.items()}
        return self.model(features)["sentence_embedding"]


class BatchedPairs:
    """The same for a cross-encoder of the BERT kind."""

    def __init__(self, reference: PairReference) -> None:
        self._classifier = reference.model[0].auto_model
        self._tokenizer = Tokenizer.from_str(reference.model.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.enable_padding(pad_id=reference.model.tokenizer.pad_token_id)
        self._tokenizer.enable_truncation(reference.limit)

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        starts = range(0, len(pairs), _PAIRS_AT_ONCE)
        with torch.inference_mode():
            found = torch.cat([self._infer(pairs[start : start + _PAIRS_AT_ONCE]) for start in starts])
        return np.asarray(found.float().cpu().numpy(), dtype=np.float32)

    def _infer(self, pairs: Sequence[tuple[str, str]]) -> Any:
        encoded = self._tokenizer.encode_batch_fast(list(map(tuple, pairs)))
        rows = np.array([(pair.ids, pair.attention_mask, pair.type_ids) for pair in encoded], np.int64)
        ids, mask, types = torch.from_numpy(rows).to(self._classifier.device).unbind(1)
        return self._classifier(input_ids=ids, attention_mask=mask, token_type_ids=types).logits[:, 0]
