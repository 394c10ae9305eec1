"""Make the queries of Dataview follow a move or a tag's new name, and tell of those that cannot follow surely."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from brain.edits.text import Edit
from indexer.notes.lines import Span
from indexer.notes.parse import Note

_AFTER_A_BACKTICK = re.compile(rb"`(?:\$?=|tasks|query)")
_LINK = r"\[\[(?P<link>[^\[\]|#\n]++)[^\[\]\n]*+\]\]"
_TAG = r"#(?P<tag>[^\s\"'`\\!#$%&()*+,.:;<=>?@^{|}~\[\]]++)"
# A dot or a hyphen before a word makes it a part of a field's name, as in `mail.from`.
_KEYWORD = r"(?<![\w.-])(?P<keyword>(?i:from|where|sort|group|flatten|limit))(?![\w.-])"
# A string that is never closed is matched too, or each quote within it would start the search again.
_QUERY_TOKEN = re.compile(rf'"(?P<string>(?:[^"\\\n]|\\.)*+)"?|//.*|{_LINK}|{_TAG}|{_KEYWORD}')
_SOURCE_TOKEN = re.compile(rf'\\?"(?P<string>[^"\\\n]*+)\\?"|{_LINK}|{_TAG}')
_SCRIPT_STRING = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\(?s:.))*+`?"""
)
_CALL = re.compile(r"\bdv\.(\w+(?:\.\w+)?)\(\s*\Z")
_ARGUMENT_END = re.compile(r"\s*[,)]")
_TAKE_A_SOURCE = ("pages", "pagePaths")
_TAKE_A_QUERY = ("execute", "query", "tryQuery", "queryMarkdown", "tryQueryMarkdown")
_TAKE_A_PATH = ("view", "io.load", "io.csv")
_TAKE_A_LINK = ("page", "fileLink", "sectionLink", "blockLink")
_INLINE = re.compile(r"(`++)\s*+(\$?=)")
_SEARCH_TERM = re.compile(
    r"""(?i)\b(?:path|folder|tags?)(?::\s*+| (?:do(?:es)? not )?includes? ++)(?:"([^"\n]*+)"|([^()\n]*+))"""
)
_ABOUT_PLACES = re.compile(r"(?i)folder|path|link|dv\.page")
_UNWRITABLE = re.compile(r"""["\\`]|\$\{""")
_UNLINKABLE = re.compile(r"[\[\]|#^]")
_NEAR = 80


def may_hold_query(data: bytes) -> bool:
    """Test a note's text in UTF-8 quickly, so that most notes need not be parsed."""
    has_tilde_fence = b"~" in data and (b"~tasks" in data or b"~query" in data)
    return has_tilde_fence or b"dataview" in data or _AFTER_A_BACKTICK.search(data) is not None


class Renaming:
    """What a change makes of the names that one note uses. This class changes none."""

    def place(self, path: str) -> str:
        """Return the new path of a folder or a file. A note's may lack its suffix."""
        return path

    def link(self, target: str) -> str:
        return target

    def tag(self, name: str) -> str:
        return name


@dataclass(slots=True)
class Findings:
    edits: list[Edit] = field(default_factory=list)
    is_unsure: bool = False
    """Whether the text may use an old name in a way that the edits do not mend."""


def follow_queries(note: Note, renaming: Renaming) -> Findings:
    queries = _Queries(note.text, renaming)
    for fence in note.layout.fences:
        content = (fence.content_start, fence.content_end)
        if fence.language == "dataview":
            queries.follow_query(content)
        elif fence.language == "dataviewjs":
            queries.follow_script(content)
        elif fence.language in ("tasks", "query"):
            queries.check_search(content)
    for prefix, code in _inline_queries(note):
        if prefix == "=":
            queries.follow_query(code)
        else:
            queries.follow_script(code)
    return queries.findings


def _inline_queries(note: Note) -> Iterator[tuple[str, Span]]:
    for start, end in note.literals:
        if found := _INLINE.match(note.text, start, end):
            yield found[2], (found.end(), end - len(found[1]))


class _Queries:
    def __init__(self, text: str, renaming: Renaming) -> None:
        self._text = text
        self._renaming = renaming
        self.findings = Findings()

    def follow_query(self, span: Span, quote: str = "") -> None:
        """A string is surely a path only in the FROM clause. `quote` encloses the query, if a script holds it."""
        in_source = False
        for token in _QUERY_TOKEN.finditer(self._text, *span):
            if token["keyword"]:
                in_source = token["keyword"].lower() == "from"
            elif token["link"] or in_source:
                self._follow_token(token, quote)
            elif token["string"] or token["tag"]:
                self._check_value(token["string"] or token[0], token.start())

    def follow_script(self, span: Span) -> None:
        """A string is sure only as the whole first argument of one of Dataview's functions."""
        for string in _SCRIPT_STRING.finditer(self._text, *span):
            quote = string[0][0]
            if quote == "/" or not string[0].endswith(quote, 1):  # It is a comment, or is never closed.
                continue
            inner = (string.start() + 1, string.end() - 1)
            value = string[0][1:-1]
            call = _CALL.search(self._text, max(span[0], string.start() - _NEAR), string.start())
            is_whole = "${" not in value and _ARGUMENT_END.match(self._text, string.end(), span[1])
            function = call[1] if call and is_whole else ""
            if function in _TAKE_A_SOURCE:
                for token in _SOURCE_TOKEN.finditer(self._text, *inner):
                    self._follow_token(token, quote)
            elif function in _TAKE_A_QUERY and "\\" not in value:
                self.follow_query(inner, quote)
            elif function in _TAKE_A_PATH:
                self._replace(inner, self._renaming.place(value), quote)
            elif function in _TAKE_A_LINK:
                self._replace(inner, self._renaming.link(value), quote)
            else:
                self._check_script_string(inner)

    def check_search(self, span: Span) -> None:
        """The Tasks plugin and Obsidian's own search match any part of a path, so a new name may mean other files."""
        for term in _SEARCH_TERM.finditer(self._text, *span):
            value = (term[1] or term[2] or "").strip()
            for name in (value, value.partition(" ")[0]):
                self._check_value(name, term.end())

    def _follow_token(self, token: re.Match[str], quote: str) -> None:
        if token["string"]:
            self._replace(token.span("string"), self._renaming.place(token["string"]), quote)
        elif token["tag"]:
            self._replace(token.span("tag"), self._renaming.tag(token["tag"]), quote)
        elif token["link"]:
            target = self._renaming.link(token["link"])
            if target != token["link"] and _UNLINKABLE.search(target):
                self.findings.is_unsure = True
            else:
                self._replace(token.span("link"), target, quote)

    def _replace(self, span: Span, new: str, quote: str) -> None:
        if new == self._text[slice(*span)]:
            return
        if _UNWRITABLE.search(new):
            self.findings.is_unsure = True
        else:
            self.findings.edits.append((span, new.replace("'", "\\'") if quote == "'" else new))

    def _check_script_string(self, inner: Span) -> None:
        """A script may keep a name, or a whole source, in a variable."""
        value = self._text[slice(*inner)]
        whole_source = _Queries(self._text, self._renaming)
        for token in _SOURCE_TOKEN.finditer(self._text, *inner):
            whole_source._follow_token(token, "")
        if whole_source.findings != Findings():
            self.findings.is_unsure = True
        # What stands before `${` or after a lone quote is the start of a path that the script puts together.
        start = value.partition("${")[0].strip('"\\')
        if start and self._renaming.place(start) != start:
            self.findings.is_unsure = True
        self._check_value(value, inner[0])

    def _check_value(self, value: str, offset: int) -> None:
        """A value that equals an old name may mean something else, as in `type = "Projects"`. Its context tells."""
        context = self._text[max(0, offset - _NEAR) : offset + len(value) + _NEAR // 4]
        name = value.removeprefix("#")
        may_be_tag = value.startswith("#") or "tag" in context.lower()
        if may_be_tag and self._renaming.tag(name) != name:
            self.findings.is_unsure = True
        may_be_place = "/" in value or _ABOUT_PLACES.search(context)
        if may_be_place and (self._renaming.place(value) != value or self._renaming.link(value) != value):
            self.findings.is_unsure = True
