"""Start the engine for a client on Windows, and leave: python -m brain.client.relay ADDRESS_FILE COMMAND...

A client there ends its server with every process that descends from it, and the engine serves other clients too.
"""

from __future__ import annotations

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

DETACHED = 0x08000200 if sys.platform == "win32" else 0  # CREATE_NO_WINDOW with CREATE_NEW_PROCESS_GROUP
BREAKAWAY = 0x01000000 if sys.platform == "win32" else 0  # CREATE_BREAKAWAY_FROM_JOB


def relay(address: Path, command: list[str]) -> int:
    """Return 0 once the engine listens, or its exit status if it ends first."""
    before = address.read_bytes() if address.exists() else None
    try:
        engine = subprocess.Popen(command, stdout=1, stderr=2, creationflags=DETACHED | BREAKAWAY)
    except PermissionError:  # The client's job lets no process leave it.
        engine = subprocess.Popen(command, stdout=1, stderr=2, creationflags=DETACHED)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return engine.wait(0.05)
        with suppress(OSError):
            if address.read_bytes() != before:
                return 0


if __name__ == "__main__":
    sys.exit(relay(Path(sys.argv[1]), sys.argv[2:]))
