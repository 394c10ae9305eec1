"""The text and previews of attachments, and the limits on reading them."""

import base64
import hashlib
import io
import json
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest
from PIL import Image

from indexer.attachments.texts import FileTexts
from indexer.formats.limits import MB, Limits
from indexer.formats.opening import Unreadable
from indexer.formats.pictures import PREVIEW_BYTES, PREVIEW_SIDE
from indexer.formats.table import format_of
from tests.attachments import makers

pytestmark = pytest.mark.slow

# Every glyph becomes an object in memory: a few kilobytes on disk, and gigabytes to read.
BOMB = b"BT /F 1 Tf " + b"(x) Tj " * 6_000_000 + b"ET"


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    with closing(FileTexts(tmp_path_factory.mktemp("data"))) as texts:
        yield texts


@pytest.fixture
def limited(tmp_path):
    with ExitStack() as stack:
        yield lambda **limits: stack.enter_context(closing(FileTexts(tmp_path / "data", Limits(**limits))))


@pytest.fixture
def put(tmp_path):
    def put(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name, name

    return put


def readers():
    found = set()
    for child in psutil.Process().children():
        try:
            if "indexer.attachments.jobs" in child.cmdline():
                found.add(child)
        except psutil.NoSuchProcess:
            continue
    return found


def shown(preview):
    return Image.open(io.BytesIO(base64.b64decode(preview.base64)))


def test_kinds_go_by_the_suffix_in_any_case():
    names = ["a.PDF", "b/c.txt", "d.canvas", "e.JPeG", "f.m4a", "g.webm", "h.zip", "pdf", "i.pdf/j"]
    assert [format_of(name).kind for name in names] == [
        "pdf",
        "text",
        "canvas",
        "image",
        "audio",
        "video",
        *["other"] * 3,
    ]


def test_the_engine_imports_no_parser_and_no_model():
    heavy = "{'pypdfium2', 'PIL', 'torch', 'rapidocr', 'av'}"
    script = f"import sys, indexer.attachments.texts; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_each_word_of_a_pdf_is_on_its_page(texts, put):
    data = makers.pdf("Walrus tusks", "", "The lease ends in March.\nKeys go to the care-\ntaker.")
    read = texts.read(*put("a.pdf", data))
    assert (read.origin, read.problem, read.revision) == ("pdf", "", hashlib.sha256(data).hexdigest())
    assert list(map(read.text_of, (1, 2, 3, 4))) == [
        "Walrus tusks",
        "",
        "The lease ends in March.\nKeys go to the care\xadtaker.",
        "",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_files_are_decoded_like_notes(texts, put, encoding):
    read = texts.read(*put("a.txt", "Café\r\n\x1b[32mcrème".encode(encoding)))
    assert (read.text, read.origin, read.pages) == ("Café\ncrème", "text", ())


def test_a_canvas_gives_its_cards_and_labels_but_names_no_file(texts, put):
    nodes = [
        {"type": "Text", "text": "Lower \ud83d", "x": 0, "y": 90},
        {"type": "file", "file": "Private/Diagnosis.md"},
        {"type": "group", "label": "Upper", "x": "left", "y": -5},
        {"type": "text", "text": 7},
        None,
    ]
    read = texts.read(*put("a.canvas", json.dumps({"nodes": nodes, "edges": [{"label": "causes"}]}).encode()))
    assert (read.text, read.origin) == ("Upper\n\nLower \ufffd\n\ncauses", "canvas")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", makers.pdf("Secret", locked=True), "encrypted"),
        ("a.pdf", makers.pdf("Cut short")[:90], "damaged"),
        ("a.pdf", b"<html>Not found</html>", "not a PDF"),
        ("a.txt", bytes(range(8)) * 50, "binary"),
        ("a.canvas", b'{"nodes": [', "not a valid canvas"),
        ("a.canvas", b'{"nodes": 3}', "not a valid canvas"),
        ("a.canvas", b"[" * 200_000, "not a valid canvas"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_a_problem_and_the_next_is_read(texts, put, name, data, cause):
    read = texts.read(*put(name, data))
    assert (read.text, read.retry) == ("", False)
    assert cause in read.problem
    assert texts.read(*put("b.pdf", makers.pdf("Fine"))).text == "Fine"


def test_mangled_pdfs_never_raise(texts, put):
    chance, whole = random.Random(1), makers.pdf("One", makers.picture("Two", (60, 40)), "Three")
    outcomes = set()
    for _ in range(100):
        data = bytearray(whole)
        for _ in range(6):
            data[chance.randrange(len(data))] = chance.randrange(256)
        read = texts.read(*put("a.pdf", data))
        assert list(read.pages) == sorted(read.pages) and max(read.pages, default=0) <= len(read.text)
        outcomes.add(bool(read.problem))
    assert outcomes == {True, False}


def test_a_missing_file_is_worth_another_try(texts, tmp_path):
    read = texts.read(tmp_path / "gone.pdf", "gone.pdf")
    assert read.retry and "cannot be read" in read.problem and str(tmp_path) not in read.problem


@pytest.mark.skipif(os.name != "posix", reason="needs pipes and symlinks")
def test_a_pipe_or_a_symlink_in_a_files_place_is_not_read(texts, put, tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    (tmp_path / "link.txt").symlink_to(put("outside", b"secret")[0])
    for name in ("pipe.txt", "link.txt"):
        read = texts.read(tmp_path / name, name)
        assert read.problem and not read.text


def test_past_a_limit_the_start_is_kept_and_the_rest_is_reported(limited, put):
    texts = limited(pages=2, characters=20, document_bytes=4000)
    assert texts.read(*put("a.pdf", makers.pdf("One", "Two"))).problem == ""
    read = texts.read(*put("a.pdf", makers.pdf("One", "Two", "Three")))
    assert read.text == "One\n\nTwo" and "first 2 of its 3 pages" in read.problem
    read = texts.read(*put("a.pdf", makers.pdf("x" * 30)))
    assert read.text == "x" * 20 and "first 20 characters" in read.problem
    assert "larger than" in texts.read(*put("a.pdf", bytes(4001))).problem


@pytest.mark.parametrize(("limit", "cause"), [({"memory": 120 * MB}, "120 MB"), ({"read_seconds": 0.05}, "seconds")])
def test_a_bomb_is_stopped_and_its_process_ended(limited, put, limit, cause):
    before = readers()
    read = limited(**limit).read(*put("bomb.pdf", makers.pdf(BOMB)))
    assert cause in read.problem and not read.retry
    assert readers() <= before


def test_one_process_reads_many_files_and_is_replaced_if_it_dies(limited, put):
    texts, before = limited(), readers()
    files = [put(f"{number}.pdf", makers.pdf(f"Number {number}")) for number in range(30)]
    texts.read(*files[0])
    (child,) = readers() - before
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda file: texts.read(*file).text, files)) == [f"Number {n}" for n in range(30)]
    assert readers() - before == {child}
    child.kill()
    child.wait()
    assert texts.read(*files[1]).text == "Number 1"


def test_an_idle_process_leaves(limited, put):
    before, threads = readers(), set(threading.enumerate())
    limited(idle_seconds=0.1).read(*put("a.pdf", makers.pdf("One")))
    for thread in set(threading.enumerate()) - threads:
        thread.join(30)
    assert readers() <= before


def test_closing_stops_a_read_and_blames_no_file(limited, put):
    texts, before = limited(), readers()
    texts.read(*put("a.pdf", makers.pdf("One")))
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(texts.read, *put("bomb.pdf", makers.pdf(BOMB)))
        texts.close()
    assert reading.result().retry and readers() <= before


def test_stored_text_follows_the_bytes_through_a_move_and_a_restart(limited, put):
    texts, data = limited(), makers.saved(makers.photo())
    assert not texts.may_have_text("a.png", len(data))
    texts.stored.update(*texts.identify(*put("a.png", data)), description="A meadow")

    texts = limited()
    assert texts.may_have_text("moved.png", len(data)) and not texts.may_have_text("other.png", len(data) + 1)
    read = texts.read(*put("moved.png", data))
    assert (read.text, read.origin, read.pages) == ("A meadow", "agent", ())
    assert texts.read(*put("same-size.png", data[::-1])).text == ""


@pytest.mark.parametrize("record", ["{", "[]", '{"version": 2}', '{"pages": {"0": "x"}}', '{"description": 5}'])
def test_a_damaged_or_newer_record_is_reported_and_kept(limited, put, tmp_path, record):
    texts, file = limited(), put("a.png", makers.saved(makers.photo()))
    texts.stored.update(*texts.identify(*file), description="A meadow")
    (stored,) = (tmp_path / "data").rglob("*.json")
    stored.write_text(record)
    assert stored.name in texts.read(*file).problem
    with pytest.raises(Unreadable):
        texts.stored.update(*texts.identify(*file), description="Another")
    assert stored.read_text() == record


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "bmp", "tiff", "avif"])
def test_a_small_picture_is_shown_at_its_own_size(texts, put, kind):
    image = shown(texts.preview(*put(f"a.{kind}", makers.saved(makers.photo(), kind))))
    assert image.size == (320, 240) and image.getpixel((9, 9)) == pytest.approx((135, 206, 235), abs=8)


def test_a_photo_is_shown_upright_small_and_without_its_metadata(texts, put):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "taken at home"
    noise = Image.frombytes("RGB", (2000, 1000), random.Random(1).randbytes(6_000_000))
    preview = texts.preview(*put("a.jpg", makers.saved(noise, "jpeg", exif=exif)))
    data = base64.b64decode(preview.base64)
    assert shown(preview).size == (preview.width, preview.height) and preview.media_type == "image/jpeg"
    assert preview.width < preview.height <= PREVIEW_SIDE and len(data) <= PREVIEW_BYTES and b"at home" not in data


@pytest.mark.parametrize("ink", ["black", "white"])
def test_ink_on_a_transparent_ground_stays_visible(texts, put, ink):
    drawing = Image.new("RGBA", (200, 80))
    makers.write_on(drawing, "Sketch", (9, 9), ink)
    darkest, lightest = shown(texts.preview(*put("a.png", makers.saved(drawing)))).convert("L").getextrema()
    assert lightest - darkest > 200


def test_a_pdf_page_is_shown_within_bounds_whatever_size_it_claims(texts, put):
    file = put("a.pdf", makers.pdf("One", b"1 0 0 rg 0 0 14000 7000 re f", box="0 0 14000 7000"))
    preview = texts.preview(*file, page=2)
    assert (preview.width, preview.pages, shown(preview).getpixel((50, 50))) == (PREVIEW_SIDE, 2, (255, 0, 0))
    with pytest.raises(Unreadable, match="from 1 to 2"):
        texts.preview(*file, page=3)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (makers.saved(Image.new("1", (11_000, 11_000))), "pixels"),
        (makers.saved(makers.picture("Half"))[:400], "cut short"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "format that cannot be shown"),
    ],
    ids=range(3),
)
def test_a_picture_that_cannot_be_shown_says_why(texts, put, data, cause):
    with pytest.raises(Unreadable, match=cause):
        texts.preview(*put("a.png", data))
