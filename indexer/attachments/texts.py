"""What an attachment says: its own text, with whatever a model or an agent has added. Light to import."""

from __future__ import annotations

import io
import threading
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import accumulate
from pathlib import Path

from indexer.attachments.extractor import Extractor, Progress
from indexer.attachments.store import Enrichment, Enrichments
from indexer.formats.limits import Limits
from indexer.formats.opening import Unreadable, identify, opened
from indexer.formats.reading import PlacedLink, Source, Text
from indexer.formats.table import SOURCE, UNKNOWN, Format, format_of, suffix_of
from indexer.notes.decode import revision_of

PAGE_BREAK = "\n\n"
ONLY_DESCRIBED = "Only an agent's description of it is searched, until `brain access on --documents` opens documents."


@dataclass(frozen=True, slots=True)
class Choices:
    """What the owner has decided about the files that are read."""

    text_suffixes: frozenset[str] = frozenset()
    """Files of no known format are read as text if they have one of these suffixes, given without the dot."""
    documents_are_open: bool = True
    """If they are not, a described document is indexed by its description alone, which every reader may find."""


@dataclass(frozen=True, slots=True)
class FileText:
    text: str = ""
    revision: str = ""
    origin: str = ""
    """The origin that its format names, that of a recogniser, or `agent`. Several are joined by `+`."""
    pages: tuple[int, ...] = ()
    """The offset in `text` at which each page starts. Empty for a file that has no pages."""
    problem: str = ""
    """Why some or all of the text is missing, with the fix."""
    is_withheld: bool = False
    """The problem only tells of text that is left out on purpose."""
    retry: bool = False
    """The problem is not the file's fault, so reading the same bytes later may succeed."""
    links: tuple[PlacedLink, ...] = ()

    def text_of(self, page: int) -> str:
        """Return the text of one page. A file without pages is all on page 1."""
        if page > max(len(self.pages), 1):
            return ""
        if not self.pages:
            return self.text
        edges = (*self.pages, len(self.text))
        return self.text[edges[page - 1] : edges[page]].strip()


@dataclass(frozen=True, slots=True)
class Preview:
    base64: str
    media_type: str
    width: int
    height: int
    pages: int


class FileTexts:
    """The attachments of one vault. Its methods block, and are thread-safe."""

    def __init__(self, data: Path, limits: Limits | None = None) -> None:
        self.limits = limits = limits or Limits()
        self.choices = Choices()
        self.stored = Enrichments(data)
        self._closed = threading.Event()
        # One child each, so that neither indexing nor a long recording holds up a preview.
        self._reader = Extractor(limits, limits.memory)
        self._viewer = Extractor(limits, limits.memory)
        self._models = Extractor(limits, limits.model_memory)

    def format_of(self, path: str) -> Format:
        """Return the format in which the file is read, which may be the owner's choice."""
        known = format_of(path)
        return SOURCE if known is UNKNOWN and suffix_of(path) in self.choices.text_suffixes else known

    def may_have_text(self, path: str, size: int) -> bool:
        """Whether `read` may find something to index. It opens no file."""
        file_format = self.format_of(path)
        # Office keeps a small file of this name beside each that is open.
        if file_format.is_document and path.rpartition("/")[2].startswith("~$"):
            return False
        if file_format.is_plain or file_format.is_document:
            return file_format.indexed and size > 0
        # An empty document is damaged, which reading it reports.
        return file_format.has_text or (size > 0 and self.stored.any_of_size(size))

    def identify(self, location: Path, path: str) -> tuple[int, str]:
        """Return the size and revision under which the file's enrichment is stored. Raises Unreadable."""
        with opened(location, self.format_of(path).most_bytes(self.limits)) as file:
            return identify(file, self._closed)

    def read(self, location: Path, path: str) -> FileText:
        """Return all the text of a file. This never raises: what goes wrong is told in `problem`."""
        file_format = self.format_of(path)
        try:
            if file_format.is_plain and not file_format.is_document:
                return self._read_plain(location, file_format)
            size, revision = self.identify(location, path)
        except Unreadable as error:
            return FileText(problem=str(error), retry=_is_passing(error))
        try:
            added = self.stored.get(size, revision)
        except Unreadable as error:
            added = Enrichment(shortfall=str(error))
        retry = False
        try:
            if added.description and file_format.is_document and not self.choices.documents_are_open:
                own = Text(withheld=ONLY_DESCRIBED)
            else:
                own = self._own_text(location, file_format)
        except Unreadable as error:
            own = Text(shortfall=str(error))
            retry = _is_passing(error)
        fault = " ".join(filter(None, [own.shortfall, added.shortfall]))
        return replace(
            _merge(file_format, own.pages, added),
            revision=revision,
            problem=f"{fault} {own.withheld}".strip(),
            is_withheld=bool(own.withheld and not fault),
            retry=retry,
        )

    def _own_text(self, location: Path, file_format: Format) -> Text:
        if not file_format.origin:
            return Text()
        if file_format.is_plain:
            return self._parsed(self._bytes(location, file_format), file_format)
        answer = self._reader.ask("read", location, file_format, self.limits.read_seconds)
        return Text(answer["pages"], answer["shortfall"], withheld=answer["withheld"])

    def _bytes(self, location: Path, file_format: Format) -> bytes:
        most_bytes = file_format.most_bytes(self.limits)
        with opened(location, most_bytes) as file:
            return file.read(most_bytes)

    def _parsed(self, data: bytes, file_format: Format) -> Text:
        own: Text = import_module(file_format.reader).read(Source(io.BytesIO(data), self.limits))
        return own

    def _read_plain(self, location: Path, file_format: Format) -> FileText:
        """Read a file that can have no description."""
        data = self._bytes(location, file_format)
        try:
            own = self._parsed(data, file_format)
        except Unreadable as error:
            own = Text(shortfall=str(error))
        found = _merge(file_format, own.pages, Enrichment())
        return replace(found, revision=revision_of(data), problem=own.shortfall, links=tuple(own.links))

    def preview(self, location: Path, path: str, page: int = 1) -> Preview:
        """Return a scaled-down image of one page of a file whose format has previews. Raises Unreadable."""
        answer = self._viewer.ask("preview", location, format_of(path), self.limits.preview_seconds, page=page)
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
        file_format = format_of(path)
        if file_format.recogniser is None:
            raise Unreadable("No model reads this kind of file; describe it instead.")
        identity = self.identify(location, path)
        self.stored.get(*identity)  # A damaged record is reported before the work, not after it.
        answer = self._models.ask(
            "recognise",
            location,
            file_format,
            self.limits.step_seconds,
            cancelled=cancelled,
            progress=progress,
            speech_model=speech_model,
        )
        if self.identify(location, path) != identity:
            raise Unreadable("It changed while it was being read; try again.", "stopped")
        origin = file_format.recogniser.origin
        self.stored.update(*identity, origin=origin, pages=answer["pages"], shortfall=answer["shortfall"])
        return self.stored.get(*identity)

    def close(self) -> None:
        """Stop at once, leaving no process behind."""
        self._closed.set()
        for extractor in (self._reader, self._viewer, self._models):
            extractor.close()


def _is_passing(error: Unreadable) -> bool:
    return error.cause in ("stopped", "unavailable")


def _merge(file_format: Format, own: list[str], added: Enrichment) -> FileText:
    """Join a file's own pages, and what was added to them, into one text."""
    pages = own + [""] * (max(added.pages, default=1) - len(own))
    origins = [file_format.origin] if any(map(str.strip, own)) else []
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
    has_pages = len(pages) > 1 or (file_format.paged and bool(own))
    return FileText(PAGE_BREAK.join(pages), origin="+".join(origins), pages=starts if has_pages else ())


def _letters(line: str) -> str:
    return "".join(filter(str.isalnum, line)).casefold()
