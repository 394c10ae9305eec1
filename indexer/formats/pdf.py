"""Reads and shows a PDF's pages. Runs in the child process."""

from __future__ import annotations

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from indexer.formats.limits import Limits
from indexer.formats.opening import Unreadable
from indexer.formats.reading import Recognised, Source, Text
from indexer.formats.text import tidy

if TYPE_CHECKING:
    from PIL.Image import Image

# Scanners stamp a page number or their own name on pages that are otherwise a picture.
STAMP_CHARACTERS = 100
_LIGATURES = re.compile("[\ufb00-\ufb06]")
# PDFium joins a word that was split at a line's end, and leaves one of these markers in it.
_SOFT_HYPHENS = re.compile("[\x02\xad\ufffe](?:\r\n)?")
_BREAK = "\xad"
_DOUBT = "\x02"
_ENDING = re.compile(r"\w{0,3}(?:[st]ion|ment|ture|ness|[ai]ble|ing|ity|ities|ous|ive|ical|ally)(?:s|al|ly)?")
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]{{1,60}}+){_BREAK}([\w-]{{1,60}})")
_WORD = re.compile(rf"[\w{_BREAK}-]+")
_HYPHENATED_STARTS = frozenset({"well", "self", "non", "cross", "half", "quasi", "semi"})
# The rows of dots in a table of contents would fill an agent's budget.
_LEADERS = re.compile(r"(?:\. ?){6,}")
_MOST_ANNOTATIONS = 2000
_NO_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)
_DRAWN_TEXTS = (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP)


def read(source: Source) -> Text:
    with _document(source.file) as pdf:
        pages, shortfall = _pages(pdf, source.limits)
    return Text(rejoined(pages), shortfall)


def preview(source: Source, page: int) -> tuple[Image, int]:
    from indexer.formats.pictures import PREVIEW_SIDE  # Reading text needs no Pillow.

    with _document(source.file) as pdf:
        return _render(pdf, page, PREVIEW_SIDE), len(pdf)


def recognise(source: Source) -> Recognised:
    """OCR reads only the pages that have no text of their own."""
    from indexer.formats import ocr

    found: dict[int, str] = {}
    with _document(source.file) as pdf:
        scans = list(_scanned(pdf, source.limits))
        chosen = scans[: source.limits.scanned_pages]
        for done, page in enumerate(chosen):
            source.step(done, len(chosen))
            if text := ocr.text_in(_render(pdf, page, ocr.SIDE)):
                found[page] = text
    return Recognised(found, ocr.shortfall(len(scans), source.limits))


@contextmanager
def _document(file: BinaryIO) -> Iterator[pdfium.PdfDocument]:
    try:
        opened = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("It is encrypted; save a copy without a password.") from error
        raise Unreadable("It is damaged, or not a PDF; download or export it again.") from error
    with closing(opened):
        with suppress(pdfium.PdfiumError):
            opened.init_forms()
        yield opened


def _filled_in(pdf: pdfium.PdfDocument, index: int) -> pdfium.PdfPage:
    """Return the page, with what was typed in its form as part of its text. Only the copy in memory changes."""
    if pdf.formenv:
        with closing(pdf[index]) as page, suppress(pdfium.PdfiumError):
            page.flatten()
    return pdf[index]


def _annotated_text(pdf: pdfium.PdfDocument, index: int) -> str:
    """Return a page's text, and after it what was typed onto the page or into a comment."""
    with closing(pdf[index]) as page:
        added = list(_annotations(page))
        # Some programs store only how a text box or a stamp looks.
        if not pdf.formenv and all(added):
            return _with_comments(_text(page), added)
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(pdf[index]) as page:
        return _with_comments(_text(page), added)


def _with_comments(text: str, comments: list[str]) -> str:
    # A highlight may repeat the words that it covers.
    shown = " ".join(text.split()) if comments else ""
    new = (comment for comment in dict.fromkeys(comments) if " ".join(comment.split()) not in shown)
    return "\n\n".join([text, *new]).strip()


def _annotations(page: pdfium.PdfPage) -> Iterator[str]:
    """Yield the text of each visible annotation that has some. It is "" for a text box or a stamp that states none."""
    for index in range(min(raw.FPDFPage_GetAnnotCount(page), _MOST_ANNOTATIONS)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        is_visible = not raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        size = raw.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0)
        buffer = (ctypes.c_ushort * (size // 2))()
        raw.FPDFAnnot_GetStringValue(annotation, b"Contents", buffer, size)
        raw.FPDFPage_CloseAnnot(annotation)
        text = tidy(bytes(buffer)[:-2].decode("utf-16-le", "replace")).strip()
        if is_visible and kind not in _NO_COMMENTS and (text or kind in _DRAWN_TEXTS):
            yield text


def _text(page: pdfium.PdfPage) -> str:
    with closing(page.get_textpage()) as layer:
        text = _LEADERS.sub("… ", _SOFT_HYPHENS.sub(_BREAK, layer.get_text_range()))
    return tidy(_LIGATURES.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)).strip()


def rejoined(pages: list[str]) -> list[str]:
    """Mend the words that were split at a line's end. The rest of the document tells whether the hyphen is real.

    Where it does not, a soft hyphen stays, and the word is indexed both whole and in its two parts.
    """
    words = {word.lower() for page in pages for word in _WORD.findall(page)}

    def mended(found: re.Match[str]) -> str:
        head, tail = found.groups()
        first, second = head.lower(), tail.lower()
        if first + second in words:
            return head + tail
        is_real = (
            f"{first}-{second}" in words
            or "-" in head + tail
            or not (head[-1].isalpha() and tail[0].isalpha())
            or head[-1].islower() != tail[0].islower()
            or (first in _HYPHENATED_STARTS and len(second) > 4)
            or (min(len(first), len(second)) > 3 and first in words and second in words)
        )
        if is_real:
            return f"{head}-{tail}"
        may_be_real = min(len(first), len(second)) > 3 and not _ENDING.fullmatch(second)
        return head + _DOUBT + tail if may_be_real else head + tail

    return [_BROKEN_WORD.sub(mended, page).replace(_BREAK, "").replace(_DOUBT, _BREAK) for page in pages]


def _pages(pdf: pdfium.PdfDocument, limits: Limits) -> tuple[list[str], str]:
    """Return the text of each page, and why some were left out."""
    pages: list[str] = []
    room = limits.characters
    shortfall = ""
    for index in range(len(pdf)):
        text = ""
        try:
            text = _annotated_text(pdf, index)
        except pdfium.PdfiumError:
            shortfall = shortfall or f"Page {index + 1} is damaged and was left out; download or export it again."
        pages.append(text[:room])
        room -= len(text)
        if room < 0:
            return pages, f"Only its first {limits.characters:,} characters are searchable; split it."
        if len(pages) == limits.pages < len(pdf):
            return pages, f"Only the first {limits.pages:,} of its {len(pdf):,} pages are searchable; split it."
    return pages, shortfall


def _scanned(pdf: pdfium.PdfDocument, limits: Limits) -> Iterator[int]:
    """Return the numbers of the pages that show something, but have next to no text."""
    for index in range(min(len(pdf), limits.pages)):
        try:
            with closing(_filled_in(pdf, index)) as page:
                length = len(_text(page))
                shown = [raw.FPDF_PAGEOBJ_IMAGE] if length else None
                is_scan = length <= STAMP_CHARACTERS and next(page.get_objects(shown), None) is not None
        except pdfium.PdfiumError:
            continue
        if is_scan:
            yield index + 1


def _render(pdf: pdfium.PdfDocument, number: int, side: int) -> Image:
    """Return the page with its longer edge at `side` pixels, whatever size it claims to be."""
    if not 1 <= number <= len(pdf):
        raise Unreadable(f"It has no page {number}; choose one from 1 to {len(pdf)}.", "no_such_page")
    with closing(pdf[number - 1]) as page:
        bitmap = page.render(scale=(side - 0.5) / max(*page.get_size(), 1))
        image: Image = bitmap.to_pil().convert("RGB")
    return image
