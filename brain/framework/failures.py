"""Turn whatever went wrong into the error that a caller is shown."""

from __future__ import annotations

import logging

from brain.base.errors import BrainError, Code, io_error
from indexer.base.errors import Damaged, VaultAway
from indexer.embedding.base import EmbeddingError
from indexer.formats.opening import Cause, Unreadable

log = logging.getLogger(__name__)

_CODES: dict[Cause, Code] = {
    "broken": Code.IO_ERROR,
    "unavailable": Code.IO_ERROR,
    "too_large": Code.TOO_LARGE,
    "timeout": Code.TOO_LARGE,
    "no_such_page": Code.INVALID_REQUEST,
    "no_model": Code.PROVIDER_UNAVAILABLE,
    "stopped": Code.BUSY,
}


def as_error(error: BaseException, path: str = "") -> BrainError:
    """`path` is that of the attachment that was being read, if any."""
    match error:
        case BrainError():
            return error
        case Unreadable():
            return BrainError(_CODES[error.cause], f"The file cannot be used. {error}", path=path)
        case VaultAway():
            return BrainError(Code.IO_ERROR, f"No note can be reached, as {error.strerror}. {error.fix}")
        case EmbeddingError():
            return BrainError(Code.PROVIDER_UNAVAILABLE, str(error))
        case OSError():
            return io_error(error, "use the vault or its index")
    log.error("A call failed", exc_info=error)
    if isinstance(error, Damaged):
        return BrainError(Code.IO_ERROR, "The index cannot be used. The owner can run `brain reindex --full`.")
    return BrainError(Code.INTERNAL, "brain has a fault. Report it with engine.log from its data folder.")
