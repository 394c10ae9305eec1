"""A model as sentence-transformers runs it, in float32 or float16. Imports torch, so only child processes use it."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from indexer.base.child import summary
from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import MAX_TOKENS, average_each, unit, windows
from indexer.notes.names import printable

ORDINARY_CHARS = 4000


def _peaks(model: Any, run: Callable[[], object]) -> dict[Any, Vectors]:
    """Measure, for each linear module, the largest magnitude that each input channel reaches in that run."""
    seen: dict[Any, Vectors] = {}

    def watch(module: Any, inputs: Any) -> None:
        sizes = inputs[0].abs().flatten(end_dim=-2).amax(dim=0).numpy()
        seen[module] = np.maximum(seen.get(module, sizes), sizes)

    with contextlib.ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, torch.nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(watch))
        run()
    return seen


def _loaded(kind: Any, source: Path, wanted: str, *, half: bool = False) -> Any:
    """Load a folder's model as that class of sentence-transformers. `wanted` tells the owner what would do."""
    try:
        return kind(
            str(source),
            device="cpu",
            local_files_only=True,
            trust_remote_code=False,
            model_kwargs={"dtype": torch.float16 if half else torch.float32},
        ).eval()
    except Exception as error:  # Each kind of bad file has an error of its own.
        raise EmbeddingError(
            f"sentence-transformers cannot load {source}: {summary(error)}. "
            f"Choose {wanted} that needs no code of its own."
        ) from error


class Reference:
    """The model that compiled forms are checked against, and that runs when none will do."""

    def __init__(self, source: Path, *, half: bool = False) -> None:
        self.model = _loaded(SentenceTransformer, source, "a text embedding model", half=half)
        self.limit = int(min(self.model.max_seq_length or MAX_TOKENS, MAX_TOKENS))
        prompts = self.model.prompts
        fallback = prompts.get(self.model.default_prompt_name) or ""
        self.query_prefix: str = prompts.get("query") or fallback
        self.passage_prefix: str = prompts.get("document") or prompts.get("passage") or fallback

    def peaks(self, texts: Sequence[str]) -> dict[Any, Vectors]:
        return _peaks(self.model, lambda: self.embed(texts, self.passage_prefix, batch_size=1))

    def _token_ids(self, text: str) -> Sequence[int]:
        encoded = self.model.tokenizer.encode(text)
        return list(getattr(encoded, "ids", encoded))

    def embed(self, texts: Sequence[str], prefix: str, batch_size: int = 32) -> Vectors:
        """Embed each text as one unit row."""
        texts = [printable(text) for text in texts]
        tokenized = self._tokenize_together([prefix + text for text in texts])

        def token_ids(part: str) -> Sequence[int]:
            return tokenized.get(prefix + part) or self._token_ids(prefix + part)

        groups = [windows(text, token_ids, self.limit) for text in texts]
        parts = [part for group in groups for part, _ in group]
        # As one tensor, or a GPU would stand still while each batch is copied back.
        rows = self.model.encode(
            parts, prompt=prefix, batch_size=batch_size, show_progress_bar=False, convert_to_tensor=True
        )
        sizes = [[len(ids) for _, ids in group] for group in groups]
        return average_each(unit(rows.float().cpu().numpy()), sizes)

    def _tokenize_together(self, texts: Sequence[str]) -> dict[str, Sequence[int]]:
        """Return the token ids of each text of ordinary length, from one call that uses all cores.

        Tokenizing the texts one by one would take as long as a GPU takes to embed them.
        """
        texts = [text for text in texts if len(text) <= ORDINARY_CHARS]
        tokenizer = self.model.tokenizer
        if not texts or not callable(tokenizer):
            return {}
        ids = tokenizer(texts, return_attention_mask=False, return_token_type_ids=False, verbose=False)["input_ids"]
        return dict(zip(texts, ids, strict=True))


class PairReference:
    """The cross-encoder that compiled forms are checked against, and that runs when none will do."""

    def __init__(self, source: Path, *, half: bool = False) -> None:
        self.model = _loaded(CrossEncoder, source, "a cross-encoder", half=half)
        self.limit = int(min(self.model.max_seq_length or MAX_TOKENS, MAX_TOKENS))
        self.model.max_seq_length = self.limit

    def peaks(self, pairs: Sequence[tuple[str, str]]) -> dict[Any, Vectors]:
        return _peaks(self.model, lambda: self.logits(pairs, batch_size=1))

    def logits(self, pairs: Sequence[tuple[str, str]], batch_size: int = 32) -> Vectors:
        """Return how well each passage answers its question."""
        found = self.model.predict(
            list(pairs), batch_size=batch_size, activation_fn=torch.nn.Identity(), show_progress_bar=False
        )
        return np.asarray(found, dtype=np.float32)
