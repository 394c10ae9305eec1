"""Makes the PDFs, pictures and recordings that the tests read."""

import hashlib
import io
import subprocess
import zlib
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tests.programs import require

RATE = 48_000


def picture(text: str = "", size: tuple[int, int] = (640, 120), at: tuple[int, int] = (20, 30)) -> Image.Image:
    image = Image.new("RGB", size, "white")
    write_on(image, text, at)
    return image


def write_on(image: Image.Image, text: str, at: tuple[int, int], ink: str = "black") -> None:
    ImageDraw.Draw(image).text(at, text, fill=ink, font=ImageFont.load_default(36))


def photo(size: tuple[int, int] = (320, 240)) -> Image.Image:
    """A picture with no text in it."""
    image = Image.new("RGB", size, "skyblue")
    ImageDraw.Draw(image).rectangle((0, size[1] * 2 // 3, *size), fill="darkgreen")
    return image


def saved(image: Image.Image, kind: str = "png", **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _stream(data: bytes, entries: str = "") -> bytes:
    packed = zlib.compress(data, 1)
    return f"<</Length {len(packed)}/Filter/FlateDecode{entries}>>\nstream\n".encode() + packed + b"\nendstream"


def pdf(
    *pages: str | bytes | Image.Image, locked: bool = False, box: str = "0 0 612 400", field: str = "", annots: str = ""
) -> bytes:
    """Each page is lines of text, a raw content stream, or a scan.

    `field` is typed into a form on the last, and `annots` are the dictionaries of its annotations.
    """
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    kids = []
    for page in pages:
        resources = "/Font<</F 3 0 R>>"
        if isinstance(page, Image.Image):
            entries = f"/Subtype/Image/Width {page.width}/Height {page.height}/ColorSpace/DeviceRGB/BitsPerComponent 8"
            objects.append(_stream(page.tobytes(), entries))
            resources += f"/XObject<</I {len(objects)} 0 R>>"
            page = f"{page.width / 2} 0 0 {page.height / 2} 40 200 cm /I Do".encode()
        elif isinstance(page, str):
            page = f"BT /F 14 Tf 18 TL 40 360 Td {''.join(f'({line}) Tj T* ' for line in page.splitlines())}ET".encode()
        objects.append(_stream(page))
        entries = f"/MediaBox[{box}]/Resources<<{resources}>>/Contents {len(objects)} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R{entries}>>".encode())
        kids.append(f"{len(objects)} 0 R")
    if annots:
        objects[-1] = objects[-1][:-2] + f"/Annots[{annots}]>>".encode()
    if field:
        widget, font = f"{len(objects) + 1} 0 R", "/DA(/F 14 Tf 0 g)"
        objects[-1] = objects[-1][:-2] + f"/Annots[{widget}]>>".encode()
        objects.append(
            f"<</Type/Annot/Subtype/Widget/FT/Tx/F 4/T(name)/V({field})/Rect[99 300 399 330]{font}>>".encode()
        )
        form = f"/AcroForm<</Fields[{widget}]/NeedAppearances true/DR<</Font<</F 3 0 R>>>>{font}>>"
        objects[0] = objects[0][:-2] + f"{form}>>".encode()
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>".encode()
    trailer = f"/Size {len(objects) + 1}/Root 1 0 R"
    if locked:
        key = hashlib.sha256(b"a password that is not the empty one").hexdigest()
        trailer += f"/ID[<{key[:32]}><{key[:32]}>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"
    body, table = bytearray(b"%PDF-1.4\n"), f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n".encode() + content + b"\nendobj\n"
    return bytes(body) + f"{table}trailer\n<<{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def speech(words: str, folder: Path) -> np.ndarray:
    file = folder / "spoken.wav"
    subprocess.run([require("espeak-ng"), "-v", "en-us", "-s", "140", "-w", file, words], check=True)
    with av.open(str(file)) as container:
        resampler = av.AudioResampler("flt", "mono", RATE)
        parts = [part for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    file.unlink()
    return np.concatenate([part.to_ndarray()[0] for part in parts])


def silence(seconds: float) -> np.ndarray:
    return np.zeros(int(seconds * RATE), dtype=np.float32)


def record(file: Path, samples: np.ndarray) -> Path:
    codecs = {".m4a": "aac", ".webm": "libopus", ".ogg": "libopus", ".mp3": "mp3", ".wav": "pcm_s16le", ".flac": "flac"}
    with av.open(str(file), "w") as container:
        stream = container.add_stream(codecs[file.suffix], rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file
