"""Find a query's recency intent: whether it asks for the latest or the earliest of something.

Most words that can say so have other senses too, as in "first aid" and "alternating current". Such a word counts only
where the words around it show that it is about time.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from indexer.text.words import STOP_WORDS, outside_quotes

Recency = Literal["newest", "oldest"]


class RecencyIntent(NamedTuple):
    prefers: Recency
    span: tuple[int, int]
    """Where the query says so."""


_ANY_CUE = re.compile(
    r"late|newest|recent|last|now|current|these days|at the moment|still|first|earliest|oldest|original|initial"
)
_SET_PHRASES = re.compile(
    r"\b(?:first (?:aid|names?|class|principles?|floor|lady|person|language|law|amendment|responders?|nations?|order"
    r"|world war|cousins?|gear|base|grade|letter|line|column|row|element|item|character|place|prize)"
    r"|last (?:names?|will|resort|supper)"
    r"|current (?:accounts?|affairs|events|assets|liabilities|ratio|density|draw|(?:working )?directory|folder|branch"
    r"|file|line|buffer|user)"
    r"|still (?:life|lifes|water|images?|frames?)|(?:stand|stay|sit|hold|keep)\w* still"
    r"|original (?:sin|equipment|poster|soundtrack)|initial (?:public|values?|conditions?|velocity)"
    r"|oldest (?:son|daughter|child|brother|sister|friend)|least recently|at the (?:latest|earliest)"
    r"|now and (?:then|again))\b"
)
# A word that is joined to another, as in `Date.now()`, `first-child` or `node:latest`, is part of a name.
_START = r"(?<![\w:@/-])(?<!\w\.)"
_END = r"(?![\w(-]|\.\w)"
_PERSON = r"\b(?:i|we|you|he|she|they)"
_OWNER = r"(?:\b(?:my|our|your|his|her|their)|\w['’]s) (?:(?:very|\w+est) )?"
_QUESTION = (
    r"^\W*(?!how (?:to|do i|can i)\b)"
    r"(?:wh(?:at|en|ere|ich|o|y)|how|am|is|are|was|were|do|does|did|has|have|can|will|would|should)\b"
)
_PAST = re.compile(r"\b(?:did|was|were|had)(?:n['’]t)?\b")
_NOUN = rf"(?!(?:{'|'.join(sorted(STOP_WORDS))})\b)\w"
_CHANGING_THING = (
    r"(?:status|plan|goal|priorit(?:y|ie)|project|job|role|employer|address|salary|weight|price|budget|estimate"
    r"|deadline|schedule|version|draft|idea|proposal|decision|medication|dose|time|meeting|visit|appointment|call"
    r"|date|day|trip|attempt|mention|note|entr(?:y|ie))s?\b"
)


def _cue(words: str, *, after: str = "", before: str = "") -> re.Pattern[str]:
    return re.compile(rf"{after}{_START}(?P<cue>{words}){_END}{before}")


_CUES: dict[Recency, list[re.Pattern[str]]] = {
    "newest": [
        _cue(r"latest|newest|(?:most )?recent(?:ly)?|lately|currently|nowadays|these days|at the moment|last time"),
        _cue(rf"(?:{_PERSON}|my|our) last"),
        _cue("now", after=r"\b(?:right|as of) "),
        _cue("now|still", after=rf"(?:{_QUESTION}|^\W*(?:i|we|my|our)\b).*?(?<!\ba )(?<!\bthe )"),
        _cue("current", after=_OWNER),
        _cue("current", before=rf" (?!time|date|day){_CHANGING_THING}"),
        _cue("current", after=r"^\W*wh(?:at|o|ich|ere)(?: is| are|['’]s) the ", before=f" {_NOUN}"),
    ],
    "oldest": [
        _cue("earliest|oldest|originally|initially"),
        _cue("first|original|initial", after=_OWNER, before=f" {_NOUN}"),
        _cue("first|original|initial", before=f" {_CHANGING_THING}"),
        _cue("first", after=rf"(?:{_PERSON}|\bat|\bcame|\bhappened) "),
        _cue("first", after=r"^\W*when\b.*?"),
        _cue("first", after=rf"{_QUESTION}.*?", before=r"\s*(?:[?,:]|- |$)"),
    ],
}


def asks_for_a_present_fact(simple: str) -> bool:
    """Whether a simplified query is a question, other than how to do something, that is not in the past tense."""
    return bool(re.match(_QUESTION, simple)) and not _PAST.search(simple)


def find_recency(simple: str) -> RecencyIntent | None:
    """Return the intent of a simplified query, outside its quotes. A query that asks for both ends has none."""
    if not _ANY_CUE.search(simple):
        return None
    text = _SET_PHRASES.sub(lambda phrase: "_" * len(phrase[0]), outside_quotes(simple))
    intents = []
    for recency, cues in _CUES.items():
        matches = (cue.search(text) for cue in cues)
        spans = [found.span("cue") for found in matches if found]
        if spans:
            intents.append(RecencyIntent(recency, min(spans)))
    return intents[0] if len(intents) == 1 else None
