"""What a file is known by in another folder, and which of its text is only an app's or a template's."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterable

from indexer.notes.names import file_name

# An app that renames a folder rewrites the folders in links, and may add a label. A web address is left whole.
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|#/\n]*+/)*+([^\[\]|\n]*+)(?:\|[^\[\]\n]*+)?\]\]")
_MARKDOWN_LINK = re.compile(r"\]\(<?(?![a-z]++:)(?:[^\[\]/\n]{0,300}/){0,64}?([^/()<>\n]{0,300}+)>?\)")
# Headings, usual or empty properties, and Excalidraw's banner.
_STOCK_LINE = re.compile(r"(?i)#{1,6}\s.*|(?:title|date|created|modified|updated|tags|\w+-plugin):.*|[\w-]++:\W*|==⚠.*")
_NOT_PROSE = re.compile(r"(?s)\[\[[^\[\]\n]*+\]\]|%%\s++(?:#++ Drawing|kanban:settings).*")
_PLACEHOLDER = re.compile(r"\{\{[^{}\n]*+\}\}|<%[^%\n]*+%>")
# An empty file, a canvas of under 100 bytes, a base, and what Windows leaves in folders.
STOCK_ATTACHMENT = re.compile(r".*:0|.*\.canvas:\d\d?|(?:.*\.base|desktop\.ini|thumbs\.db):\d+")
_SPACING = b" \t\n\r\f\v"
_READ_CHARS = 200_000


def fingerprint_of(text: str) -> str:
    """A hash of the text, apart from its spacing and the folders in its links."""
    # A function replaces more quickly than a template does.
    bare = _MARKDOWN_LINK.sub(lambda link: f"]({link[1]})", _WIKILINK.sub(lambda link: f"[[{link[1]}]]", text))
    return hashlib.sha256(bare.encode(errors="replace").translate(None, _SPACING)).hexdigest()[:12]


def attachment_fingerprint(path: str, size: object) -> str:
    """An attachment is not read, so its name and size stand for its bytes."""
    return f"{file_name(path)}:{size}"


def written_lines(text: str) -> list[str]:
    """The note's lines that say more than a heading, a usual property or a link."""
    lines = map(str.strip, _NOT_PROSE.sub("", text[:_READ_CHARS]).splitlines())
    return [line for line in lines if re.search(r"[^\W_]", line) and not _STOCK_LINE.fullmatch(line)]


def lines_of_templates(texts: Iterable[bytes]) -> set[str]:
    """The lines of those texts that have a placeholder, such as `{{date}}`."""
    templates = (text.decode(errors="replace") for text in texts if b"{{" in text or b"<%" in text)
    lines = (line.strip() for text in templates for line in text.splitlines())
    return {_unfilled(_PLACEHOLDER.sub("", line)) if _PLACEHOLDER.search(line) else line for line in lines}


def is_from_template(line: str, title: str, template_lines: Collection[str]) -> bool:
    return line in template_lines or _unfilled(line.replace(title, "")) in template_lines


def _unfilled(line: str) -> str:
    """A line without the digits and signs that a template's placeholders may have become."""
    return "{{}}" + "".join(filter(str.isalpha, line))
