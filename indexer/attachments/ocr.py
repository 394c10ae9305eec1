"""Reads the text in pictures and scanned pages with RapidOCR, whose models are in its package. Runs in the child."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, BinaryIO

from PIL.Image import Image, new

from indexer.attachments import pdf, pictures
from indexer.attachments.limits import Limits, model_threads
from indexer.attachments.plain import tidy

Step = Callable[[int, int], None]
SIDE = 2000
LEAST_SIDE = 320
# A long screenshot is read in strips, as scaling it to fit would blur its text. They overlap by several lines.
OVERLAP = 200
CONFIDENCE = 0.6
UPRIGHT = 0.9
"""Below this mean confidence, the picture may be upside down."""
# Textures and logos are often read as a stray letter or two.
LEAST_LETTERS = 3


@cache
def _model() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.text_score": 0.0,
            # It turns single lines over, long upright ones too. `_read` turns the whole picture instead.
            "Global.use_cls": False,
            "Global.max_side_len": SIDE,
            "Det.limit_side_len": LEAST_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": model_threads(),
        }
    )


def _strip(image: Image, top: int, bottom: int) -> Image:
    """Part of the picture, on a ground large enough that the detector does not stretch it."""
    size = max(image.width, LEAST_SIDE), max(bottom - top, LEAST_SIDE)
    ground = new("RGB", size, image.getpixel((0, top)))
    ground.paste(image.crop((0, top, image.width, bottom)))
    return ground


def _read(image: Image, alive: Callable[[], None] = lambda: None) -> str:
    text, confidence = _read_upright(image, alive)
    if confidence < UPRIGHT:
        turned, turned_confidence = _read_upright(image.rotate(180), alive)
        text = turned if turned and turned_confidence > confidence else text
    return text if sum(character.isalnum() for character in text) >= LEAST_LETTERS else ""


def _read_upright(image: Image, alive: Callable[[], None]) -> tuple[str, float]:
    """The text, and the mean confidence in all that looked like text."""
    lines: list[str] = []
    scores: list[float] = []
    for top in range(0, max(image.height - OVERLAP, 1), SIDE - OVERLAP):
        alive()
        bottom = min(top + SIDE, image.height)
        found = _model()(_strip(image, top, bottom))
        # A line in an overlap belongs to the strip in which it lies further from the edge.
        first, last = OVERLAP / 2 if top else 0, SIDE - OVERLAP / 2 if bottom < image.height else SIDE
        row_end = -1.0
        pieces = zip(found.boxes, found.txts, found.scores, strict=True) if getattr(found, "txts", None) else ()
        for box, text, score in pieces:
            scores.append(score)
            if score < CONFIDENCE or not first <= (middle := box[:, 1].mean()) < last:
                continue
            if middle < row_end:
                lines[-1] += f" {text}"
            else:
                lines.append(text)
                row_end = middle + (box[3, 1] - box[0, 1]) / 2
    text = tidy("\n".join(" ".join(line.split()) for line in lines))
    return text, sum(scores) / len(scores) if scores else 1.0


def _shortfall(pages: int, limits: Limits) -> str:
    most = limits.scanned_pages
    return f"Only the first {most:,} of its {pages:,} scanned pages are searchable; split it." if pages > most else ""


def read_picture(file: BinaryIO, limits: Limits, step: Step) -> tuple[dict[str, str], str]:
    """The text of each page that has any, and why some were left out."""
    found: dict[str, str] = {}
    done, pages = 0, 1

    def alive() -> None:
        step(done, min(pages, limits.scanned_pages))

    while done < min(pages, limits.scanned_pages):
        image, pages = pictures.load(file, limits, SIDE, done + 1, by_shorter_edge=True)
        if image.width > image.height:
            image.thumbnail((SIDE, SIDE))
        if text := _read(image, alive):
            found[str(done + 1)] = text
        done += 1
    return found, _shortfall(pages, limits)


def read_scans(file: BinaryIO, limits: Limits, step: Step) -> tuple[dict[str, str], str]:
    """Like `read_picture`, for the pages of a PDF that have no text of their own."""
    found: dict[str, str] = {}
    with pdf.document(file) as document:
        scans = list(pdf.scanned(document, limits))
        chosen = scans[: limits.scanned_pages]
        for done, number in enumerate(chosen):
            step(done, len(chosen))
            if text := _read(pdf.render(document, number, SIDE)):
                found[str(number)] = text
    return found, _shortfall(len(scans), limits)
