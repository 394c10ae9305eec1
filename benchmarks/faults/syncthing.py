"""A vault under Syncthing: two instances that can reach nothing but each other."""

from __future__ import annotations

import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import quoteattr

from benchmarks.faults.answers import settle
from benchmarks.faults.namespace import Namespace, apart
from benchmarks.faults.outside import HIDDEN, RULES, expect_hidden, expect_told, secrets
from benchmarks.faults.trials import WRITING, Trials, expect, files, notes, save, soon
from benchmarks.findings import Findings
from benchmarks.run import Run
from benchmarks.sets import SEED

_PORTS = (22001, 22002)
_OPTIONS = {
    **dict.fromkeys(("globalAnnounceEnabled", "localAnnounceEnabled", "relaysEnabled", "natEnabled"), "false"),
    **dict.fromkeys(("crashReportingEnabled", "startBrowser"), "false"),
    "urAccepted": "-1",
    "autoUpgradeIntervalH": "0",
    "stunKeepaliveStartS": "0",
    "reconnectionIntervalS": "5",
}
_SYNC_SECONDS = 300


def syncthing(run: Run) -> Findings:
    """A vault under Syncthing"""
    expect(shutil.which("syncthing") and shutil.which("ip"), "This needs the commands syncthing and ip.")
    return apart(_syncthing, run, network=True)


def _syncthing(run: Run, namespace: Namespace) -> Findings:
    namespace.loopback()
    counted, count = Trials(), run.count(300, 10)
    texts = notes(random.Random(SEED), 30) | secrets(count) | RULES
    with run.fresh(texts, "none") as brain, brain.connect(*WRITING) as client, run.scratch() as folder:
        settle(client)
        (other := folder / "vault").mkdir()

        def in_step() -> bool:
            expect_hidden(client)
            try:
                return files(brain.vault) == files(other)
            except FileNotFoundError:
                return False

        with _pair(folder, (brain.vault, other)):
            soon(in_step, "both devices have the notes", _SYNC_SECONDS)
            with counted.one(f"The other device renames {count} denied notes and rewrites their links", HIDDEN):
                (other / "Private").rename(other / "Diary")
                save(other, secrets(count, "Diary"))
                soon(in_step, "the rename has arrived", _SYNC_SECONDS)
                expect_told(brain, client, "Diary")
            with counted.one("An agent moves a note with its links", "the other device gets all of it, and no more"):
                client.call("move_note", path="Folder-1/note-1.md", to="Moved/Elsewhere.md")
                soon(in_step, "the move has arrived", _SYNC_SECONDS)
                strays = [*other.rglob(".brain-*"), *other.rglob("*conflict*")]
                expect((other / "Moved/Elsewhere.md").exists() and not strays, f"It also got {strays}.")
            with counted.one("The other device deletes the rules file", HIDDEN):
                shutil.rmtree(other / ".brain")
                soon(lambda: in_step() and not (brain.vault / ".brain").exists(), "it is gone", _SYNC_SECONDS)
                expect_told(brain, client, "folder-meta.json")
    return counted.findings()


@contextmanager
def _pair(folder: Path, vaults: tuple[Path, Path]) -> Iterator[None]:
    homes = [f"--home={folder / str(port)}" for port in _PORTS]
    for home in homes:  # This only makes the keys.
        _run("generate", home, "--no-default-folder", "--skip-port-probing")
    devices = [_run("serve", home, "--device-id").strip() for home in homes]
    for port, vault in zip(_PORTS, vaults, strict=True):
        (vault / ".stfolder").mkdir()
        (folder / f"{port}/config.xml").write_text(_config(port, vault, devices), encoding="utf-8")
    with (folder / "syncthing.log").open("wb") as log:
        command = ["syncthing", "serve", "--no-browser", "--no-restart", "--no-upgrade"]
        running = [subprocess.Popen([*command, home], stdout=log, stderr=log) for home in homes]
    try:
        yield
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.wait()


def _run(*words: str) -> str:
    return subprocess.run(["syncthing", *words], capture_output=True, text=True, check=True).stdout


def _config(port: int, vault: Path, devices: list[str]) -> str:
    options = _OPTIONS | {"listenAddress": f"tcp://127.0.0.1:{port}"}
    addresses = zip(devices, _PORTS, strict=True)
    return "".join(
        [
            '<configuration version="36">',
            f'<folder id="notes" path={quoteattr(str(vault))} rescanIntervalS="5" fsWatcherEnabled="true"',
            ' fsWatcherDelayS="1">',
            *(f'<device id="{device}"/>' for device in devices),
            '<minDiskFree unit="%">0</minDiskFree></folder>',
            *(f'<device id="{device}"><address>tcp://127.0.0.1:{at}</address></device>' for device, at in addresses),
            '<gui enabled="false"/><options>',
            *(f"<{name}>{value}</{name}>" for name, value in options.items()),
            "</options></configuration>",
        ]
    )
