"""What notes apps read in an element that CommonMark leaves plain: tasks, callouts, block ids and pictures' sizes."""

from __future__ import annotations

import re

from brain.web.rendering.nodes import HEADINGS, Element, Node, text_of
from indexer.notes.dialect import Dialect
from indexer.notes.markers import BLOCK_ID

_TASK = re.compile(r"\[(.)\](?: +|$)")
_TASK_CLASSES = {" ": "task", "x": "task done", "X": "task done", "-": "task cancelled"}
_CALLOUT = re.compile(r"\[!([\w-]{1,30})(?:\|[^\]]{0,100})?\]([+-]?) *")
_SIZE = re.compile(r"(?:^|\\?\|)\s*([1-9][0-9]{0,3})(?:x[0-9]{1,4})?\s*\Z")


def show_task(item: Element, dialect: Dialect) -> None:
    """A checkbox leaves the text. A keyword stays, as it says more than a box can."""
    if checkbox := _take(_TASK, _lead(item)):
        status = checkbox[1]
    else:
        status = dialect.task_keywords.get(_first_word(item), "")
    if status:
        item[1] |= {"class": _TASK_CLASSES.get(status, "task"), "status": status}


def show_callout(quote: Element) -> None:
    lead = _lead(quote)
    if lead is quote or not (found := _take(_CALLOUT, lead)):
        return
    kind, folding = found.groups()
    end = _first_of(lead, "br")
    words = [node for node in lead[2:end] if node] or [kind.capitalize()]
    line = lead[1]["lines"][0]
    title = ["summary" if folding else "div", {"class": "title", "lines": [line, line]}, *words]
    del lead[2 : end + 1]
    attributes: dict[str, object] = {"class": "callout", "kind": kind.lower()}
    if folding == "+":
        attributes["open"] = True
    rest = [lead] if lead[2:] else []
    quote[:3] = ["details" if folding else "blockquote", attributes, title, *rest]


def drop_block_id(block: Element) -> None:
    """An id ends a paragraph, or an item's own text."""
    last = _first_of(block, "ul", "ol") - 1
    if isinstance(block[last], str) and (found := BLOCK_ID.search(block[last])):
        block[last] = block[last][: found.start()].rstrip()


def take_size(node: Node) -> None:
    """Obsidian gives a picture's width at the end of its description, as `|120` or `|120x80`."""
    if not isinstance(node, list) or node[0] != "img":
        return
    description = text_of(node[2:])
    if found := _SIZE.search(description):
        node[1]["width"] = int(found[1])
        node[2:] = [description[: found.start()]]


def _first_of(element: Element, *tags: str) -> int:
    """Return the position of the first child with one of the tags, or the element's length if it has none."""
    positions = (at for at, node in enumerate(element[2:], 2) if isinstance(node, list) and node[0] in tags)
    return next(positions, len(element))


def _lead(element: Element) -> Element:
    """Return the element that holds the first text: the element itself, or its first paragraph."""
    first: Node = element[2] if len(element) > 2 else ""
    return first if isinstance(first, list) and first[0] == "p" else element


def _first_word(element: Element) -> str:
    first: Node = element[2] if len(element) > 2 else ""
    if isinstance(first, str):
        return first.partition(" ")[0]
    return _first_word(first) if first[0] == "p" or first[0] in HEADINGS else ""


def _take(pattern: re.Pattern[str], element: Element) -> re.Match[str] | None:
    """Remove what the pattern matches from the start of the element's text."""
    if len(element) > 2 and isinstance(element[2], str) and (found := pattern.match(element[2])):
        element[2] = element[2][found.end() :]
        return found
    return None
