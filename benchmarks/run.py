"""What every section is given: its inputs, and places to work."""

from __future__ import annotations

import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import vaults
from benchmarks.kept import digest
from benchmarks.product import Brain, cpu_seconds
from benchmarks.product import say as say
from benchmarks.rpc import wait_until
from benchmarks.sets import BenchmarkError, JudgedSet, Notes, load, read_vault, set_name, write_notes
from brain.base.places import Places, real_path
from indexer.base.files import private_folder
from indexer.embedding.base import Embedder, ModelSettings
from indexer.notes.names import is_note


@dataclass(frozen=True)
class Run:
    work: Path
    data: Path | None = None
    paths: tuple[Path, ...] = ()
    """Sets or vaults that take the place of the standard ones."""
    model: str = "auto"
    models: tuple[str, ...] = ()
    """The models to set side by side."""
    questions: Path | None = None
    """A person's own questions about the one vault in `paths`."""
    split: str = ""
    queries: int | None = None
    sizes: tuple[int, ...] = ()
    peer_python: str = sys.executable
    other_brain: Path | None = None
    """The command of another version, which `words` times too."""
    quick: bool = False

    def count(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def wait_for_rest(self, pid: int) -> None:
        """An engine and its child tidy up after indexing, and build the ANN index, which would spoil a measure."""
        window = 0.1 if self.quick else 3.0

        def is_at_rest() -> bool:
            before = cpu_seconds(pid)
            time.sleep(window)
            return abs(cpu_seconds(pid) - before) < window / 5

        wait_until(is_at_rest, "the engine rests", limit=900, pause=0)

    def inputs(self, *standard: str) -> list[Path]:
        """The paths that were given, else the standard inputs of those names."""
        if self.paths:
            return list(self.paths)
        if not self.data:
            raise BenchmarkError("Give --data, the path of a set or vault, or --quick. See benchmarks/README.md.")
        found = []
        for name in standard:
            places = [self.data / folder / name for folder in ("retrieval", "questions", "vaults")]
            places.append(self.data / "vaults" / f"{name}.tar.xz")
            if not (place := next(filter(Path.exists, places), None)):
                raise BenchmarkError(f"{self.data} has no set or vault named {name}. See benchmarks/README.md.")
            found.append(place)
        return found

    def sets(self, path: Path, within: str = "") -> list[JudgedSet]:
        return [judged.sampled(self.queries) for judged in load(path, self.split, within) if judged.queries]

    def vault(self, standard: str) -> tuple[str, Notes]:
        path = self.inputs(standard)[0]
        return set_name(path), read_vault(path)

    def private(self, name: str) -> Path:
        """A folder in the work folder that its owner alone can read."""
        folder = private_folder(self.work / name)
        folder.chmod(0o700)
        return folder

    @contextmanager
    def brain(self, name: str, notes: Notes, model: str = "") -> Iterator[Brain]:
        """brain on a copy of the notes. The copy and its index are kept, so a later run embeds only what changed."""
        model = model or self.model
        with Brain(self._copy(self.private("brain") / f"{name}-{digest(model)[:6]}", notes), model) as brain:
            yield brain

    @contextmanager
    def in_place(self, vault: Path, model: str, folder: Path | None = None) -> Iterator[Brain]:
        """brain on the vault itself, with all its files, dates and rules. Its index is kept, or lies in `folder`."""
        vault = real_path(vault)
        brain = Brain(folder or private_folder(self.private("own") / digest(str(vault), model)[:12]), model)
        brain.vault = vault
        vaults.inherit_ignore_rules(vault, Places.under(brain.home).data_of(vault))
        with brain:
            yield brain

    @contextmanager
    def indexed(self, name: str, notes: Notes) -> Iterator[Brain]:
        with self.brain(name, notes) as brain:
            expected = sum(map(is_note, notes))
            say(f"  indexing {name}: {expected:,} notes")
            if (count := brain.reindex(show_progress=True)["notes"]) != expected:
                raise BenchmarkError(f"brain indexed {count} of the {expected} notes of {name}. See brain status.")
            yield brain

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        private_folder(self.work)
        with tempfile.TemporaryDirectory(dir=self.work, prefix="scratch-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    @contextmanager
    def fresh(self, notes: Notes, model: str = "") -> Iterator[Brain]:
        """brain on a copy of the notes, with no index yet. Nothing is kept."""
        with self.scratch() as folder, Brain(self._copy(folder, notes), model or self.model) as brain:
            yield brain

    @property
    def fixed_model(self) -> str:
        """The model for measures that run it directly. Their notes are English, so that is what `auto` would pick."""
        return "english" if self.model == "auto" else self.model

    def embedder(self) -> closing[Embedder]:
        from indexer.embedding.loader import load as load_model

        settings = ModelSettings(self.fixed_model)
        return closing(load_model(settings, cancelled=threading.Event(), report=lambda activity: say(activity.text)))

    @staticmethod
    def _copy(folder: Path, notes: Notes) -> Path:
        return write_notes(notes, folder / "vault").parent
