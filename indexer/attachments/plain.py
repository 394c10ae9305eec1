"""Some callers still import this from here."""

from indexer.attachments.formats.text import tidy

__all__ = ["tidy"]
