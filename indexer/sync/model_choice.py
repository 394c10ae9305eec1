"""Which model "auto" means for a vault."""

from __future__ import annotations

from collections import Counter

from indexer.embedding.base import ModelSettings
from indexer.text.language import Language

# Shares of notes that are not in English. They lie apart, so that a vault near the line is not embedded over and over.
_TO_MULTILINGUAL = 0.15
_BACK_TO_ENGLISH = 0.05


def choose_model(settings: ModelSettings, languages: Counter[int], last: object, *, all_read: bool) -> str:
    """Return the model's name. `last` is the one that was loaded before, which stays until all notes have been read."""
    if settings.endpoint:
        return settings.endpoint.model
    if settings.model != "auto":
        return settings.model
    if last in ("english", "multilingual") and not all_read:
        return str(last)
    share = languages[Language.OTHER] / max(languages[Language.OTHER] + languages[Language.ENGLISH], 1)
    least = _BACK_TO_ENGLISH if last == "multilingual" else _TO_MULTILINGUAL
    return "multilingual" if share >= least else "english"
