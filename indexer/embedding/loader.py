"""Loads the embedder and the reranker that the settings name, and only then imports heavy libraries."""

import threading
from pathlib import Path

import platformdirs

from indexer.embedding.base import Activity, Embedder, EmbeddingError, ModelSettings, Report, Reranker
from indexer.embedding.cache import CachedModel
from indexer.embedding.models import ModelSpec, check_name, named


def cache_folder() -> Path:
    """Return where downloaded and compiled models are kept, for all vaults."""
    try:
        return Path(platformdirs.user_cache_dir("brain")) / "models"
    except RuntimeError:
        raise EmbeddingError("This user has no home folder for the model cache. Set HOME to a folder.") from None


def load(settings: ModelSettings, *, cancelled: threading.Event, report: Report) -> Embedder:
    """Load a model, downloading and compiling it on first use. The caller has resolved "auto" and "none".

    Setting `cancelled` makes this raise `EmbeddingError` promptly. `report` is given status lines.
    """
    if settings.endpoint:
        from indexer.embedding.remote import RemoteEmbedder

        report(Activity(f"connecting to {settings.endpoint.destination}", lengthy=True))
        return RemoteEmbedder(settings.endpoint, cancelled)
    from indexer.embedding.local import LocalEmbedder

    check_name(settings.model)
    device = settings.device.strip().lower()
    return LocalEmbedder(CachedModel(named(settings.model), cache_folder()), device, cancelled, report)


def load_reranker(spec: ModelSpec, device: str = "cpu", *, cancelled: threading.Event, report: Report) -> Reranker:
    """Load a cross-encoder as `load` does an embedder. Only a step that takes seconds is reported."""
    from indexer.embedding.reranker import open_reranker

    return open_reranker(cached_reranker(spec), device.strip().lower(), cancelled, report)


def cached_reranker(spec: ModelSpec) -> CachedModel:
    """Return a cross-encoder's place in the cache."""
    # A folder of their own keeps a model that is named in both roles from replacing its other compiled form.
    return CachedModel(spec, cache_folder() / "rerankers")
