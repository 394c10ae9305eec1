"""The engine as a plain class, which tests and library users can open in their own process."""

from __future__ import annotations

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from brain.access.grants import Grant
from brain.access.moved_vaults import SAMPLE_FILES, follow_move, remember
from brain.access.rights import Rules
from brain.base.address import claim
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import Places, real_path
from brain.base.seen import CallHashes, Seen
from brain.base.settings import chosen_model, read_settings
from brain.base.storage import CachedFile
from brain.features import all_tools, owner_calls
from brain.framework import gate
from brain.framework.services import Services, file_choices
from brain.history.history import History
from brain.models import ModelConfig, ModelSwitch
from brain.operations import Operations
from indexer.index import Index

_RECORD_SECONDS = 600


class Engine:
    """It opens and closes a vault's index, rules, history and operations. At most one is open on a vault, anywhere."""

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
        self.root = real_path(vault)
        self.places = places or Places.find()
        if not self.root.is_dir():
            raise BrainError(Code.NOT_FOUND, f"The vault {self.root} is not a folder. Give the folder with the notes.")
        self.places.check_length(self.root)
        self.data = self.places.data_of(self.root)
        self._seen = Seen()
        model = chosen_model() if model is None else model
        try:
            with ExitStack() as stack:
                if not claimed:
                    follow_move(self.places, self.root)
                    stack.enter_context(claim(self.data))
                self.services = _open(stack, self.root, self.places, model, resident=watch)
                self.index = self.services.index
                if watch:
                    self.index.watch()
                else:
                    self.index.sync()
                self._stack = stack.pop_all()
        except OSError as error:
            raise io_error(error, f"open {error.filename or 'the index'}") from error

    @property
    def busy(self) -> bool:
        """Whether there is work that can go forward."""
        with self.index.view() as view:
            return self.index.status(view).working or self.services.operations.busy

    def call(
        self, tool: str, arguments: Json | None = None, grant: Grant | None = None, caller: str = "python"
    ) -> Json:
        """Return a tool's envelope, under the access rules. Only a Session writes to the audit log."""
        given = {} if arguments is None else arguments

        def send(known: list[str]) -> Json:
            hashes = CallHashes(known)
            return hashes.added_to(gate.call_tool(self.services, grant or Grant(), caller, tool, given, hashes=hashes))

        return self._seen.call(send)

    def ask(self, name: str, /, **arguments: object) -> Json:
        """Make one of the owner's calls. Raises BrainError."""
        return unwrap(gate.ask(self.services, name, arguments))

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(stack: ExitStack, root: Path, places: Places, model: str, *, resident: bool) -> Services:
    data = places.data_of(root)
    settings = CachedFile(places.settings_file, lambda: read_settings(places)).get
    model_config = ModelConfig(root, places, settings)
    # An interrupted change is settled before anything reads the notes.
    history = History(root, data)
    rules = Rules(root, places, history.written)
    opened: list[Index] = []  # Its threads start, and may ask what they can send, before it is returned.
    index = Index(
        root,
        places.index_of(root),
        model_config.model_settings(model),
        data=data,
        may_send=lambda path: bool(opened) and rules.may_leave(path, opened[0]),
        choices=file_choices(settings, rules),
        resident=resident,
    )
    opened.append(stack.enter_context(index))
    stack.callback(history.close)
    with suppress(OSError):  # A start needs no free space, and each call tries again.
        index.follow(index.texts.choices)
    operations = Operations(data)
    stack.callback(operations.close)
    rules.note_folders(index)
    stack.callback(rules.note_folders, index)
    stack.callback(index.list_ignored)  # A folder may be renamed while no engine runs.
    # A rule and its folder's rename may come in one pull, so the rules are read before the folder is gone.
    for listeners in (index.before_sync, index.listeners):
        listeners.append(lambda: rules.note_folders(index))
    index.before_sync.append(history.review_displaced)
    recorder = _Recorder(places, index)
    index.listeners.append(recorder)
    stack.callback(recorder.record)
    recorder.record()
    return Services(
        root,
        data,
        index,
        rules,
        settings,
        ModelSwitch(index, model_config, model),
        history,
        operations,
        all_tools(),
        owner_calls(),
    )


class _Recorder:
    """It keeps up the record by which the vault is known again after a move."""

    def __init__(self, places: Places, index: Index) -> None:
        self._places = places
        self._index = index
        self._due = 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._due:
            self.record()

    def record(self) -> None:
        with suppress(OSError):
            self._index.disk.check()
            with self._index.view() as view:
                sample = view.entries[:: view.count // SAMPLE_FILES + 1]
            remember(self._places, self._index.root, {entry.path: entry.stamp.size for entry in sample})
            if sample:  # An empty vault is recorded again as soon as it has files.
                self._due = time.monotonic() + _RECORD_SECONDS
