"""An install that outlives the client which began it: `python -m installer.background FOLDER`.

Beside the environment's folder lie its lock, its log, and a file that names the present step.
"""

import hashlib
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from brain.client.relay import DETACHED
from installer.environment import TORCH_INDEX, Environment, InstallError
from installer.lock import LOCK, ROOT

_LOG_TAIL_CHARS = 600


class Install:
    """The install of one environment, as any process sees it."""

    def __init__(self, folder: Path) -> None:
        self.environment = Environment(folder)
        self.log = folder.with_name(f"{folder.name}.log")
        self._lock = folder.with_name(f"{folder.name}.lock")
        self._step = folder.with_name(f"{folder.name}.step")
        self._stamp = folder / "installed"
        # The environment runs the code where it lies, so a new place needs an install too.
        inputs = [LOCK.read_bytes(), (ROOT / "pyproject.toml").read_bytes(), os.fsencode(ROOT)]
        self._checksum = hashlib.sha256(b"\0".join(inputs)).hexdigest()

    @property
    def is_done(self) -> bool:
        return _text(self._stamp) == self._checksum and self.environment.python.exists()

    @property
    def is_running(self) -> bool:
        with _locked(self._lock, seconds=0.2) as is_ours:
            return not is_ours

    @property
    def step(self) -> str:
        return _text(self._step).partition("\n")[0] or "starting"

    @property
    def last_words(self) -> str:
        return _text(self.log).strip()[-_LOG_TAIL_CHARS:] or "It was interrupted."

    def start(self) -> None:
        """Start the install, unless it is running. Returns once it has begun. Raises OSError."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        if self.is_running:
            return
        # The relay leaves at once, so the install is no descendant of the client's, and does not end with it.
        relay = [sys.executable, "-m", "brain.client.relay", str(self._step)]
        command = [*relay, sys.executable, "-m", "installer.background", str(self.environment.folder)]
        with self.log.open("wb") as log:
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=ROOT,
                start_new_session=True,
                creationflags=DETACHED,
            )

    def run(self) -> None:
        """Install in this process, unless another does. Raises InstallError."""
        with _locked(self._lock, seconds=2) as is_ours:
            if is_ours and not self.is_done:
                self._report("starting")
                self._stamp.unlink(missing_ok=True)
                self.environment.install((), os.environ.get("TORCH_INDEX") or TORCH_INDEX, self._report)
                self._stamp.write_text(self._checksum, encoding="utf-8")

    def _report(self, step: str) -> None:
        # The time makes the file differ from any earlier one, which is what the relay waits for.
        self._step.write_text(f"{step}\n{time.time()}", encoding="utf-8")


@contextmanager
def _locked(file: Path, seconds: float) -> Iterator[bool]:
    """Yield whether the lock was had. SQLite's is the standard library's one file lock for all systems."""
    with ExitStack() as stack:
        try:
            database = stack.enter_context(closing(sqlite3.connect(file, timeout=seconds, isolation_level=None)))
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(f"{file}: {error}") from error
            is_ours = False
        else:
            is_ours = True
        yield is_ours


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace")
    return ""


if __name__ == "__main__":
    try:
        Install(Path(sys.argv[1])).run()
    except (InstallError, OSError) as error:
        sys.exit(str(error))
