"""A real S3 server on loopback, for the tests and the benchmark of shared vectors: SeaweedFS, with telemetry off."""

from __future__ import annotations

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from benchmarks.rpc import wait_until
from benchmarks.sets import BenchmarkError

NOT_INSTALLED = "SeaweedFS's `weed` is not on the PATH. Install it, for one from conda-forge (seaweedfs)."
_BUCKET = "team"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def is_installed() -> bool:
    return shutil.which("weed") is not None


class ObjectStore:
    """Its data lies in `folder`. Leaving the `with` block ends it."""

    url = f"s3://{_BUCKET}"

    def __init__(self, folder: Path) -> None:
        if not is_installed():
            raise BenchmarkError(NOT_INSTALLED)
        self._folder, self._secret = folder, secrets.token_hex(20)
        with ExitStack() as stack:
            listening = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _PORTS]
            self._ports = {name: each.getsockname()[1] for name, each in zip(_PORTS, listening, strict=True)}

    def environment(self, user: str = "writer") -> dict[str, str]:
        """The variables of a "writer" or a "reader"."""
        return {
            "AWS_ACCESS_KEY_ID": f"{user}{self._secret[:12]}",
            "AWS_SECRET_ACCESS_KEY": self._secret[::-1],
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
        }

    def __enter__(self) -> Self:
        identities = []
        for user, actions in (("writer", ["Admin", "Read", "List", "Write"]), ("reader", ["Read", "List"])):
            key, secret, *_ = self.environment(user).values()
            credentials = [{"accessKey": key, "secretKey": secret}]
            identities.append({"name": user, "credentials": credentials, "actions": actions})
        (self._folder / "s3.json").write_text(json.dumps({"identities": identities}), encoding="utf-8")
        options: dict[str, object] = {
            "dir": ".",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": 0,
            "s3": "true",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "filer.localSocket": "filer.sock",
            "s3.localSocket": "s3.sock",
            **self._ports,
        }
        command = ["weed", "-logtostderr", "server", *(f"-{name}={value}" for name, value in options.items())]
        with (self._folder / "weed.log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        try:
            wait_until(self._make_bucket, f"SeaweedFS answers (see {self._folder / 'weed.log'})", limit=120, pause=0.2)
        except BaseException:
            self.__exit__()
            raise
        return self

    def _make_bucket(self) -> bool:
        """A first file makes it, and shows that every part of the server is up."""
        if self._process.poll() is not None:
            raise BenchmarkError(f"SeaweedFS ended at once. See {self._folder / 'weed.log'}.")
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", self._ports["filer.port"], timeout=30)) as filer:
            socket.create_connection(("127.0.0.1", self._ports["s3.port"]), 1).close()
            filer.request("PUT", f"/buckets/{_BUCKET}/ready", b"ready" * 1000)
            return filer.getresponse().status == HTTPStatus.CREATED
        return False

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        for name, port in self._ports.items():  # It makes these unasked.
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)
