"""One model's vectors in a LanceDB table that machines share. It only grows, and may hold a key twice."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from indexer.base.network import travels_unencrypted
from indexer.embedding.base import S3_VARIABLES, Vectors
from indexer.stores.vector_table import Keys, as_arrays, as_table, connect, schema_of

_FORMAT = 1
_ROWS_AT_ONCE = 4096
_COMPACT_AFTER = 100
_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# The next round tries again, so a request need not insist.
_PATIENCE = {"connect_timeout": "3s", "timeout": "120s", "client_max_retries": "1", "download_retry_count": "1"}


class SharingError(Exception):
    """The message names the cause and the fix, and holds no credential."""


def storage_options(url: str, *, allow_http: bool) -> dict[str, str]:
    """Return the options for LanceDB's S3 client. All are spelled out, or it would ask a cloud's metadata address."""
    if not url.startswith("s3://"):
        if not os.path.isdir(url):
            raise SharingError("It is not a folder. Create it, or mount its drive.")
        return {}
    for name in S3_VARIABLES:
        if not os.environ.get(name, "").strip():
            os.environ.pop(name, None)  # The client reads these too, and takes a blank one for a value.
    key, secret, token, region, default_region, *addresses = (os.environ.get(name, "").strip() for name in S3_VARIABLES)
    region = region or default_region or "us-east-1"
    address = next(filter(None, addresses), "")
    if not (key and secret):
        raise SharingError("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and run `brain reindex` there.")
    if address and not re.fullmatch(r"https?://[^@\s]+", address):
        raise SharingError("AWS_ENDPOINT_URL must be an http or https address with no password in it.")
    if travels_unencrypted(address) and not allow_http:
        raise SharingError(
            "AWS_ENDPOINT_URL is plain http to another machine, so vectors would travel unencrypted. "
            "Use https or, on a network that you trust, add `allow_http = true` to [vectors] in config.toml."
        )
    options = {"aws_access_key_id": key, "aws_secret_access_key": secret, "aws_session_token": token}
    options |= {"aws_region": region, "aws_endpoint": address, "allow_http": str(address.startswith("http:")).lower()}
    return {name: value for name, value in options.items() if value} | _PATIENCE


class SharedVectors:
    """The shared table, for use by one thread. Every method may raise SharingError."""

    def __init__(self, url: str, identity: str, dimensions: int, *, allow_http: bool = False) -> None:
        self._url = url
        self._name = f"{identity}-{_FORMAT}"
        self._dimensions = dimensions
        self._allow_http = allow_http
        self._forget()

    def _forget(self) -> None:
        self._database: Any = None
        self._table: Any = None
        self._version = 0
        self.keys: Keys = np.zeros(0, np.int64)
        """The keys that the table had at the last `refresh`."""
        self._row_ids = np.zeros(0, np.uint64)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            is_unreachable = self._url.startswith("s3://") and self._database is None
            self._forget()  # The next try reads the credentials again.
            # A panic in Rust is no Exception.
            if isinstance(error, SharingError | KeyboardInterrupt | SystemExit):
                raise
            raise SharingError(_explain(error, is_unreachable=is_unreachable)) from None

    def refresh(self) -> None:
        """Learn which keys are there now."""
        with self._guarded():
            options = storage_options(self._url, allow_http=self._allow_http)
            if self._table is not None:
                self._table.checkout_latest()
            else:
                self._database = connect(self._url, options)
                try:
                    self._table = self._database.open_table(self._name)
                except ValueError:  # There is no such table yet. A store that fails raises other errors.
                    return
            if self._table.schema != schema_of(self._dimensions):
                raise SharingError(f"Its table {self._name} is not one of brain's. Choose another place.")
            if (version := self._table.version) != self._version:
                listed = self._table.search().select(["key"]).with_row_id(True).limit(None).to_arrow()
                self.keys = listed["key"].to_numpy()
                self._row_ids = listed["_rowid"].to_numpy()
                self._version = version

    def get(self, keys: Keys) -> Iterator[tuple[Keys, Vectors]]:
        """Return the table's vectors for these keys, a part at a time. Any that is not of unit length is left out."""
        rows = self._row_ids[np.isin(self.keys, keys)]
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            with self._guarded():
                table = self._table.take_row_ids(rows[start : start + _ROWS_AT_ONCE].tolist()).to_arrow()
                parts = [as_arrays(batch, self._dimensions) for batch in table.combine_chunks().to_batches()]
            for found, vectors in parts:
                sound = np.abs(np.linalg.norm(vectors, axis=1) - 1) < 0.01
                yield found[sound], vectors[sound]

    def add(self, keys: Keys, vectors: Vectors) -> None:
        """Append vectors. Appends never conflict, so many machines may do this at once.

        Of two machines that create the table at once, one may fail or lose its rows. Its next round sends them again.
        """
        with self._guarded():
            if self._table is None:
                self._table = self._database.create_table(self._name, schema=schema_of(self._dimensions), exist_ok=True)
            self._table.add(as_table(keys, vectors))

    def compact_if_due(self) -> None:
        """Join the small files of many appends. Every row stays, and the old files stay for a week, for readers."""
        files = np.unique(self._row_ids >> np.uint64(32))  # The upper half of a row's id names its file.
        if len(files) >= _COMPACT_AFTER + len(self.keys) // 500:
            with suppress(SharingError), self._guarded():  # Another machine may be at it.
                self._table.optimize()


def _explain(error: BaseException, *, is_unreachable: bool) -> str:
    """Return the cause and the fix. LanceDB passes on what S3 answered only as part of its message."""
    text = " ".join(str(error).split())
    for secret in filter(None, (os.environ.get(name, "").strip() for name in _SECRETS)):
        text = text.replace(secret, "…")
    if code := re.search(r"<Code>(\w+)</Code>", text) or re.search(r"status(?: code)?: (\d{3})", text):
        return f"It answered {code[1]}. Check the bucket, the region, the credentials and their rights."
    if is_unreachable:
        return "It cannot be reached. Check the network and AWS_ENDPOINT_URL."
    return f"{text[:200] or type(error).__name__}. Check that it can be read and written."
