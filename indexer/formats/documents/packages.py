"""Looks into an office file's zip before it is converted, for what the converter would lose: slides and sheets."""

from __future__ import annotations

import html
import io
import re
import secrets
import zipfile
import zlib
from collections.abc import Callable

from indexer.formats.limits import MB, Limits
from indexer.formats.opening import Unreadable

DAMAGED = "It is damaged, or not what its suffix says; open it in its own program, and save a fresh copy."

_SHEET_NODES = 1_900_000
"""The converter refuses XML of two million elements and texts."""
_SLIDE_MARKER = f"slide{secrets.token_hex(8)}"
_PPTX_SHAPE = (
    '<p:sp xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
    f"<p:txBody><a:p><a:pPr><a:buNone/></a:pPr><a:r><a:t>{_SLIDE_MARKER}</a:t></a:r></a:p></p:txBody></p:sp>"
).encode()
# The converter puts a page's titles first.
_ODP_FRAME = (
    '<draw:frame xmlns:presentation="urn:oasis:names:tc:opendocument:xmlns:presentation:1.0" '
    'xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0" presentation:class="title">'
    f"<draw:text-box><text:p>{_SLIDE_MARKER}</text:p></draw:text-box></draw:frame>"
).encode()
_MARKER_LINE = re.compile(rf"(?m)^[#* ]*+{_SLIDE_MARKER}.*+\n*+")
_TOP_HEADING = re.compile(r"(?m)^##? ")
_SHAPE_TREE = re.compile(rb"<(?:\w+:)?spTree\b[^<>]*+>")
_SLIDE_ID = re.compile(rb"<(?:\w+:)?sldId\s[^<>]*?:id=")
_PAGE = re.compile(rb"(<draw:page(?:\s[^<>]*?)?)(/?)>")
_HIDDEN_ROW = re.compile(rb"""(<(?:\w+:)?row\s[^<>]*?)\bhidden=["'](?:1|true)["']""")
_COLLAPSED_ROW = re.compile(rb"""(<table:table-row\s[^<>]*?)table:visibility=["']\w+["']""")
_SHEET = re.compile(rb"<(?:(?:\w+:)?sheet|table:table)\s[^<>]*+>")
_SHEET_NAME = re.compile(rb"""[\s:]name=(["'])(.*?)\1""")
_HIDDEN_SHEET = re.compile(rb"""state=["'](?:hidden|veryHidden)""")


class Package:
    """The bytes to convert, and what is known of their places."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.shortfall = ""
        self.slides = 0
        self.only_sheet = ""
        """The name of a workbook's one sheet. The converter names sheets only if there are several."""

    def with_places(self, markdown: str) -> str:
        """Return the converted text with a heading for each slide or sheet."""
        if self.only_sheet and markdown.strip() and not markdown.startswith("## "):
            return f"## {self.only_sheet}\n\n{markdown}"
        before, *slides = _MARKER_LINE.split(markdown)
        if len(slides) < self.slides:
            self.shortfall = "Some of its slides are damaged, and were skipped; save a fresh copy."
        if not any(map(str.strip, slides)):
            return before
        sections = (f"## Slide {number}\n\n{_TOP_HEADING.sub('### ', text)}" for number, text in enumerate(slides, 1))
        return "".join([before, *sections])


def prepared(data: bytes, kind: str, limits: Limits) -> Package:
    """Check what the file expands to, and make it ready for the converter. Raises Unreadable."""
    package = Package(data)
    if not data.startswith(b"PK"):
        return package
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check(archive, limits)
            if kind in _PREPARERS and (changed := _PREPARERS[kind](archive, package)):
                package.data = _rewritten(archive, changed)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise Unreadable(DAMAGED) from error
    return package


def _check(archive: zipfile.ZipFile, limits: Limits) -> None:
    members = archive.infolist()
    if sum(member.file_size - member.compress_size for member in members) > limits.expanded_bytes:
        message = f"It expands by more than {limits.expanded_bytes / MB:,g} MB when unpacked; split it."
        raise Unreadable(message, "too_large")
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("It is encrypted; save a copy without a password.")


def _rewritten(archive: zipfile.ZipFile, changed: dict[str, bytes]) -> bytes:
    """Return the package with those parts replaced. Pictures and films hold no text, and are left empty."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            is_needed = name.lower().endswith((".xml", ".rels", "mimetype"))
            copy.writestr(name, changed.get(name) or (archive.read(name) if is_needed else b""))
    return file.getvalue()


def _parts_in(archive: zipfile.ZipFile, folder: str) -> dict[str, bytes]:
    names = (name for name in archive.namelist() if f"/{folder}/" in name and name.endswith(".xml"))
    return {name: archive.read(name) for name in names}


def _part_named(archive: zipfile.ZipFile, file_name: str) -> bytes:
    return next((archive.read(name) for name in archive.namelist() if name.endswith(f"/{file_name}")), b"")


def _mark_slides(archive: zipfile.ZipFile, package: Package) -> dict[str, bytes]:
    """The converter runs slides together, so each is given a first shape that shows where it starts."""
    package.slides = len(_SLIDE_ID.findall(_part_named(archive, "presentation.xml")))
    slides = _parts_in(archive, "slides")
    return {name: _SHAPE_TREE.sub(lambda tag: tag[0] + _PPTX_SHAPE, part, count=1) for name, part in slides.items()}


def _mark_pages(archive: zipfile.ZipFile, package: Package) -> dict[str, bytes]:
    def marked(page: re.Match[bytes]) -> bytes:
        return page[1] + b">" + _ODP_FRAME + (b"</draw:page>" if page[2] else b"")

    content, package.slides = _PAGE.subn(marked, archive.read("content.xml"))
    return {"content.xml": content}


def _show_xlsx_rows(archive: zipfile.ZipFile, package: Package) -> dict[str, bytes]:
    """The converter skips the rows that a filter hides for the moment."""
    package.only_sheet = _only_sheet(_part_named(archive, "workbook.xml"))
    sheets = _parts_in(archive, "worksheets")
    if not all(part.rstrip().endswith((b"worksheet>", b"/>")) for part in sheets.values()):
        package.shortfall = "One of its sheets is cut short; save a fresh copy."
    changed = {name: _HIDDEN_ROW.sub(rb"\1", part) for name, part in sheets.items() if b"hidden=" in part}
    for name, part in (sheets | changed).items():
        if start := _first_rows(part):
            changed[name] = start
            package.shortfall = "Only the first rows of a very large sheet are searchable; save it as CSV, or split it."
    return changed


def _first_rows(sheet: bytes) -> bytes:
    """Return the start of a sheet that the converter would refuse for its size, or nothing if it fits."""
    texts = sum(map(sheet.count, (b"</v>", b"</t>", b"</f>")))
    nodes = sheet.count(b"<") - sheet.count(b"</") + texts
    end = sheet.rfind(b"</row>", 0, len(sheet) * _SHEET_NODES // nodes) if nodes > _SHEET_NODES else -1
    return sheet[:end] + b"</row></sheetData></worksheet>" if end > 0 else b""


def _show_ods_rows(archive: zipfile.ZipFile, package: Package) -> dict[str, bytes]:
    content = archive.read("content.xml")
    package.only_sheet = _only_sheet(content)
    return {"content.xml": _COLLAPSED_ROW.sub(rb"\1", content)} if b"table:visibility=" in content else {}


def _only_sheet(xml: bytes) -> str:
    shown = [tag for tag in _SHEET.findall(xml) if not _HIDDEN_SHEET.search(tag)]
    name = _SHEET_NAME.search(shown[0]) if len(shown) == 1 else None
    return html.unescape(name[2].decode(errors="replace")) if name else ""


_PREPARERS: dict[str, Callable[[zipfile.ZipFile, Package], dict[str, bytes]]] = {
    "pptx": _mark_slides,
    "odp": _mark_pages,
    "xlsx": _show_xlsx_rows,
    "ods": _show_ods_rows,
}
