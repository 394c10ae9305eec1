"""What the console marks in an open file: the query's words, and the passage that a hit or a link leads to."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from brain.base.errors import Json
from brain.base.replies import calls
from brain.web.browsing import LITERAL_MODES, SENTENCE_END, literal_arguments, matched_words
from brain.web.rendering.nodes import HEADINGS, Element, Node, elements, plain_text
from brain.web.viewpoint import Viewpoint
from indexer.notes.lines import Lines, Span

LineRange = tuple[int, int]

_HIGHLIGHTED_CHARS = 30_000
"""The query's words are looked for in so much of a file's start, and of the text from its passage on."""
_MOST_WORDS = 200
_SHORTEST_SENTENCE = 20
_WORD = re.compile(r"\w+")


class Answer(NamedTuple):
    lines: LineRange
    """These are its block's."""
    sentence: str


@dataclass(frozen=True, slots=True)
class Marks:
    words: list[str] = field(default_factory=list)
    """These are spelled as in the file."""
    in_words: list[str] = field(default_factory=list)
    """These of them also count as a part of a longer word."""
    matching_lines: frozenset[int] = frozenset()
    """Only an exact or regex search has them."""

    def to_json(self) -> Json | None:
        return {"words": self.words, "inWords": self.in_words} if self.words else None

    def are_in(self, text: str) -> bool:
        on_one_line = " ".join(text.split())
        return any(" ".join(word.split()) in on_one_line for word in self.words)


def marks_in(asked: Viewpoint, path: str, text: str, offset: int = 0) -> Marks:
    """Find what the search matches in a file. `offset` is that of the place that is opened."""
    if not asked["q"].strip():
        return Marks()
    if asked["mode"] not in LITERAL_MODES:
        near = text[max(offset, _HIGHLIGHTED_CHARS) : offset + _HIGHLIGHTED_CHARS]
        return Marks(matched_words(asked["q"], f"{text[:_HIGHLIGHTED_CHARS]}\n{near}"))
    found = asked.ask(calls.FIND_LINES, **literal_arguments(asked), scope=[path], unfolded=[path], most=1)
    lines = [line for hit in found["hits"] for line in hit["lines"]]
    words = dict.fromkeys(match for line in lines for match in line["parts"][1::2] if match.strip())
    marked = list(words)[:_MOST_WORDS]
    cutting = {match for line in lines for match in _within_words(line["parts"])}
    return Marks(marked, [word for word in marked if word in cutting], frozenset(line["line"] for line in lines))


def _within_words(parts: list[str]) -> list[str]:
    """Return those of a line's matches, which are every second part, that have a letter or a digit next to them."""
    matches = range(1, len(parts), 2)
    return [parts[at] for at in matches if parts[at - 1][-1:].isalnum() or parts[at + 1][:1].isalnum()]


def hidden_comments(text: str, comments: list[Span], marks: Marks, wanted: LineRange | None) -> list[Span]:
    """Return the comments that stay hidden. One that holds a match or the line that was asked for is shown."""
    lines = Lines(text)

    def is_shown(comment: Span) -> bool:
        first, last = lines.around(comment)
        is_wanted = wanted is not None and first <= wanted[1] and last >= wanted[0]
        if is_wanted or not marks.matching_lines.isdisjoint(range(first, last + 1)):
            fills_its_lines = text[slice(*lines.span(first, last))].strip() == text[slice(*comment)].strip()
            return marks.are_in(text[slice(*comment)]) if marks.words else fills_its_lines
        return False

    return [comment for comment in comments if not is_shown(comment)]


def answer_in(asked: Viewpoint, tree: list[Node], snippet: LineRange) -> Answer | None:
    """Narrow a hit's snippet to the one sentence that answers. There is none if that is all that the note says."""
    blocks = [element for element in elements(tree) if "lines" in element[1] and _own_text(element)]
    prose = [block for block in blocks if block[0] not in HEADINGS]
    answers = [
        Answer(_own_lines(block), sentence)
        for block in _touching(prose, snippet) or _touching(blocks, snippet)
        for sentence in _sentences(block)
    ]
    if not answers or (len(prose) < 2 and len(answers) < 2):
        return None
    # A line may be far longer than the snippet.
    answers = [answer for answer in answers if _overlap(answer.sentence, asked["preview"])] or answers
    if len(answers) == 1:
        return answers[0]
    sentences = [answer.sentence for answer in answers]
    by_meaning = asked["mode"] != "keyword"
    place = asked.ask(calls.BEST_FIT, query=asked["q"], sentences=sentences, by_meaning=by_meaning)["place"]
    return None if place is None else answers[place]


def _sentences(block: Element) -> list[str]:
    """Only running text is cut, and into no scraps."""
    text = _own_text(block)
    if block[0] not in ("p", "li"):
        return [text]
    starts = [0]
    for end in SENTENCE_END.finditer(text):
        if min(end.end() - starts[-1], len(text) - end.end()) >= _SHORTEST_SENTENCE:
            starts.append(end.end())
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]


def _overlap(sentence: str, preview: str) -> bool:
    """Whether two words follow each other in both texts. The preview has other punctuation, and may be cut anywhere."""
    words = _WORD.findall(sentence)
    previewed = _WORD.findall(preview)
    return len(words) < 2 or not set(pairwise(words)).isdisjoint(pairwise(previewed))


def is_out_of_sight(tree: list[Node], line: int, marks: Marks) -> bool:
    """Whether a line's matches are all in markup or other text that the tree does not show."""
    if line not in marks.matching_lines or not marks.words:
        return False
    blocks = [element for element in elements(tree) if "lines" in element[1]]
    return not any(marks.are_in(_own_text(block)) for block in _touching(blocks, (line, line)))


def _touching(blocks: list[Element], lines: LineRange) -> list[Element]:
    return [block for block in blocks if _own_lines(block)[0] <= lines[1] and _own_lines(block)[1] >= lines[0]]


def _own_lines(block: Element) -> LineRange:
    """Return a block's lines up to the first block within it, such as an item's nested list."""
    first, last = block[1]["lines"]
    inner = next((element[1]["lines"][0] for element in elements(block[2:]) if "lines" in element[1]), last + 1)
    return first, max(first, inner - 1)


def _own_text(block: Element) -> str:
    own = (node for node in block[2:] if not any("lines" in element[1] for element in elements([node])))
    return " ".join("".join(map(plain_text, own)).split())
