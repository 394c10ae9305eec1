"""How an app reads and writes its notes. Each app in `indexer.apps` overrides what it does in its own way."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from indexer.notes.frontmatter import Properties, texts
from indexer.notes.lines import Span
from indexer.notes.locales import ISO_WEEKS, WeekRule
from indexer.notes.names import name_of
from indexer.notes.periods import PeriodFormat

FINISHED_MARKS = "xX-"
TAG_WORD = r"""[^\s\x00-\x1f\u2000-\u200c\u200e-\u206f\u2e00-\u2e7f\u3001-\u3003，！？：；（）'!"#$%&()*+,.:;<=>?@^`{|}~\[\]\\]+"""  # noqa: E501
_TAG_OF_ONE_WORD = re.compile(r"#*+([^\s,]++)")
_SPACED_TAG = re.compile(r"#*+([^\s,]++(?:[ \t\u00a0]++[^\s,#][^\s,]*+)*+)")
_PAGE_TAG = re.compile(r"[^\s,#\[\]](?:[^,\[\]]*[^\s,\[\]])?")


class Wikilink(NamedTuple):
    """The pieces of a wikilink. One that is missing is empty."""

    target: str
    part: str
    """The heading or block."""
    label: str


class WikilinkLayout(NamedTuple):
    """Where the pieces of a wikilink lie, counted from the end of its opening brackets."""

    address: Span
    """The target and its part, with the bar that parts them from the label."""
    label: Span
    target_from: int
    """The target starts here, or after some spaces."""


@dataclass(frozen=True)
class Dialect:
    """An app's Markdown, by default Obsidian's. A note is parsed again when its vault's dialect changes."""

    daily_format: str = ""
    """The names of daily notes, in Moment's tokens. It is empty unless the vault has set a format."""
    journal_title: str = ""
    """The format in which links name a day, if that differs from the daily note's file name."""
    period_formats: tuple[PeriodFormat, ...] = ()
    """The names of weekly, monthly, quarterly and yearly notes, where the vault has set them."""
    weeks: WeekRule = ISO_WEEKS
    """The names of weekly notes count weeks so."""
    finished_marks: str = FINISHED_MARKS
    """A task is done, or given up, if its checkbox holds one of these."""

    name: ClassVar[str] = ""
    """The index stores this. Code never branches on it."""

    # Blocks

    is_outline: ClassVar[bool] = False
    """Whether all text stands in list items."""
    has_percent_comments: ClassVar[bool] = True
    """Whether text between two `%%` is a comment."""
    task_keywords: ClassVar[Mapping[str, str]] = {}
    """The words that make a task of the list item that they open, each with the status that a checkbox would hold."""

    def as_commonmark(self, source: str) -> str:
        """Return the text at the same length, so that a CommonMark parser finds every block, if not how they nest."""
        return source

    def as_nested_commonmark(self, source: str) -> str:
        """Return the text at the same length and with the same lines, so that the parser nests its blocks."""
        return source

    # Pages and their properties

    page_level: ClassVar[str] = ""
    """What stands between the levels of a page's file name. It is empty if folders nest the pages."""
    has_page_properties: ClassVar[bool] = False
    """Whether the `key:: value` lines that open a page are its properties."""
    links_by_title: ClassVar[bool] = False
    """Whether a page's title is its name, so that a link may give the title or an alias instead of the file's name."""

    def page_name(self, path: str) -> str:
        """Return the name by which links know a file that states no title."""
        return name_of(path)

    def new_note_warning(self, properties: Properties) -> str:
        """Say what the app would miss in a new note with these properties, if anything."""
        return ""

    # Tags

    tag_level: ClassVar[str] = "/"
    """What stands between the levels of a nested tag."""
    tag_pattern: ClassVar[re.Pattern[str]] = re.compile(rf"#(?<![^\s]#)({TAG_WORD})")
    bracketed_tag_pattern: ClassVar[re.Pattern[str] | None] = None
    """A tag that is written as a link, such as `#[[two words]]`."""
    tags_hold_spaces: ClassVar[bool] = False
    """Whether only commas part the tags in a property."""
    mention_pattern: ClassVar[re.Pattern[str] | None] = None
    """A person's name, such as `@ada`, that links to a page as a tag does."""

    def page_of_tag(self, tag: str) -> str:
        """Return the page that a tag or mention, with its sign, links to. It is empty if tags are no links."""
        return ""

    def tag_of_page(self, page: str) -> str:
        """Write the tag or mention that links to a page, or a wikilink if none can."""
        return self.wikilink(page, page)

    def stated_tags(self, values: Iterable[object]) -> list[str]:
        """Return the tags in the values of `tags` properties, as they are written."""
        return [
            text[start:end]
            for value in values
            for text in texts(value)
            for start, end in self.tags_in(text, is_item=not isinstance(value, str))
        ]

    def tags_in(self, text: str, *, is_item: bool) -> list[Span]:
        """Find the tags in one text of a `tags` property. Within a list's item, a space parts none."""
        if self.tags_hold_spaces:
            return [found.span() for found in _PAGE_TAG.finditer(text)]
        pattern = _SPACED_TAG if is_item else _TAG_OF_ONE_WORD
        tags = pattern.finditer(text)
        return [tag.span(1) for tag in tags if self.tag_pattern.fullmatch("#" + "-".join(tag[1].split()))]

    # Links

    wikilink_part: ClassVar[re.Pattern[str]] = re.compile(r"\s*#\s*(.*?)\s*(?:\\{0,2}\||\]\])")
    """It matches from the end of a wikilink's target, and captures the heading or block."""
    wikilink_range_end: ClassVar[re.Pattern[str] | None] = None
    """It is searched for within a wikilink, and captures the heading at which an embedded range ends."""
    links_headings_by_slug: ClassVar[bool] = False
    """Whether a wikilink spells a heading as a web address does."""
    block_reference: ClassVar[re.Pattern[str] | None] = None
    """A link that names a block by its id alone, whichever page holds it. It captures the id."""
    block_id_property: ClassVar[re.Pattern[str] | None] = None
    """The line that gives a block the id for such a link. It captures the id."""
    missing_page_warning: ClassVar[str] = ""
    """What to know about links to missing notes, if the app makes them on purpose."""

    def split_wikilink(self, inner: str) -> Wikilink:
        """Split what stands between the brackets of `[[target#part|label]]`."""
        address, _, label = inner.partition("|")
        # Inside a table the bar is escaped, and the backslash is no part of the name.
        target, _, part = address.removesuffix("\\").partition("#")
        return Wikilink(target.strip(), part.strip(), label.strip())

    def wikilink_layout(self, inner: str) -> WikilinkLayout:
        """Say where the pieces lie that `split_wikilink` returns."""
        label_start = inner.find("|") + 1 or len(inner)
        address_start = len(inner) - len(inner.lstrip())
        return WikilinkLayout((address_start, label_start), (label_start, len(inner)), target_from=0)

    def wikilink(self, target: str, label: str) -> str:
        """Write a link. A label that repeats the target is left out."""
        return f"[[{target}]]" if label == target else f"[[{target}|{label}]]"

    def linked_name(self, target: str) -> str:
        """Return the name of the page that a link's target gives, without the folders."""
        return name_of(target)

    def is_wildcard(self, target: str) -> bool:
        """Whether an embed with this target shows many notes, and so names no file."""
        return False

    def moved_wildcards(self, children: Mapping[str, str]) -> dict[str, str]:
        """Map each folded wildcard to its new form, given the new paths of a moved page's descendants."""
        return {}


PLAIN = Dialect()
