"""Some callers still import this from here."""

from indexer.attachments.formats.opening import Unreadable

__all__ = ["Unreadable"]
