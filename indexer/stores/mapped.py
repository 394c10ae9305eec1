"""Large arrays of which a search reads little. They lie in a file without a name, and the system caches what it can."""

from __future__ import annotations

import math
import mmap
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 2**20


def zeros(shape: tuple[int, ...], folder: Path | None) -> NDArray[np.int16]:
    """Return an array in a file of that folder. With no folder, or no room there, it is in memory."""
    if folder is None:
        return np.zeros(shape, np.int16)
    size = math.prod(shape) * np.int16().nbytes
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            # The room is taken now, as a full disk would otherwise end the process at some later write.
            for _ in range(size // _BLOCK + 1):
                file.write(bytes(_BLOCK))
            file.flush()
            return np.ndarray(shape, np.int16, mmap.mmap(file.fileno(), size))
    except OSError:
        return np.zeros(shape, np.int16)


def release(array: NDArray[Any]) -> None:
    """Let go of the pages that were read or written. Their content stays in the file."""
    if sys.platform != "win32" and isinstance(array.base, mmap.mmap):
        array.base.madvise(mmap.MADV_DONTNEED)
