"""Every format that brain knows, with what it can do with such a file. Other code asks a row, and tests no suffix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal

from indexer.formats.limits import Limits
from indexer.formats.places import CELLS, SLIDES, TIMES, Places
from indexer.notes.names import NOTE_SUFFIX, READ_ONLY_NOTE_SUFFIXES

Kind = Literal["pdf", "text", "canvas", "image", "audio", "video", "other"]
"""What replies call an attachment. Several formats may share a kind."""
Markup = Literal["markdown", "mail", "grids", "org", "rst", "tex"]
"""How an attachment's text marks its headings and tables. `documents/outline.py` reads each."""
DOCUMENT_TEXT = "/documents"
"""No file has this path. A reader who may read it may read the text of documents."""


@dataclass(frozen=True, slots=True)
class Recogniser:
    """A model that finds text in what is seen or heard."""

    origin: str
    library: str
    """The part of the `media` extra that it needs."""
    unit: str
    """What its progress counts."""

    @property
    def is_installed(self) -> bool:
        return find_spec(self.library) is not None


OCR = Recogniser(origin="ocr", library="rapidocr", unit="pages")
SPEECH = Recogniser(origin="transcript", library="av", unit="seconds")


@dataclass(frozen=True, slots=True)
class Format:
    """One row of the table. `reading.py` says which functions its reader has for which ability."""

    kind: Kind | Literal["note"]
    suffixes: str
    """The suffixes are in lower case, with spaces between them."""
    reader: str = ""
    """The name of the module that reads it. Notes have none, as `indexer.notes` parses them."""
    origin: str = ""
    """What replies call the file's own text. It is empty if the format holds no text."""
    indexed: bool = True
    """Whether its own text is searched. If not, that is read only when it is asked for."""
    isolated: bool = True
    """Whether its text is read in the child process, as it must be if a bad file can crash or stall the reader."""
    is_document: bool = False
    """Whether its text is kept from a reader who may not read documents."""
    markup: Markup | None = None
    is_written_in_markdown: bool = False
    """Whether its author wrote that markup. If a reader did, a `*` or a `$` in its prose is only that sign."""
    places: Places | None = None
    paged: bool = False
    reflows: bool = False
    """Whether its lines break by chance, so that an exact search may match across them."""
    has_preview: bool = False
    recogniser: Recogniser | None = None
    has_links: bool = False
    """Whether it links to other files. Those links follow a move."""
    writable: bool = False
    """Whether tools may create it and edit its text."""
    is_query: bool = False
    """Whether it is a base, which `list_notes` runs."""
    browser_type: str = ""
    """Its media type, if the console hands it to the browser as it is."""
    most_bytes: Callable[[Limits], int] = lambda limits: limits.document_bytes

    @property
    def has_text(self) -> bool:
        """Whether it holds text of its own that a search finds."""
        return bool(self.origin) and self.indexed

    def place_at(self, text: str, offset: int, end: int = 0) -> str:
        """Name the slide, the cell or the time at an offset of such a file's text, or those up to `end`."""
        return self.places.named(text, offset, max(offset, end - 1)) if self.places else ""

    @property
    def is_picture(self) -> bool:
        """Whether an embed of it is shown as an image."""
        return self.has_preview and not self.origin

    @property
    def is_plain(self) -> bool:
        """Whether it is all text, and is read in this process."""
        return bool(self.origin) and not self.isolated


NOTE = Format("note", NOTE_SUFFIX, origin="text", isolated=False, has_links=True, writable=True)
TEXT = Format(
    "text",
    ".txt .text",
    "indexer.formats.text",
    origin="text",
    isolated=False,
    most_bytes=lambda limits: limits.text_bytes,
)
CANVAS = replace(
    TEXT,
    kind="canvas",
    suffixes=".canvas .excalidraw",
    reader="indexer.formats.canvas",
    origin="canvas",
    has_links=True,
)
IMAGE = Format(
    "image",
    ".png .jpg .jpeg .jfif .gif .webp .bmp .tif .tiff .avif .heic .heif",
    "indexer.formats.image",
    reflows=True,
    has_preview=True,
    recogniser=OCR,
)
AUDIO = Format(
    "audio",
    ".m4a .mp3 .wav .ogg .oga .opus .flac .aac .aif .aiff .amr .caf .wma .3gp .weba",
    "indexer.formats.recording",
    recogniser=SPEECH,
    most_bytes=lambda limits: limits.recording_bytes,
)
SOURCE = replace(TEXT, kind="other", suffixes="", reader="indexer.formats.documents.source", is_document=True)
"""A file that is read as it stands. The owner may name further suffixes for it."""
OFFICE = Format(
    "other",
    ".docx .docm .odt .rtf .epub",
    "indexer.formats.documents.office",
    origin="document",
    is_document=True,
    markup="markdown",
)
PAGE = replace(
    OFFICE,
    suffixes=".html .htm",
    reader="indexer.formats.documents.web_page",
    most_bytes=lambda limits: limits.markup_bytes,
)
DOCUMENTS = (
    OFFICE,
    replace(OFFICE, suffixes=".pptx .pptm .odp", places=SLIDES),
    replace(OFFICE, suffixes=".xlsx .xlsm .ods", markup="grids"),
    PAGE,
    replace(PAGE, suffixes=".csv .tsv", reader="indexer.formats.documents.delimited", markup="grids"),
    replace(PAGE, suffixes=".eml", reader="indexer.formats.documents.mail", markup="mail", reflows=True),
    replace(
        PAGE, suffixes=".ipynb", reader="indexer.formats.documents.notebook", places=CELLS, is_written_in_markdown=True
    ),
    replace(
        PAGE,
        suffixes=".vtt .srt",
        reader="indexer.formats.documents.subtitles",
        markup=None,
        places=TIMES,
        reflows=True,
    ),
    replace(SOURCE, suffixes=".qmd", markup="markdown", is_written_in_markdown=True),
    replace(SOURCE, suffixes=".org", markup="org"),
    replace(SOURCE, suffixes=".rst", markup="rst"),
    replace(SOURCE, suffixes=".tex", markup="tex"),
)
FORMATS = (
    NOTE,
    replace(NOTE, suffixes=" ".join(READ_ONLY_NOTE_SUFFIXES), writable=False),
    TEXT,
    replace(TEXT, kind="other", suffixes=".base", indexed=False, is_query=True),
    CANVAS,
    Format(
        "pdf",
        ".pdf",
        "indexer.formats.pdf",
        origin="pdf",
        paged=True,
        reflows=True,
        has_preview=True,
        recogniser=OCR,
    ),
    IMAGE,
    replace(IMAGE, suffixes=".svg", recogniser=None, browser_type="image/svg+xml"),
    *DOCUMENTS,
    AUDIO,
    replace(AUDIO, kind="video", suffixes=".mp4 .m4v .mov .mkv .webm .ogv .avi"),
)
UNKNOWN = Format("other", "")
BY_SUFFIX = {suffix: row for row in FORMATS for suffix in row.suffixes.split()}


def format_of(path: str) -> Format:
    _, dot, suffix = path.rpartition(".")
    return BY_SUFFIX.get(dot + suffix.lower(), UNKNOWN)


def suffix_of(path: str) -> str:
    """Return the suffix in lower case and without its dot, or "" if the name has none."""
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def is_writable(path: str) -> bool:
    """Whether the path is that of a note which tools may create and edit."""
    return format_of(path).writable
