"""A folder in which the command leaves conversations for the engine. An export is too large for one request."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from brain.base.errors import BrainError, Code
from brain.chats.conversation import Conversation, Message, seconds_of
from indexer.base.files import private_folder

MOST_CONVERSATIONS = 50_000
MOST_BYTES = 500 * 2**20
_PREFIX = "import-"
_ABANDONED_SECONDS = 24 * 3600


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, tuple[Path, tuple[float, int]]] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._files)

    def add(self, conversation: Conversation) -> None:
        """Of two exports of one conversation, the later is kept."""
        progress = (seconds_of(conversation.ended), len(conversation.messages))
        # The names sort by time, so that of two conversations with one title the earlier gets the plain name.
        new_file = self.folder / f"{int(seconds_of(conversation.began)):011}-{len(self._files):06}.json"
        file, known_progress = self._files.get(conversation.key, (new_file, (-1.0, 0)))
        if progress <= known_progress:
            return
        self._files[conversation.key] = (file, progress)
        self._bytes += file.write_bytes(json.dumps(conversation, ensure_ascii=False).encode(errors="replace"))
        if len(self._files) > MOST_CONVERSATIONS or self._bytes > MOST_BYTES:
            limits = f"{MOST_CONVERSATIONS:,} conversations and {MOST_BYTES // 2**20} MB of their text"
            fix = "Unpack the export, and import its conversations files one by one."
            raise BrainError(Code.TOO_LARGE, f"Nothing was imported, as one import takes at most {limits}. {fix}")


@contextmanager
def temporary_spool(data: Path) -> Iterator[Spool]:
    """Give a spool in a vault's data folder. The system's temporary folder may lie in memory."""
    for left in private_folder(data).glob(f"{_PREFIX}*/"):
        if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
            shutil.rmtree(left, ignore_errors=True)
    with TemporaryDirectory(prefix=_PREFIX, dir=data) as folder:
        yield Spool(Path(folder))


def spooled(folder: Path) -> Iterator[Conversation]:
    for file in sorted(folder.iterdir()):
        conversation = Conversation(*json.loads(file.read_bytes()))
        yield conversation._replace(messages=list(map(Message._make, conversation.messages)))
