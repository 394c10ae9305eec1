"""The engine as a plain class, which tests and library users can open in their own process."""

from __future__ import annotations

import os
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from typing import Self

from brain.access.grants import Grant
from brain.access.rights import Rules
from brain.base.address import claim
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import Places, real_path
from brain.base.settings import Settings, chosen_model, read_settings
from brain.base.storage import CachedFile
from brain.engine import gate
from brain.history.history import History
from brain.operations import Operations
from indexer.index import Index


class Engine:
    """All of one vault: its index, watcher, model and writes. At most one is open on a vault, in any process."""

    def __init__(
        self,
        vault: str | os.PathLike[str],
        *,
        places: Places | None = None,
        model: str | None = None,
        watch: bool = True,
        claimed: bool = False,
    ) -> None:
        """`model` is like BRAIN_MODEL. Without `watch`, notes are read now and on `index.sync()`."""
        self.root, self.places = real_path(vault), places or Places.find()
        if not self.root.is_dir():
            raise BrainError(Code.NOT_FOUND, f"The vault {self.root} is not a folder. Give the folder with the notes.")
        self.data = self.places.data_of(self.root)
        self._settings = CachedFile(self.places.settings_file, lambda: read_settings(self.places))
        self._chosen = chosen_model() if model is None else model
        self._switching = threading.Lock()
        self.reported: Counter[str] = Counter()
        """The counts at the last reindex."""
        self.rules = Rules(self.root, self.places)
        try:
            with ExitStack() as stack:
                if not claimed:
                    stack.enter_context(claim(self.data))
                self._open(stack, watch)
                self._stack = stack.pop_all()
        except OSError as error:
            raise io_error(error, f"open {error.filename or 'the index'}") from error

    def _open(self, stack: ExitStack, watch: bool) -> None:
        # An interrupted change is settled before anything reads the notes.
        self.ledger = History(self.root, self.data)
        model, folder = self.settings().model_settings(self._chosen), self.places.index_of(self.root)
        self._ready = False
        self.index = stack.enter_context(Index(self.root, folder, model, data=self.data, may_send=self._may_send))
        self._ready = True
        stack.callback(self.ledger.close)
        self.operations = Operations(self.data)
        stack.callback(self.operations.close)
        # Restricted folders are noted as they are, so that they can be known again under another name.
        self._note_folders()
        self.index.stores.listeners.append(self._note_folders)
        if watch:
            self.index.watch()
        else:
            self.index.sync()

    def _is_present(self) -> bool:
        try:
            self.index.disk.root_is_new()
        except OSError:
            return False
        return True

    def _note_folders(self) -> None:
        if self._is_present():
            self.rules.folders(self.index.stores)

    def _may_send(self, path: str) -> bool:
        return self._ready and self._is_present() and self.rules.may_leave(path, self.index.stores)

    def settings(self) -> Settings:
        """config.toml as it is now."""
        return self._settings.get()

    def choose_model(self, chosen: str, *, shared: bool) -> str:
        """Follow a new client's BRAIN_MODEL and config.toml. Returns a notice if other clients keep it from that."""
        with self._switching:
            wanted, running = self.settings().model_settings(chosen), self.index.backlog
            if wanted != running.settings:
                if shared and chosen != self._chosen:
                    return f"The model stays {running.model}, which other clients use. Run `brain stop` to change it."
                self.index.use_model(wanted)
            self._chosen = chosen
            return ""

    def reload_model(self) -> None:
        """Read config.toml again, and load the model afresh."""
        with self._switching:
            self.index.use_model(self.settings().model_settings(self._chosen))

    @property
    def busy(self) -> bool:
        """Whether there is work that can go forward."""
        with suppress(OSError), self.index.view() as view:
            pending = self.index.pending(view)
            working = (pending.words and not self.index.error) or (pending.vectors and not self.index.backlog.error)
            return bool(working or self.operations.busy)
        return False

    def call(
        self, tool: str, arguments: Json | None = None, grant: Grant | None = None, caller: str = "python"
    ) -> Json:
        """The envelope of a tool's answer, under the access rules."""
        return gate.call_tool(self, grant or Grant(), caller, tool, {} if arguments is None else arguments)

    def ask(self, name: str, /, **arguments: object) -> Json:
        """One of the owner's calls. Raises BrainError."""
        return unwrap(gate.ask(self, name, arguments))

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
