"""Translates the failures of a model's child process into embedding errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from indexer.base.child import Cancelled, Died, Refused
from indexer.embedding.base import EmbeddingError, Stopped, UnknownModel


@contextmanager
def as_embedding_errors() -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise Stopped from None
    except Died as error:
        raise EmbeddingError(f"The model's process {error}. Check free memory and disk.") from error
    except Refused as error:
        kind = UnknownModel if error.kind == UnknownModel.__name__ else EmbeddingError
        raise kind(str(error)) from None
