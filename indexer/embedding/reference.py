"""A model as sentence-transformers runs it, in float32. Imports torch, so only child processes use it."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from indexer.base.child import summary
from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import MAX_TOKENS, average_each, unit, windows
from indexer.notes.names import printable


class Reference:
    """The model that compiled forms are checked against, and that runs when none will do."""

    def __init__(self, source: Path) -> None:
        try:
            self.model: Any = SentenceTransformer(
                str(source),
                device="cpu",
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"dtype": torch.float32},
            ).eval()
        except Exception as error:  # Each kind of bad file has an error of its own.
            raise EmbeddingError(
                f"sentence-transformers cannot load {source}: {summary(error)}. "
                "Choose a text embedding model that needs no code of its own."
            ) from error
        self.limit = int(min(self.model.max_seq_length or MAX_TOKENS, MAX_TOKENS))
        prompts = self.model.prompts
        fallback = prompts.get(self.model.default_prompt_name) or ""
        self.query_prefix: str = prompts.get("query") or fallback
        self.passage_prefix: str = prompts.get("document") or prompts.get("passage") or fallback

    def peaks(self, texts: Sequence[str]) -> dict[Any, Vectors]:
        """For each linear module, the largest size that each of its input channels reaches on these texts."""
        seen: dict[Any, Vectors] = {}

        def watch(module: Any, inputs: Any) -> None:
            sizes = inputs[0].abs().flatten(end_dim=-2).amax(dim=0).numpy()
            seen[module] = np.maximum(seen.get(module, sizes), sizes)

        with contextlib.ExitStack() as hooks:
            for module in self.model.modules():
                if isinstance(module, torch.nn.Linear):
                    hooks.enter_context(module.register_forward_pre_hook(watch))
            self.embed(texts, self.passage_prefix, batch_size=1)
        return seen

    def _token_ids(self, text: str) -> Sequence[int]:
        encoded = self.model.tokenizer.encode(text)
        return list(getattr(encoded, "ids", encoded))

    def embed(self, texts: Sequence[str], prefix: str, batch_size: int = 32) -> Vectors:
        """One unit row for each text."""
        groups = [windows(printable(text), lambda part: self._token_ids(prefix + part), self.limit) for text in texts]
        parts = [part for group in groups for part, _ in group]
        rows = self.model.encode(parts, prompt=prefix, batch_size=batch_size, show_progress_bar=False)
        return average_each(unit(np.asarray(rows)), [[len(ids) for _, ids in group] for group in groups])
