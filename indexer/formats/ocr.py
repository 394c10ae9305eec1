"""Reads the text in pictures and scanned pages with RapidOCR, whose models are in its package. Runs in the child."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from PIL.Image import Image, new

from indexer.formats.limits import Limits, model_threads
from indexer.formats.text import tidy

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
            # It turns single lines over, long upright ones too. `text_in` turns the whole picture instead.
            "Global.use_cls": False,
            "Global.max_side_len": SIDE,
            "Det.limit_side_len": LEAST_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": model_threads(),
        }
    )


def _strip(image: Image, top: int, bottom: int) -> Image:
    """Return a part of the picture, on a ground large enough that the detector does not stretch it."""
    size = max(image.width, LEAST_SIDE), max(bottom - top, LEAST_SIDE)
    ground = new("RGB", size, image.getpixel((0, top)))
    ground.paste(image.crop((0, top, image.width, bottom)))
    return ground


def text_in(image: Image, alive: Callable[[], None] = lambda: None) -> str:
    """Return the text of a picture, whichever way up it is. `alive` is called before each strip is read."""
    text, confidence = _read_upright(image, alive)
    if confidence < UPRIGHT:
        turned, turned_confidence = _read_upright(image.rotate(180), alive)
        text = turned if turned and turned_confidence > confidence else text
    return text if sum(character.isalnum() for character in text) >= LEAST_LETTERS else ""


def _read_upright(image: Image, alive: Callable[[], None]) -> tuple[str, float]:
    """Return the text, and the mean confidence in all that looked like text."""
    lines: list[str] = []
    scores: list[float] = []
    for top in range(0, max(image.height - OVERLAP, 1), SIDE - OVERLAP):
        alive()
        bottom = min(top + SIDE, image.height)
        found = _model()(_strip(image, top, bottom))
        # A line in an overlap belongs to the strip in which it lies further from the edge.
        first = OVERLAP / 2 if top else 0
        last = SIDE - OVERLAP / 2 if bottom < image.height else SIDE
        row_end = -1.0
        pieces = zip(found.boxes, found.txts, found.scores, strict=True) if getattr(found, "txts", None) else ()
        for box, text, score in pieces:
            scores.append(score)
            middle = box[:, 1].mean()
            if score < CONFIDENCE or not first <= middle < last:
                continue
            if middle < row_end:
                lines[-1] += f" {text}"
            else:
                lines.append(text)
                row_end = middle + (box[3, 1] - box[0, 1]) / 2
    text = tidy("\n".join(" ".join(line.split()) for line in lines))
    return text, sum(scores) / len(scores) if scores else 1.0


def shortfall(pages: int, limits: Limits) -> str:
    """Tell why some of the scanned pages were not read. Returns "" if all were."""
    most = limits.scanned_pages
    return f"Only the first {most:,} of its {pages:,} scanned pages are searchable; split it." if pages > most else ""
