"""Which model "auto" means for a vault."""

from __future__ import annotations

from collections import Counter

from indexer.embedding.base import ModelSettings
from indexer.text.language import Language

# Shares of notes that are not in English. They lie apart, so that a vault near the line is not embedded over and over.
_TO_MULTILINGUAL = 0.04
_BACK_TO_ENGLISH = 0.02
_STRAY_NOTES = 1
"""So few notes in other languages change no model, unless as few are in English."""
_FEW_NOTES = 20
_KNOWN = (Language.ENGLISH, Language.OTHER)


def deciding_languages(of_all: Counter[int], of_documents: Counter[int]) -> Counter[int]:
    """Documents count only in a folder with next to no notes, so that they never cost the notes their model."""
    others = Counter[int]({language: of_all[language] - of_documents[language] for language in _KNOWN})
    return of_all if others.total() < _FEW_NOTES else others


def choose_model(settings: ModelSettings, languages: Counter[int], last: object, *, all_read: bool) -> str:
    """Return the model's name. `last` is the one that was loaded before, which stays until all notes have been read."""
    if settings.endpoint:
        return settings.endpoint.model
    if settings.model != "auto":
        return settings.model
    if last in ("english", "multilingual") and not all_read:
        return str(last)
    others = languages[Language.OTHER]
    english = languages[Language.ENGLISH]
    share = others / max(others + english, 1)
    if last == "multilingual":
        return "multilingual" if share >= _BACK_TO_ENGLISH else "english"
    is_stray = others <= _STRAY_NOTES < english
    return "multilingual" if share >= _TO_MULTILINGUAL and not is_stray else "english"
