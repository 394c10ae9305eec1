"""What an attachment says: its own text, with whatever a model or an agent has added. Light to import."""

from __future__ import annotations

import threading
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

from indexer.attachments.extractor import Extractor, Progress
from indexer.attachments.kinds import RECORDED, WRITTEN, Kind, is_base, kind_of
from indexer.attachments.limits import Limits
from indexer.attachments.plain import canvas_text, text_of
from indexer.attachments.source import Unreadable, identify, opened
from indexer.attachments.store import Enrichment, Enrichments
from indexer.notes.decode import decode, revision_of

PAGE_BREAK = "\n\n"


@dataclass(frozen=True, slots=True)
class FileText:
    text: str = ""
    revision: str = ""
    origin: str = ""
    """`pdf`, `text`, `canvas`, `ocr`, `transcript` or `agent`; several are joined by `+`."""
    pages: tuple[int, ...] = ()
    """The offset in `text` at which each page starts. Empty for a file that has no pages."""
    problem: str = ""
    """Why some or all of the text is missing, with the fix."""
    retry: bool = False
    """The problem is not the file's fault, so reading the same bytes later may succeed."""
    json: str = ""
    """A canvas as it is written, which is where its links are."""

    def text_of(self, page: int) -> str:
        """A file without pages is all on page 1."""
        if page > max(len(self.pages), 1):
            return ""
        if not self.pages:
            return self.text
        return self.text[self.pages[page - 1] : (*self.pages, len(self.text))[page]].strip()


@dataclass(frozen=True, slots=True)
class Preview:
    base64: str
    media_type: str
    width: int
    height: int
    pages: int


def has_model_for(kind: Kind) -> bool:
    """Whether the part of the `media` extra that reads this kind of file is installed."""
    return find_spec("av" if kind in RECORDED else "rapidocr") is not None


class FileTexts:
    """The attachments of one vault. Its methods block, and are thread-safe."""

    def __init__(self, data: Path, limits: Limits | None = None) -> None:
        self.limits = limits = limits or Limits()
        self.stored = Enrichments(data)
        self._closed = threading.Event()
        # One child each, so that neither indexing nor a long recording holds up a preview.
        self._reader, self._viewer = Extractor(limits, limits.memory), Extractor(limits, limits.memory)
        self._models = Extractor(limits, limits.model_memory)

    def may_have_text(self, path: str, size: int) -> bool:
        """False if `read` is sure to find nothing to index. Opens no file."""
        if kind_of(path) == "pdf":
            return True  # An empty one is damaged, which reading it reports.
        return size > 0 and not is_base(path) and (kind_of(path) in WRITTEN or self.stored.any_of_size(size))

    def identify(self, location: Path, path: str) -> tuple[int, str]:
        """The size and revision under which the file's enrichment is stored. Raises Unreadable."""
        with opened(location, self.limits.bytes_for(kind_of(path))) as file:
            return identify(file, self._closed)

    def read(self, location: Path, path: str) -> FileText:
        """Never raises: what goes wrong is told in `problem`."""
        kind = "text" if is_base(path) else kind_of(path)
        try:
            if kind in ("text", "canvas"):
                return self._read_plain(location, kind)
            size, revision = self.identify(location, path)
        except Unreadable as error:
            return FileText(problem=str(error), retry=_passing(error))
        own: list[str] = []
        added, problems, retry = Enrichment(), [], False
        try:
            if kind == "pdf":
                answer = self._reader.ask("text", location, self.limits.read_seconds, kind=kind)
                own = answer["pages"]
                problems.append(answer["shortfall"])
        except Unreadable as error:
            problems.append(str(error))
            retry = _passing(error)
        try:
            added = self.stored.get(size, revision)
        except Unreadable as error:
            problems.append(str(error))
        problem = " ".join(filter(None, [*problems, added.shortfall]))
        return replace(_merge(own, added), revision=revision, problem=problem, retry=retry)

    def _read_plain(self, location: Path, kind: Kind) -> FileText:
        with opened(location, self.limits.text_bytes) as file:
            data = file.read(self.limits.text_bytes)
        try:
            text = canvas_text(data) if kind == "canvas" else text_of(data)
        except Unreadable as error:
            return FileText(revision=revision_of(data), problem=str(error))
        found = FileText(text, revision_of(data), kind) if text.strip() else FileText(revision=revision_of(data))
        return replace(found, json=decode(data)[0]) if kind == "canvas" else found

    def preview(self, location: Path, path: str, page: int = 1) -> Preview:
        """A scaled-down image of a picture or of a PDF's page. Raises Unreadable."""
        answer = self._viewer.ask("preview", location, self.limits.preview_seconds, kind=kind_of(path), page=page)
        return Preview(answer["base64"], answer["media_type"], answer["width"], answer["height"], answer["pages"])

    def enrich(
        self,
        location: Path,
        path: str,
        speech_model: str = "",
        cancelled: threading.Event | None = None,
        progress: Progress = lambda done, total: None,
    ) -> Enrichment:
        """Have a model read a picture, a scan or a recording, and store what it finds. Raises Unreadable or OSError."""
        kind, identity = kind_of(path), self.identify(location, path)
        self.stored.get(*identity)  # A damaged record is reported before the work, not after it.
        task, options = ("transcribe", {"model": speech_model}) if kind in RECORDED else ("recognise", {})
        answer = self._models.ask(
            task, location, self.limits.step_seconds, cancelled=cancelled, progress=progress, kind=kind, **options
        )
        if self.identify(location, path) != identity:
            raise Unreadable("It changed while it was being read; try again.", "stopped")
        self.stored.update(*identity, origin=answer["origin"], pages=answer["pages"], shortfall=answer["shortfall"])
        return self.stored.get(*identity)

    def close(self) -> None:
        """Stop at once, leaving no process behind."""
        self._closed.set()
        for extractor in (self._reader, self._viewer, self._models):
            extractor.close()


def _passing(error: Unreadable) -> bool:
    return error.cause in ("stopped", "unavailable")


def _merge(own: list[str], added: Enrichment) -> FileText:
    pages = own + [""] * (max(added.pages, default=1) - len(own))
    origins = ["pdf"] if any(own) else []
    for number, seen in added.pages.items():
        # OCR also sees the few words that a scanned page has of its own.
        known = {_letters(line) for line in pages[number - 1].splitlines()} - {""}
        lines = [line for line in seen.split("\n") if _letters(line) not in known]
        pages[number - 1] = "\n".join([pages[number - 1], *lines]).strip()
    if added.pages:
        origins.append(added.origin or "ocr")
    if added.description:
        pages[0] = PAGE_BREAK.join((added.description, pages[0])).strip()
        origins.append("agent")
    if not origins:
        return FileText()
    starts = tuple(accumulate((len(page) + len(PAGE_BREAK) for page in pages[:-1]), initial=0))
    return FileText(PAGE_BREAK.join(pages), origin="+".join(origins), pages=starts if own or len(pages) > 1 else ())


def _letters(line: str) -> str:
    return "".join(filter(str.isalnum, line)).casefold()
