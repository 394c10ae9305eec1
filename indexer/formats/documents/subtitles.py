"""Reads WebVTT and SubRip: a line for each cue, led by its time. Runs in the child process."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from indexer.formats.documents.draft import Draft
from indexer.formats.reading import Source, Text
from indexer.formats.text import decoded, tidy

_TIMING = re.compile(r"(?m)^[ \t]*+(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,]\d+)?[ \t]*+-{1,2}>.*+$")
# What ends a cue's text is the next cue's number or name, or one of WebVTT's other blocks.
_OTHER_BLOCK = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b(?:\n?[^\n]++)*+")
_NEXT_NAME = re.compile(r"(?:\n[ \t]*+\n[^\n]++|\n\d++[ \t]*+)\n\Z")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?[ \t]++([^<>\n]++)>")
_STYLING = re.compile(r"(?i)</?(?:[biucv]|ruby|rt|lang|font)\b[^<>\n]*+>|<[\d:.]++>|\{\\[^{}\n]*+\}")
_TIMED_WORD = re.compile(r"<[\d:.]++><c>")


def read(source: Source) -> Text:
    text = tidy(decoded(source.file.read()))
    draft = Draft(source.limits)
    lines = list(_lines(text))
    # A file with no times is a transcript as it stands.
    return draft.finish("\n".join(lines) if _TIMING.search(text) else text.removeprefix("WEBVTT"))


def _lines(text: str) -> Iterator[str]:
    # Captions that were made by a machine roll upwards, so each cue repeats the line before.
    rolls = bool(_TIMED_WORD.search(text))
    previous = ""
    for timing, following in pairwise([*_TIMING.finditer(text), None]):
        assert timing
        cue = _NEXT_NAME.sub("", text[timing.end() : following.start()]) if following else text[timing.end() :]
        cue = html.unescape(_STYLING.sub("", _VOICE.sub(r"\1: ", _OTHER_BLOCK.sub("", cue))))
        said = [" ".join(line.split()) for line in cue.split("\n") if line.strip()]
        new = said[1:] if rolls and said[:1] == [previous] else said
        previous = said[-1] if said else previous
        if new:
            hours, minutes, seconds = (int(number or 0) for number in timing.groups())
            yield f"[{hours:02}:{minutes:02}:{seconds:02}] {' '.join(new)}"
