"""Loads the embedder that the settings name. Heavy libraries are imported only when a model is loaded."""

import threading
from pathlib import Path

import platformdirs

from indexer.embedding.base import Activity, Embedder, ModelSettings, Report
from indexer.embedding.cache import CachedModel
from indexer.embedding.models import check_name, named


def cache_folder() -> Path:
    """Return where downloaded and compiled models are kept, for all vaults."""
    return Path(platformdirs.user_cache_dir("brain")) / "models"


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
