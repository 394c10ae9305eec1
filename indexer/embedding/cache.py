"""The folder of compiled models that all vaults share."""

import contextlib
import json
import os
import shutil
import tempfile
import threading
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from indexer.base import versioned
from indexer.base.child import POLL_SECONDS, Child, summary
from indexer.base.files import flush_folder, private_folder, retry_while_in_use, write_atomically
from indexer.embedding.base import Activity, EmbeddingError, Report, Stopped, hashed_name
from indexer.embedding.child_errors import as_embedding_errors
from indexer.embedding.models import ModelSpec

FORMAT = 3
MANIFEST = "manifest.json"
LIBRARIES = "libraries.txt"
_COMPILED_WITH = ("brain", "onnx", "onnxruntime", "sentence-transformers", "tokenizers", "torch", "transformers")
REFERENCE_RUNTIME = "sentence-transformers"
# The least cosine to the float32 reference that a compiled model may show on any probe.
FIDELITY = 0.995
# How far a compiled cross-encoder's relevance may be from the reference's on any probe, where an answer has about 1.
MOST_DRIFT = 0.03


@dataclass(frozen=True)
class Manifest:
    """The facts about a compiled model, as stored beside it."""

    version: int
    identity: str
    dimensions: int
    limit: int
    query_prefix: str
    passage_prefix: str
    unrelated: float
    runtime: str
    fallback_reason: str
    reference: list[float]
    """The float32 vector of the first probe, to notice a cache that was made for another CPU.

    For a cross-encoder, these are the logits of the probes' pairs.
    """
    checksums: dict[str, int]


def checksums(folder: Path, names: Iterable[str]) -> dict[str, int]:
    """Return the CRC-32 of each named file."""
    sums = dict.fromkeys(names, 0)
    for name in sums:
        with (folder / name).open("rb") as file:
            while block := file.read(1 << 22):
                sums[name] = zlib.crc32(block, sums[name])
    return sums


def intact(folder: Path, expected: Mapping[str, int]) -> bool:
    """Whether every expected file is there and has its checksum."""
    try:
        return checksums(folder, expected) == expected
    except OSError:
        return False


def model_files(folder: Path) -> list[str]:
    """Return the files of a model's folder, apart from hidden ones such as those of git."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(name.as_posix() for name in names if not any(part.startswith(".") for part in name.parts))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    versioned.write(folder / MANIFEST, asdict(manifest))
    if manifest.runtime == REFERENCE_RUNTIME:
        write_atomically(folder / LIBRARIES, _libraries())


def _libraries() -> bytes:
    """Return the installed versions of the libraries that decide whether a model can be compiled."""
    from importlib.metadata import distributions

    found = {f"{name} {installed.version}\n" for name in _COMPILED_WITH for installed in distributions(name=name)}
    return "".join(sorted(found)).encode()


def _is_another_releases(compiled: Path) -> bool:
    """Whether a compiled model has another format. Two installed releases must not keep deleting each other's."""
    try:
        return bool(json.loads((compiled / MANIFEST).read_bytes())["version"] != FORMAT)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def home_of(spec: ModelSpec, root: Path) -> Path:
    """Return the cache's folder for a model from the hub."""
    return root / hashed_name(spec.hub_id.partition("/")[2], spec.hub_id, spec.revision)


class CachedModel:
    """One model's place in the cache: `source` holds its own files and `folder` its compiled form."""

    def __init__(self, spec: ModelSpec, root: Path) -> None:
        self.spec = spec
        if spec.folder:
            self.source = Path(spec.folder)
            if not any((self.source / name).is_file() for name in ("modules.json", "config.json")):
                raise EmbeddingError(f"{self.source} holds no model. Choose a folder that has a config.json.")
            self._home = root / hashed_name(self.source.name, spec.folder)
            stats = {name: (self.source / name).stat() for name in model_files(self.source)}
            stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
        else:
            self._home = home_of(spec, root)
            self.source = self._home / "download"
            stamps = []
        self.folder = self._home / hashed_name("compiled", FORMAT, stamps)

    def read(self) -> Manifest | None:
        """Return the manifest, if the compiled model is there and intact."""
        try:
            manifest = Manifest(**versioned.parse((self.folder / MANIFEST).read_bytes(), FORMAT))
            # A failure to compile holds only until an upgrade, which may mend it.
            if manifest.runtime == REFERENCE_RUNTIME and (self.folder / LIBRARIES).read_bytes() != _libraries():
                return None
        except (OSError, ValueError, TypeError):
            return None
        needs_source = manifest.runtime == REFERENCE_RUNTIME and not self.spec.folder
        checked = self.source if needs_source else self.folder
        return manifest if intact(checked, manifest.checksums) else None

    def build(self, cancelled: threading.Event, report: Report, *, again: bool = False) -> Manifest:
        """Download and compile the model, unless another process does so first."""
        try:
            private_folder(self._home)
            with self._lock(cancelled, report):
                if again or not self.read():
                    self._compile(cancelled, report)
                manifest = self.read()
        except OSError as error:
            raise EmbeddingError(
                f"Could not write the model cache {self._home}: {summary(error)}. Check its space and permissions."
            ) from error
        if manifest is None:
            raise EmbeddingError(f"The model in {self._home} was damaged as it was written. Check the disk.")
        return manifest

    def _lock(self, cancelled: threading.Event, report: Report) -> contextlib.AbstractContextManager[object]:
        """Take the lock on this model's folder, waiting for another process if need be."""
        lock = FileLock(self._home / "lock")
        with contextlib.suppress(Timeout):
            return lock.acquire(blocking=False)
        report(Activity(f"waiting for another process to prepare {self.spec.name}"))
        while not cancelled.is_set():
            with contextlib.suppress(Timeout):
                return lock.acquire(timeout=POLL_SECONDS)
        raise Stopped

    def _compile(self, cancelled: threading.Event, report: Report) -> None:
        for leftover in self._home.glob("draft-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        # Each draft has a name of its own, as the child of a killed engine may write for a moment longer.
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=self._home))
        job = {"spec": asdict(self.spec), "source": str(self.source), "draft": str(draft)}
        try:
            with as_embedding_errors(), contextlib.closing(Child("indexer.embedding.compiler", job)) as child:
                while status := child.receive(cancelled).get("status"):
                    report(Activity(status, lengthy=True))
            for outdated in self._home.glob("compiled-*"):
                if outdated == self.folder or not _is_another_releases(outdated):
                    shutil.rmtree(outdated, ignore_errors=True)
            retry_while_in_use(os.rename, draft, self.folder)
            flush_folder(self._home)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
