"""Transcribes recordings with Whisper. Runs in the child process."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import av
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from indexer.base.files import private_folder
from indexer.embedding.base import EmbeddingError
from indexer.embedding.cache import home_of
from indexer.embedding.loader import cache_folder
from indexer.embedding.models import by_role, named
from indexer.formats.limits import model_threads
from indexer.formats.opening import Unreadable
from indexer.formats.reading import Recognised, Source
from indexer.formats.text import tidy

if TYPE_CHECKING:
    from av.container import InputContainer

Samples = NDArray[np.float32]
RATE = 16_000
WINDOW = 30 * RATE  # All that Whisper hears at once.
BEAT = RATE // 5
SILENCE = 0.0005
MOST_TOKENS = 400
_LOOP = re.compile(r"(?!\d)(.{2,80}?)\1{5,}")
NO_SPEECH = 0.6
# Playlist formats are left out: they make FFmpeg open other files and addresses, whatever the file is called.
_OPTIONS = {
    "format_whitelist": "mov,mp3,wav,w64,ogg,flac,aac,aiff,amr,caf,asf,matroska,avi",
    "protocol_whitelist": "none",
}
_DAMAGED = "It is damaged, or not a recording; save it again as M4A, MP3 or WAV."


class Whisper:
    def __init__(self, folder: Path) -> None:
        import torch
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        torch.set_num_threads(model_threads())
        self._processor = WhisperProcessor.from_pretrained(folder, local_files_only=True)
        self._model = WhisperForConditionalGeneration.from_pretrained(
            folder, local_files_only=True, dtype=torch.float32
        ).eval()

    def hear(self, samples: Samples) -> str:
        """Return the words in up to 30 seconds of sound, in the language spoken."""
        import torch

        model = self._model
        settings = model.generation_config
        features = self._processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
        with torch.inference_mode():
            encoded = model.get_encoder()(features)
            start = torch.tensor([[settings.decoder_start_token_id]])
            first = model(encoder_outputs=encoded, decoder_input_ids=start).logits[0, -1].softmax(-1)
            # Given noise or music, Whisper invents words. Its first prediction tells whether anyone speaks.
            if first[settings.no_timestamps_token_id - 1] > NO_SPEECH:
                return ""
            options = {}
            if languages := getattr(settings, "lang_to_id", None):
                options = {"task": "transcribe", "language": max(languages, key=lambda name: first[languages[name]])}
            tokens = model.generate(encoder_outputs=encoded, max_new_tokens=MOST_TOKENS, **options)
        return without_loops(" ".join(tidy(self._processor.decode(tokens[0], skip_special_tokens=True)).split()))


def without_loops(words: str) -> str:
    """When it cannot make out the words, Whisper may repeat a phrase until its tokens run out."""
    return _LOOP.sub(r"\1", words)


def _may_be_speech(sound: Samples) -> bool:
    """Speech rises and falls; silence, hiss and hum do not."""
    beats = sound[: len(sound) // BEAT * BEAT].reshape(-1, BEAT)
    loudness = np.sqrt(np.square(beats).mean(axis=1))
    return len(loudness) > 1 and bool(loudness.max() > max(SILENCE, 1.25 * loudness.min()))


def _folder(name: str) -> Path:
    from indexer.embedding.download import download, downloaded_revision

    spec = named(name) if name else by_role("speech")
    if spec.folder:
        return Path(spec.folder)
    if spec.revision and spec.role != "speech":
        raise ValueError("not a speech model")
    home = home_of(spec, cache_folder())
    private_folder(home)
    with FileLock(home / "lock"):
        if not downloaded_revision(home / "download"):
            download(spec, home / "download")
    return home / "download"


@lru_cache(maxsize=1)
def _model(name: str) -> Whisper:
    fix = "Set speech_model in config.toml to whisper, whisper-tiny, or the hub id or folder of a Whisper model."
    try:
        return Whisper(_folder(name))
    except EmbeddingError as error:
        cause = str(error) if type(error) is EmbeddingError else fix
        raise Unreadable(f"The speech model is not available. {cause}", "no_model") from error
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # A folder can be the wrong thing in any number of ways.
        raise Unreadable(f"The speech model does not load ({type(error).__name__}). {fix}", "no_model") from error


def container_of(file: BinaryIO) -> InputContainer:
    try:
        return av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
    except av.FFmpegError as error:
        raise Unreadable(_DAMAGED) from error


def samples_of(container: InputContainer, faults: list[str]) -> Iterator[Samples]:
    """Mono sound at 16 kHz, for as long as the file can be decoded."""
    resampler = av.AudioResampler("flt", "mono", RATE)
    try:
        for frame in container.decode(audio=0):
            for part in resampler.resample(frame):
                yield np.asarray(part.to_ndarray()[0], dtype=np.float32)
    except (av.FFmpegError, ValueError):
        faults.append("Only a part of it could be decoded; save it again as M4A, MP3 or WAV.")
    for part in resampler.resample(None):
        yield np.asarray(part.to_ndarray()[0], dtype=np.float32)


def windows(parts: Iterator[Samples]) -> Iterator[Samples]:
    """Stretches of at most 30 seconds, cut at the quietest moment of the last five so that words stay whole."""
    held: list[Samples] = []
    length = 0
    earliest = WINDOW - 5 * RATE
    for part in parts:
        held.append(part)
        length += len(part)
        while length > WINDOW:
            sound = np.concatenate(held)
            quietest = int(np.abs(sound[earliest:WINDOW]).reshape(-1, BEAT).sum(axis=1).argmin())
            cut = earliest + quietest * BEAT + BEAT // 2
            yield sound[:cut]
            held = [sound[cut:]]
            length -= cut
    if length:
        yield np.concatenate(held)


def recognise(source: Source) -> Recognised:
    """The transcript has one paragraph for each stretch of speech, led by its time."""
    limits = source.limits
    paragraphs: list[str] = []
    faults: list[str] = []
    heard = 0
    with container_of(source.file) as container:
        if not container.streams.audio:
            return Recognised({})
        total = min(math.ceil((container.duration or 0) / av.time_base), limits.recording_seconds)
        for window in windows(samples_of(container, faults)):
            at = heard // RATE
            if at >= limits.recording_seconds:
                faults.append(f"Only its first {limits.recording_seconds / 60:g} minutes are searchable; split it.")
                break
            heard += len(window)
            source.step(at, total, limits.download_seconds)
            if _may_be_speech(window):
                whisper = _model(source.speech_model)
                source.step(at, total)
                if words := whisper.hear(window):
                    paragraphs.append(f"[{at // 3600}:{at // 60 % 60:02}:{at % 60:02}] {words}")
    if faults and not heard:
        raise Unreadable(_DAMAGED)
    pages = {1: "\n\n".join(paragraphs)} if paragraphs else {}
    return Recognised(pages, faults[0] if faults else "")
