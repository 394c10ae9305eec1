"""Numbers a tree's footnotes as they are met, and links each reference to its text and back."""

from __future__ import annotations

from dataclasses import dataclass, field

from brain.web.rendering.nodes import Element, Node, elements, plain_text

_IN_THIS_NOTE = {"target": "", "heading": ""}
_TOOLTIP_CHARS = 500


@dataclass(slots=True)
class _Footnote:
    references: list[Element] = field(default_factory=list)
    first_line: int = 0
    """The line of the first reference."""
    text: Element | None = None


def link_footnotes(blocks: list[Node]) -> None:
    footnotes: dict[str, _Footnote] = {}
    line = 1
    for element in elements(blocks):
        line = element[1].get("lines", [line])[0]
        if name := element[1].pop("name", "").casefold():
            footnote = footnotes.setdefault(name, _Footnote())
            if element[0] == "sup":
                footnote.references.append(element)
                footnote.first_line = footnote.first_line or line
            else:
                footnote.text = element
    for number, footnote in enumerate(footnotes.values(), 1):
        to_text = {}
        if text := footnote.text:
            tooltip = " ".join(plain_text(text).split())[:_TOOLTIP_CHARS]
            to_text = {"line": text[1]["lines"][0], "title": tooltip}
            text.insert(2, ["a", _IN_THIS_NOTE | {"line": footnote.first_line or line}, f"{number}."])
        for reference in footnote.references:
            reference.append(["a", _IN_THIS_NOTE | to_text, str(number)])
