"""Reads the text that a browser would show of HTML, with markdownify. It loads and runs nothing. Runs in the child."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.dammit import EncodingDetector
from bs4.element import PreformattedString
from markdownify import MarkdownConverter

from indexer.formats.documents.draft import Draft
from indexer.formats.reading import Source, Text
from indexer.formats.text import decoded

_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "title", "iframe", "object", "select", "rp"})
_BLOCKS = frozenset(
    {"header", "footer", "nav", "main", "aside", "figure", "address", "details", "summary", "form", "center", "legend"}
)
_TABLE_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th"})
_NO_CELL_HOLDS = ["table", "h1", "h2", "h3", "pre"]
_NOT_DISPLAYED = re.compile(r"(?i)(?<![\w-])display\s*:\s*none")
_ADDRESS = re.compile(r"(?i)(?:https?://|mailto:)[^\s()<>]{1,200}")
# A browser also shows what follows the end tags, and fonts that are never closed nest ever deeper.
_NEEDLESS_TAGS = re.compile(r"(?i)</(?:body|html)\s*>|</?font\b(?![^<>]*display)[^<>]*>")
_BLANK_LINES = re.compile(r"\n(?:[ \xa0]*+\n){2,}+")
_MOST_SPAN = 100
_MOST_DEPTH = 20_000

warnings.simplefilter("ignore", UnusualUsageWarning)


def read(source: Source) -> Text:
    data = source.file.read()
    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    draft = Draft(source.limits)
    return draft.finish(as_markdown(decoded(data, declared or ""), draft, with_title=True))


def as_markdown(page: str, draft: Draft, *, with_title: bool = False) -> str:
    """Convert HTML. `with_title` puts its title first, unless a heading says the same."""
    # The converter recurses, and old pages open a tag for each line and close none.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _MOST_DEPTH))
    soup = BeautifulSoup(_NEEDLESS_TAGS.sub("", page), "lxml", huge_tree=True)
    title = " ".join(soup.title.get_text().split()) if with_title and soup.title else ""
    _simplify(soup)
    converter = _Converter(draft)
    markdown = _BLANK_LINES.sub("\n\n", converter.convert_soup(soup)).strip()
    return f"# {title}\n\n{markdown}" if title and f"# {title}\n" not in f"{markdown}\n" else markdown


def _simplify(soup: BeautifulSoup) -> None:
    """Empty what is not shown, and make plain blocks of the tables that only lay out a page."""
    for node in list(soup.descendants):
        if isinstance(node, PreformattedString):
            node.extract()
        elif not isinstance(node, Tag):
            continue
        elif _is_unseen(node):
            node.clear()
            node.name = "span"
        elif node.name in _BLOCKS:
            node.name = "div"
        elif node.name == "table" and _is_layout(node):
            _unframe(node)


def _is_unseen(tag: Tag) -> bool:
    # Some pages hide their whole body until a script has run.
    if tag.name in ("html", "body"):
        return False
    is_hidden = tag.get("hidden") not in (None, "until-found")
    return tag.name in _UNSEEN or is_hidden or bool(_NOT_DISPLAYED.search(str(tag.get("style", ""))))


def _is_layout(table: Tag) -> bool:
    if table.get("role") == "presentation" or table.find(_NO_CELL_HOLDS):
        return True
    return len(table.find_all("tr", limit=2)) < 2


def _unframe(table: Tag) -> None:
    """Turn a table's own parts into plain blocks. A table within it stays one."""
    waiting = [table]
    while waiting:
        tag = waiting.pop()
        if tag.name in _TABLE_PARTS:
            tag.name = "div"
        waiting += [child for child in tag.children if isinstance(child, Tag) and child.name != "table"]


class _Converter(MarkdownConverter):
    """Leaves out escapes and emphasis, which would part the words of an exact search, and writes tables as grids."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(
            heading_style="atx",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            strip=["b", "strong", "i", "em", "video"],
            wrap=True,
            wrap_width=None,
        )
        self._draft = draft
        self._cells: dict[int, str] = {}
        self._items: dict[int, int] = {}

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        address = str(el.get("href", ""))
        label = text.strip()
        is_bare = label in ("", address.removeprefix("mailto:")) or "\n" in label or "_noformat" in parent_tags
        if is_bare or not _ADDRESS.fullmatch(address):
            return text
        return text.replace(label, f"[{label}]({address})", 1)

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f" {alt} " if (alt := str(el.get("alt", "")).strip()) else ""

    def convert_button(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f" {text} "

    def convert_br(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f" {text}" if "_inline" in parent_tags else f" \n{text}"

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        """The library counts an item's siblings anew for each, which takes minutes in a long list."""
        marker = "- "
        if el.parent and el.parent.name == "ol":
            number = self._items.get(id(el.parent), _number(el.parent, "start"))
            self._items[id(el.parent)] = number + 1
            marker = f"{number}. "
        return marker + text.strip().replace("\n", "\n" + " " * len(marker)) + "\n" if text.strip() else ""

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        if "table" not in parent_tags or "tr" not in parent_tags:
            return f" {text} "
        self._cells[id(el)] = text
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: Any) -> str:
        """`text` is what stands outside the cells, such as a caption."""
        return f"\n\n{text.strip()}\n\n{self._draft.table(self._rows(el))}\n\n"

    def _rows(self, table: Tag) -> Iterator[list[str]]:
        """Yield each row's cells, with empty ones where a cell spans several rows or columns."""
        covered_until: dict[int, int] = {}
        for number, row in enumerate(table.find_all("tr")):
            cells: list[str] = []
            for cell in (node for node in row.descendants if isinstance(node, Tag) and id(node) in self._cells):
                while covered_until.get(len(cells), 0) > number:
                    cells.append("")
                columns = range(len(cells), len(cells) + min(_number(cell, "colspan"), _MOST_SPAN))
                covered_until |= dict.fromkeys(columns, number + _number(cell, "rowspan"))
                cells += [self._cells.pop(id(cell)), *[""] * (len(columns) - 1)]
            yield cells


def _number(tag: Tag, attribute: str) -> int:
    written = str(tag.get(attribute, "")).strip()
    return max(int(written[:9]), 1) if written.isdecimal() else 1
