"""Text that a model or an agent gave a file. It is kept by the file's hash, so it survives a move and a rebuild."""

from __future__ import annotations

import os
import re
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from indexer.base import versioned
from indexer.formats.opening import Unreadable
from indexer.formats.text import tidy

FOLDER = "descriptions"
_LAST_PAGE = 100_000
_NAME = re.compile(r"[0-9a-f]{64}-([0-9]+)\.json")


@dataclass(frozen=True, slots=True)
class Enrichment:
    origin: str = ""
    """`ocr` or `transcript` once a model has read the file, even if it found nothing."""
    pages: dict[int, str] = field(default_factory=dict)
    """What the model read, by page number. A picture or a recording is page 1."""
    shortfall: str = ""
    """Why the model read only a part."""
    description: str = ""
    """What an agent says of the file."""


def _page(number: str) -> int:
    if not 1 <= int(number) <= _LAST_PAGE:
        raise ValueError("no such page")
    return int(number)


class Enrichments:
    """Keeps one JSON file for each enrichment. Its name holds the size, so that most files need no hashing."""

    def __init__(self, data: Path) -> None:
        self._folder = data / FOLDER
        self._lock = threading.Lock()
        self._sizes: Counter[int] = Counter()
        with suppress(OSError):
            self._sizes.update(int(match[1]) for name in os.listdir(self._folder) if (match := _NAME.fullmatch(name)))

    def any_of_size(self, size: int) -> bool:
        return self._sizes[size] > 0

    def _file(self, size: int, revision: str) -> Path:
        return self._folder / f"{revision}-{size}.json"

    def get(self, size: int, revision: str) -> Enrichment:
        """Return a file's enrichment. Raises Unreadable for a damaged or newer record, which is left as it is."""
        file = self._file(size, revision)
        name = f"{FOLDER}/{file.name} in brain's data folder"
        try:
            stored = versioned.parse(file.read_bytes())
            return Enrichment(
                origin=tidy(stored.get("origin", "")),
                pages={_page(number): tidy(text) for number, text in stored.get("pages", {}).items()},
                shortfall=tidy(stored.get("shortfall", "")),
                description=tidy(stored.get("description", "")),
            )
        except (FileNotFoundError, NotADirectoryError):
            return Enrichment()
        except versioned.OtherVersion as error:
            raise Unreadable(f"Its stored text, {name}, is of another version; upgrade brain.") from error
        except (OSError, ValueError, AttributeError) as error:
            raise Unreadable(f"Its stored text, {name}, is damaged; correct that file, or move it away.") from error

    def update(self, size: int, revision: str, **changes: object) -> None:
        """Change some fields and keep the rest. Raises Unreadable or OSError."""
        file = self._file(size, revision)
        with self._lock:
            stored = asdict(self.get(size, revision)) | changes
            is_new = not file.exists()
            versioned.write(file, stored)
            if is_new:
                self._sizes[size] += 1

    def forget(self, size: int, revision: str) -> bool:
        """Delete a file's enrichment, and return whether it had one. Raises OSError."""
        with self._lock:
            try:
                self._file(size, revision).unlink()
            except FileNotFoundError:
                return False
            self._sizes[size] = max(self._sizes[size] - 1, 0)
            return True
