"""A piece of Markdown as one line of plain text, for a preview. The piece may start or end within any markup."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import pyromark

from indexer.notes.comments import find_comments
from indexer.notes.dialect import Dialect
from indexer.notes.inline_fields import FIELD_START
from indexer.notes.layout import QUERY_LANGUAGES
from indexer.notes.lines import blank, with_newlines
from indexer.notes.links import wikilinks
from indexer.notes.markers import BLOCK_ID
from indexer.notes.names import printable

Wanted = Callable[[str], bool]
"""Whether a text that a preview would leave out has to be shown, as it holds a word of the query."""

_OPTIONS = pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_STRIKETHROUGH
_BLOCKS = ("Paragraph", "Heading", "Item", "CodeBlock", "HtmlBlock")
_INDENT = re.compile(r"(?m)^[ \t]+")
_TABLE_ROW = re.compile(r"(?m)^\|(?:[-:| ]+$|(.*?)\|?[ \t]*$)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_FIELD = re.compile(rf"{FIELD_START}(?: +(.*)|$)")
_SHORTEST_PROSE = 60
"""A field's value of so many characters is prose, such as a description."""
_ADDRESS = re.compile(r"https?://(?:www\.)?([^\s/?#]+)\S*")
_LEAD = re.compile(r"^(?:\[.\]|\[![\w|-]+\][+-]?|\[\^[^\]]+\]:) ")
_LEFTOVERS = re.compile(r"\[\^[^\]\s]+\]|!?\[\[|\]\]|\]\(\S*|\*\*|(?<!\s)==|==(?!\s)|%%|<!--|-->")
_INLINE_FOOTNOTE = re.compile(r" ?\^\[([^\[\]]+)\]")
_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_SENTENCE_ENDS = tuple(".!?:;,…。！？›")


class _Block(NamedTuple):
    text: str
    is_heading: bool


def plain_line(markdown: str, dialect: Dialect, is_wanted: Wanted) -> str:
    """Return the prose, without the headings that open it. That is "" if it has only headings, embeds and addresses."""
    source = printable(with_newlines(markdown))
    comments = find_comments(source, percent=dialect.has_percent_comments).in_order()
    source = blank(source, [span for span in comments if not is_wanted(source[slice(*span)])])
    # A piece from deep in a list would be code to the parser, and rows without their header no table.
    source = _INDENT.sub("", with_labels(BLOCK_ID.sub("", source), dialect))
    source = _TABLE_ROW.sub(_as_paragraph, source)
    if dialect.block_reference:
        source = dialect.block_reference.sub("", source)

    def says_something(field: re.Match[str]) -> bool:
        return is_wanted(field[0]) or len(field[2] or "") >= _SHORTEST_PROSE

    with_few_fields = _FIELD.sub(lambda field: _as_item(field) if says_something(field) else "", source)
    return _prose(with_few_fields, is_wanted) or _prose(_FIELD.sub(_as_item, source), is_wanted)


def _as_item(field: re.Match[str]) -> str:
    return f"- {field[1]}: {field[2]}\n" if field[2] else ""


def _prose(source: str, is_wanted: Wanted) -> str:
    blocks = [block for block in _blocks(source, is_wanted) if block.text]
    prose = [place for place, block in enumerate(blocks) if not block.is_heading]
    if not prose:
        return ""
    return joined(f"{text} ›" if is_heading else text for text, is_heading in blocks[prose[0] : prose[-1] + 1])


def with_labels(text: str, dialect: Dialect) -> str:
    """Put in each wikilink's place what a reader sees of it. An embed is no text, and goes."""
    for link in reversed(list(wikilinks(text, dialect, own=True))):
        label = link.label or " › ".join(filter(None, [link.target, link.part]))
        text = text[: link.span[0]] + ("" if link.embed else label) + text[link.span[1] :]
    return text


def without_addresses(text: str, is_wanted: Wanted) -> str:
    """Shorten each address to its host. A text that is nothing but an address goes."""
    if _ADDRESS.fullmatch(text) and not is_wanted(text):
        return ""
    return _ADDRESS.sub(lambda address: address[1], text)


def joined(blocks: Iterable[str]) -> str:
    """Put blocks on one line, with a dot between two that no punctuation parts."""
    line = ""
    for block in filter(None, blocks):
        if line:
            line += " " if line.endswith(_SENTENCE_ENDS) else " · "
        line += block
    return line


def _as_paragraph(row: re.Match[str]) -> str:
    cells = map(str.strip, _CELL_BORDER.split(row[1] or ""))
    return f"\n{', '.join(filter(None, cells))}\n"


def _blocks(source: str, is_wanted: Wanted) -> Iterator[_Block]:
    text = ""
    picture_start = 0
    language = ""
    events: Any = pyromark.events(source, options=_OPTIONS)
    for event in events:
        kind, value = named(event)
        tag, about = named(value) if kind in ("Start", "End") else ("", None)
        if tag in _BLOCKS:
            if language not in QUERY_LANGUAGES or is_wanted(text):
                shown = text if tag == "CodeBlock" and kind == "End" else _without_markup(text)
                is_heading = tag == "Heading" and kind == "End"
                yield _Block(without_addresses(" ".join(shown.split()), is_wanted), is_heading)
            text = ""
            language = named(about)[1] if tag == "CodeBlock" and kind == "Start" else ""
        elif tag == "Image" and kind == "Start":
            picture_start = len(text)
        elif tag == "Image" and not is_wanted(text[picture_start:]):
            text = text[:picture_start]
        else:
            text += _text_of(kind, value)


def _without_markup(text: str) -> str:
    """Take out the markup that the parser does not know, or that the piece's edge has cut."""
    return _LEFTOVERS.sub("", _INLINE_FOOTNOTE.sub(r" (\1)", _LEAD.sub("", text)))


def _text_of(kind: str, value: Any) -> str:
    match kind:
        case "Text" | "Code":
            return str(value)
        case "InlineMath" | "DisplayMath":
            return f"${value}$"
        case "Html" | "InlineHtml":
            return _HTML_TAG.sub(" " if kind == "Html" or value.startswith("<br") else "", value)
        case "SoftBreak" | "HardBreak":
            return " "
    return ""


def named(item: Any) -> tuple[str, Any]:
    """The parser gives an event or a tag as its name, or as a dict from its name to its value."""
    return (item, None) if isinstance(item, str) else next(iter(item.items()))
