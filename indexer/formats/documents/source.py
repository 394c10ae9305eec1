"""Reads a document as it stands, such as an Org or a TeX file."""

from __future__ import annotations

from indexer.formats.documents.draft import Draft
from indexer.formats.reading import Source, Text
from indexer.formats.text import decoded


def read(source: Source) -> Text:
    draft = Draft(source.limits)
    text = draft.written(decoded(source.file.read()))
    return Text([text], withheld=draft.withheld)
