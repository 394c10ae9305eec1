"""LaTeX as MathML, which browsers draw without a script or a font of ours."""

from __future__ import annotations

import html
import re
from xml.etree import ElementTree

from math_core import LatexError, LatexToMathML

from brain.web.rendering.nodes import Element, Node

MOST_CHARS = 4000
_DEPTH = 60
_HTML_ENTITY = re.compile(r"&(?!amp;|lt;|gt;|quot;)\w+;")
_CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def maths(latex: str, *, display: bool) -> Element:
    """A formula that cannot be drawn is shown as it was written, with the reason."""
    dollars = "$$" if display else "$"
    source = f"{dollars}{latex}{dollars}"
    try:
        if len(latex) > MOST_CHARS:
            raise ValueError(f"It has more than {MOST_CHARS:,} characters.")
        markup = _CONVERTER.convert_with_local_state(latex, displaystyle=display)
        root = ElementTree.fromstring(_HTML_ENTITY.sub(lambda name: html.unescape(name[0]), markup))
        return ["math", {"source": source, "display": "block" if display else "inline"}, *_children(root, 0)]
    except (LatexError, ElementTree.ParseError, ValueError) as error:
        return ["code", {"title": f"This formula cannot be drawn. {error}"}, source]


def _children(element: ElementTree.Element, depth: int) -> list[Node]:
    if depth > _DEPTH:
        raise ValueError("It nests too deeply.")
    nodes: list[Node] = [element.text or ""]
    for child in element:
        attributes = {name: value for name, value in child.items() if name not in ("id", "href", "class")}
        nodes += [
            ["mrow" if child.tag == "a" else child.tag, attributes, *_children(child, depth + 1)],
            child.tail or "",
        ]
    return list(filter(None, nodes))
