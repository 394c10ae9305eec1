"""What OCR and Whisper make of pictures and recordings."""

import io
import threading
from contextlib import closing

import numpy as np
import pytest

from indexer.attachments.texts import FileTexts
from indexer.formats import recording
from indexer.formats.limits import Limits
from indexer.formats.opening import Unreadable
from tests.attachments import makers

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    with closing(FileTexts(tmp_path_factory.mktemp("data"), Limits(scanned_pages=1, recording_seconds=70))) as texts:
        yield texts


def enriched(texts, file, data=None, model="whisper-tiny"):
    if data:
        file.write_bytes(data)
    texts.enrich(file, file.name, model)
    return texts.read(file, file.name)


def test_only_the_scanned_pages_of_a_pdf_are_read_and_up_to_the_limit(texts, tmp_path):
    scan = makers.picture("Scanned warranty card")
    data = makers.pdf("Typed page", "", scan, scan, box="0 0 2000 320")
    read = enriched(texts, tmp_path / "a.pdf", data)
    assert (read.text.split(), read.origin) == (["Typed", "page", "Scanned", "warranty", "card"], "pdf+ocr")
    assert "warranty" in read.text_of(3) and "first 1 of its 2 scanned pages" in read.problem
    assert (tmp_path / "a.pdf").read_bytes() == data


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_picture_that_lies_on_its_side_or_its_head_is_read(texts, tmp_path, degrees):
    image = makers.picture("Boiler serial number 4471").rotate(degrees, expand=True)
    assert enriched(texts, tmp_path / "a.png", makers.saved(image)).text == "Boiler serial number 4471"


def test_each_line_of_a_long_screenshot_is_read_once(texts, tmp_path):
    image, heights = makers.picture(size=(320, 2300)), (30, 1810, 1880, 1975, 2240)
    for height in heights:
        makers.write_on(image, f"Line at {height}", (20, height))
    read = enriched(texts, tmp_path / "a.png", makers.saved(image))
    assert read.text.splitlines() == [f"Line at {height}" for height in heights]


@pytest.mark.parametrize("size", [(320, 240), (1, 1), (3000, 2)])
def test_a_picture_without_text_is_remembered_as_read(texts, tmp_path, size):
    file = tmp_path / "a.png"
    assert enriched(texts, file, makers.saved(makers.photo(size))).text == ""
    assert texts.stored.get(*texts.identify(file, file.name)).origin == "ocr"


@pytest.mark.parametrize("suffix", ["m4a", "webm", "ogg", "mp3", "wav", "flac"])
def test_voice_memo_formats_decode_to_their_sound(tmp_path, suffix):
    tone = 0.5 * np.sin(np.arange(makers.RATE) * 2 * np.pi * 440 / makers.RATE)
    with recording.container_of(io.BytesIO(makers.record(tmp_path / f"a.{suffix}", tone).read_bytes())) as container:
        sound = np.concatenate(list(recording.samples_of(container, [])))
    assert len(sound) / recording.RATE == pytest.approx(1, abs=0.1)
    assert np.abs(np.fft.rfft(sound, recording.RATE)).argmax() == 440


def test_long_sound_is_cut_in_its_pauses_and_none_is_lost():
    sound = np.ones(70 * recording.RATE, dtype=np.float32)
    sound[27 * recording.RATE : 28 * recording.RATE] = 0
    windows = list(recording.windows(iter(np.array_split(sound, 99))))
    assert 27 < len(windows[0]) / recording.RATE < 28 and max(map(len, windows)) <= recording.WINDOW
    assert np.array_equal(np.concatenate(windows), sound)


def test_a_phrase_that_whisper_loops_on_is_kept_once():
    assert recording.without_loops("We left." + " Thank you." * 40) == "We left. Thank you."
    assert recording.without_loops("No, no, no. It is 1000000000000000.") == "No, no, no. It is 1000000000000000."


def test_hiss_gives_no_invented_words_and_a_long_recording_is_cut_at_the_limit(texts, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.05, 100 * makers.RATE)
    read = enriched(texts, makers.record(tmp_path / "a.wav", hiss))
    assert read.text == "" and "minutes are searchable" in read.problem


def test_a_playlist_cannot_bring_in_another_file(texts, tmp_path):
    makers.record(tmp_path / "private.wav", makers.speech("A private remark.", tmp_path))
    with pytest.raises(Unreadable, match="not a recording"):
        enriched(texts, tmp_path / "a.mp3", b"ffconcat version 1.0\nfile private.wav\n")


@pytest.mark.parametrize("model", ["mini", "no such model"])
def test_a_wrong_speech_model_names_the_setting_and_stores_nothing(texts, tmp_path, model):
    file = makers.record(tmp_path / "a.wav", makers.speech("Hello there.", tmp_path))
    with pytest.raises(Unreadable, match="speech_model"):
        enriched(texts, file, model=model)
    assert not texts.may_have_text(file.name, file.stat().st_size)


def test_nothing_is_stored_for_a_file_that_changed_or_was_cancelled(texts, tmp_path):
    file, data, cancelled = tmp_path / "a.png", makers.saved(makers.picture("Before")), threading.Event()
    file.write_bytes(data)
    with pytest.raises(Unreadable, match="changed"):
        texts.enrich(file, file.name, progress=lambda done, total: file.write_bytes(data + b"more"))
    with pytest.raises(Unreadable, match="stopped"):
        texts.enrich(file, file.name, cancelled=cancelled, progress=lambda done, total: cancelled.set())
    assert not texts.may_have_text(file.name, len(data)) and not texts.may_have_text(file.name, len(data) + 4)
