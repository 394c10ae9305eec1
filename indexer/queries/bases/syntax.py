"""The language of filters and formulas, parsed into a tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from indexer.notes.names import printable

EXPRESSION_CHARS = 5000
DEPTH = 64
_GRAMMAR = r"""
?start: either
?either: both | either "||" both -> either
?both: equality | both "&&" equality -> both
?equality: order | equality EQUALITY order -> binary
?order: sum | order ORDER sum -> binary
?sum: product | sum SIGN product -> binary
?product: unary | product FACTOR unary -> binary
?unary: postfix | "!" unary -> negation | SIGN unary -> signed
?postfix: atom
    | postfix "." NAME -> field
    | postfix "." NAME "(" items ")" -> method
    | postfix "[" either "]" -> index
?atom: NUMBER -> number | STRING -> string | REGEX -> regex | NAME -> name
    | NAME "(" items ")" -> call
    | "(" either ")"
    | "[" items "]" -> list
    | "{" [pair ("," pair)*] "}" -> object
items: [either ("," either)* ","?]
pair: (STRING | NAME) ":" either
EQUALITY: "==" | "!="
ORDER: "<=" | ">=" | "<" | ">"
SIGN: "+" | "-"
FACTOR: "*" | "/" | "%"
NUMBER: /([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/s
REGEX: /\/(\[([^\]\\]|\\.)*\]|[^\/\\\[]|\\.)+\/[a-z]*/
NAME: /([^\W\d]|[$\u00a1-\U0010ffff])[\w$\u00a1-\U0010ffff]*/
%ignore /\s+/
"""
_CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


class BaseError(Exception):
    """A base cannot be evaluated. The message holds none of its text; `details` name the part at fault."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class Node(NamedTuple):
    kind: str
    value: Any = None
    """It is a constant, a name or an operator."""
    parts: tuple[Node, ...] = ()


def parse_expression(text: str) -> Node:
    from lark import UnexpectedInput

    if len(text) > EXPRESSION_CHARS:
        raise BaseError(f"An expression is longer than {EXPRESSION_CHARS:,} characters.", expression=text[:200])
    try:
        return _node(_parser().parse(text), DEPTH)
    except UnexpectedInput as error:
        raise BaseError("An expression is not valid.", expression=text[:200], column=error.column) from error
    except BaseError as error:
        raise BaseError(str(error), expression=text[:200]) from error


def walk(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts:
        yield from walk(part)


@cache
def _parser() -> Any:
    from lark import Lark  # Only a vault with bases needs it.

    return Lark(_GRAMMAR, parser="lalr", maybe_placeholders=False)


def _node(tree: Any, room: int) -> Node:
    if not room:
        raise BaseError(f"An expression nests deeper than {DEPTH} levels.")
    kind = str(tree.data)
    words = [str(child) for child in tree.children if isinstance(child, str)]
    parts: list[Node] = []
    for child in (child for child in tree.children if not isinstance(child, str)):
        part = _node(child, room - 1)
        parts += part.parts if part.kind == "items" else [part]
    word = words[0] if words else None
    if kind == "number":
        return Node("constant", float(words[0]))
    if kind == "string":
        return Node("constant", _unquoted(words[0]))
    if kind == "name" and word in _CONSTANTS:
        return Node("constant", _CONSTANTS[words[0]])
    if kind == "index" and isinstance(parts[1].value, str) and parts[1].kind == "constant":
        return Node("field", parts[1].value, (parts[0],))
    return Node(kind, _unquoted(words[0]) if kind == "pair" and words[0][0] in "\"'" else word, tuple(parts))


def _unquoted(text: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else {"n": "\n", "t": "\t"}.get(escape[1], escape[1])

    return printable(_ESCAPE.sub(meant, text[1:-1]))
