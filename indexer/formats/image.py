"""Shows pictures, and reads the text in them. Runs in the child process."""

from __future__ import annotations

from PIL.Image import Image

from indexer.formats import ocr, pictures
from indexer.formats.reading import Recognised, Source


def preview(source: Source, page: int) -> tuple[Image, int]:
    return pictures.load(source.file, source.limits, pictures.PREVIEW_SIDE, page)


def recognise(source: Source) -> Recognised:
    limits = source.limits
    found: dict[int, str] = {}
    done = 0
    pages = 1  # The true number is known once the first page is loaded.

    def report() -> None:
        source.step(done, min(pages, limits.scanned_pages))

    while done < min(pages, limits.scanned_pages):
        image, pages = pictures.load(source.file, limits, ocr.SIDE, done + 1, by_shorter_edge=True)
        if image.width > image.height:
            image.thumbnail((ocr.SIDE, ocr.SIDE))
        if text := ocr.text_in(image, report):
            found[done + 1] = text
        done += 1
    return Recognised(found, ocr.shortfall(pages, limits))
