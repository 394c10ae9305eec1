"""Fetches a model's files from the hub. Runs in a child process."""

import errno
import shutil
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

from indexer.base import versioned
from indexer.base.child import summary
from indexer.embedding.base import EmbeddingError, UnknownModel
from indexer.embedding.cache import checksums, intact
from indexer.embedding.models import ModelSpec

TIMEOUT_SECONDS = 10
RECEIPT = "receipt.json"


def _wanted(files: list[str]) -> list[str]:
    """Return the files to download: settings, vocabulary and one copy of the weights, but never code."""
    weights = ".safetensors" if any(name.endswith(".safetensors") for name in files) else "pytorch_model.bin"
    return [
        name
        for name in files
        if name.endswith((".json", ".txt", ".model", weights))
        and PurePosixPath(name).parts[0] not in ("onnx", "openvino")
    ]


def downloaded_revision(folder: Path) -> str | None:
    """Return the revision of a finished download whose files are all intact."""
    try:
        receipt = versioned.parse((folder / RECEIPT).read_bytes())
        return str(receipt["revision"]) if intact(folder, receipt["checksums"]) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def download(spec: ModelSpec, folder: Path) -> str:
    """Fetch the model and return its revision. Files that an interrupted download finished are kept."""
    try:
        info = HfApi().model_info(spec.hub_id, revision=spec.revision or None, timeout=TIMEOUT_SECONDS)
        if (folder / RECEIPT).exists():
            shutil.rmtree(folder)  # It was whole once and has been damaged since.
        for leftover in folder.rglob("*.incomplete"):
            leftover.unlink()
        files = _wanted([file.rfilename for file in info.siblings or ()])
        for name in files:
            hf_hub_download(spec.hub_id, name, revision=info.sha, local_dir=folder)
        versioned.write(folder / RECEIPT, {"revision": info.sha, "checksums": checksums(folder, files)})
    except (RepositoryNotFoundError, RevisionNotFoundError) as error:
        raise UnknownModel(
            f"The hub has no model {spec.hub_id!r} that you may read. Check the name; a private model needs HF_TOKEN."
        ) from error
    except Exception as error:  # The hub's client lets through the errors of whichever HTTP library it uses.
        full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        fix = f"Free some space for {folder}" if full else "Connect to the network once, or choose a model folder"
        raise EmbeddingError(f"Could not download {spec.hub_id}: {summary(error)}. {fix}.") from error
    return str(info.sha)
