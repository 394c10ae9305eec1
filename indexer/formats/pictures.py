"""Loads pictures upright and scaled down, and encodes them for a reply. Runs in the child process."""

from __future__ import annotations

import io
import math
from typing import BinaryIO

from PIL import Image, ImageOps, UnidentifiedImageError

from indexer.formats.limits import Limits
from indexer.formats.opening import Unreadable

PREVIEW_SIDE = 1568
PREVIEW_BYTES = 400_000
# Named, because Pillow hands some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
Image.MAX_IMAGE_PIXELS = None  # `load` checks the stated limit instead.


def load(
    file: BinaryIO, limits: Limits, side: int, page: int = 1, *, by_shorter_edge: bool = False
) -> tuple[Image.Image, int]:
    """Return one page in RGB with no edge above `side` (or only the shorter one), and the number of pages."""
    try:
        Image.init()
        with Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
            # The frames of a TIFF are pages; those of other formats are an animation.
            pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            if not 1 <= page <= pages:
                raise Unreadable(f"It has no page {page}; choose one from 1 to {pages}.", "no_such_page")
            image.seek(page - 1)
            if image.width * image.height > limits.pixels:
                raise Unreadable(f"It has more than {limits.pixels:,} pixels; scale it down.", "too_large")
            edge = min(image.size) if by_shorter_edge else max(image.size)
            scale = min(1, side / edge)
            longest = math.floor(max(image.size) * scale + 0.5)
            image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
            ImageOps.exif_transpose(image, in_place=True)
            return _opaque(image, longest), pages
    except UnidentifiedImageError as error:
        raise Unreadable("It is damaged, or in a format that cannot be shown; save it as PNG or JPEG.") from error
    except (OSError, SyntaxError, EOFError) as error:
        raise Unreadable("It is damaged or cut short; save a fresh copy.") from error


def _opaque(image: Image.Image, side: int) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value * (1 / 256))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    if image.mode == "RGB":
        return image
    # Drawings exported from a dark theme are light ink on nothing, which white would hide.
    alpha = image.getchannel("A")
    ink = image.convert("L").histogram(alpha)
    light = sum(ink[200:]) > 0.95 * sum(ink)
    ground = Image.new("RGB", image.size, "#202020" if light else "white")
    ground.paste(image, mask=alpha)
    return ground


def encode(image: Image.Image) -> tuple[bytes, str, tuple[int, int]]:
    """Bytes within PREVIEW_BYTES, their media type and their size in pixels. Metadata, such as a place, is dropped."""
    image.info.clear()
    encoding = "png"  # It keeps small print sharp.
    while True:
        saved = io.BytesIO()
        image.save(saved, encoding, quality=80)
        if saved.tell() <= PREVIEW_BYTES:
            return saved.getvalue(), f"image/{encoding}", image.size
        if encoding == "jpeg":
            side = max(image.size) * 3 // 4
            image.thumbnail((side, side))
        encoding = "jpeg"
