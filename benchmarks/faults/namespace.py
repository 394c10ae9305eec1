"""Run a measure in Linux namespaces of its own, where its mounts and limits touch no other process."""

from __future__ import annotations

import os
import pickle
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.faults.trials import expect
from benchmarks.findings import Findings
from benchmarks.run import Run

_UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")


def is_available() -> bool:
    if not all(map(shutil.which, ("unshare", "mount", "umount"))):
        return False
    return subprocess.run([*_UNSHARE, "mount", "--version"], capture_output=True).returncode == 0


def _identity() -> str:
    return os.readlink("/proc/self/ns/user")


class Namespace:
    """Can be made only away from the namespace that the benchmarks were started in."""

    def __init__(self, outer: str) -> None:
        expect(_identity() != outer, "The namespaces were not entered.")

    def limit(self, name: str, value: int) -> None:
        Path("/proc/sys/user", name).write_text(str(value), encoding="ascii")

    def loopback(self) -> None:
        expect([name for _, name in socket.if_nameindex()] == ["lo"], "The network is not one of its own.")
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    def mount(self, place: Path, *how: str) -> None:
        place.mkdir(exist_ok=True)
        subprocess.run(["mount", "--no-mtab", *how, str(place)], check=True)

    def unmount(self, place: Path) -> None:
        subprocess.run(["umount", "--no-mtab", "--lazy", str(place)], check=True)

    @contextmanager
    def disk(self, place: Path, megabytes: int) -> Iterator[Path]:
        self.mount(place, "-t", "tmpfs", "-o", f"size={megabytes}m", "none")
        try:
            yield place
        finally:
            self.unmount(place)


def apart(measure: Callable[[Run, Namespace], Findings], run: Run, *, network: bool = False) -> Findings:
    """With `network`, it has a network of its own too, which leads nowhere."""
    expect(is_available(), "This needs Linux, the unshare command, and leave to make user namespaces.")
    command = [*_UNSHARE, *["--net"] * network, sys.executable, "-m", __name__]
    job = pickle.dumps((measure, run, _identity()))
    done = subprocess.run(command, input=job, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2])
    expect(not done.returncode, "The measure broke off; see above.")
    findings: Findings = pickle.loads(done.stdout)
    return findings


def _serve() -> None:
    measure, run, outer = pickle.load(sys.stdin.buffer)
    pickle.dump(measure(run, Namespace(outer)), sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
