"""Reads office files and e-books with anydoc. Runs in the child process."""

from __future__ import annotations

import re

import anydoc

from indexer.formats.documents import packages
from indexer.formats.documents.draft import Draft
from indexer.formats.opening import Unreadable
from indexer.formats.reading import Source, Text

_SIGN = r"[!-/:-@\[-`{-~]"
_CODE_OR_TABLE = re.compile(
    r"(?ms)^[ >]*+(?P<fence>`{3,}+|\$\$)[^`$\n]*+\n.*?^[ >]*+(?P=fence)$"
    r"|^(?P<table>\|[^\n]*+\n\| :?---[^\n]*+(?:\n\|[^\n]*+)*+)"
)
_INLINE = re.compile(
    r"(?=[\\`*<&\[])(?:"
    # Without its backslash, such a line would open a block.
    r"(?P<kept>(?<![^\n])\\(?:[#<=]|[-`~](?=\\?[-`~])))"
    rf"|\\(?P<escaped>{_SIGN}|\n)"
    r"|(?P<code>(?P<ticks>`++)[^\n]{1,500}?(?P=ticks))"
    r"|(?P<stars>\*{1,3}+)(?P<stressed>(?!\s)(?:\\.|[^*\\\n])++)(?P=stars)"
    r"|\[(?P<label>(?:\\.|[^\[\]\\\n])++)\]\(#[^()\n]*+\)"
    r'|<a id="[^"\n]*+"></a>(?:\n\n)?'
    r"|(?P<ampersand>&amp;)"
    r"|(?P<line_break><br>))"
)
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_MAY_HOLD_MARKUP = re.compile(r"[\\`*<&\[]")


def read(source: Source) -> Text:
    data = source.file.read()
    # People rename files, so the content decides where it can.
    kind = anydoc.format_from_bytes(data) or anydoc.format_from_extension(source.suffix)
    if kind == "pdf":
        raise Unreadable("It is a PDF under another suffix; rename it to end in .pdf.")
    draft = Draft(source.limits)
    package = packages.prepared(data, kind or "", source.limits)
    markdown = package.with_places(_plain(_converted(package.data, kind), draft))
    draft.shortfall = draft.shortfall or package.shortfall
    return draft.finish(markdown)


def _converted(data: bytes, kind: anydoc.Format | None) -> str:
    try:
        return anydoc.to_markdown_bytes(data, kind, ocr="reject")  # The other choice would upload the file.
    except anydoc.EncryptedError as error:
        raise Unreadable("It is encrypted; save a copy without a password or copy protection.") from error
    except anydoc.ResourceLimitError as error:
        message = f"It is past the converter's limit {error.limit}; split it, or save a large sheet as CSV."
        raise Unreadable(message, "too_large") from error
    except anydoc.ConvertError as error:
        raise Unreadable(packages.DAMAGED) from error


def _plain(markdown: str, draft: Draft) -> str:
    """Return the text as a reader sees it and would search for it: with no escapes, emphasis or anchors."""
    pieces = []
    done = 0
    for block in _CODE_OR_TABLE.finditer(markdown):
        pieces.append(_without_markup(markdown[done : block.start()]))
        pieces.append(_table(block["table"], draft) if block["table"] else block[0])
        done = block.end()
    return "".join([*pieces, _without_markup(markdown[done:])])


def _table(markdown: str, draft: Draft) -> str:
    header, _, *rows = markdown.split("\n")
    return draft.table(map(_cells, [header, *rows]))


def _cells(row: str) -> list[str]:
    if not _MAY_HOLD_MARKUP.search(row):
        return row.split("|")[1:-1]
    return [_without_markup(cell) for cell in _CELL_EDGE.split(row)[1:-1]]


def _without_markup(text: str) -> str:
    return _INLINE.sub(_shown, text)


def _shown(markup: re.Match[str]) -> str:
    if inner := markup["stressed"] or markup["label"]:
        return _without_markup(inner)
    if markup["ampersand"]:
        return "&"
    if markup["line_break"]:
        return " "
    return markup["kept"] or markup["escaped"] or markup["code"] or ""
