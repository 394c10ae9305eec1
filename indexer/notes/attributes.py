"""The attributes that site generators read between braces, as in `## Feed {#oats}` and `{: id="oats" .wide }`."""

from __future__ import annotations

import re
from collections.abc import Iterator

_ATTRIBUTE = r"""[#.][^\s{}*]++|[\w-]++=(?:"[^"{}\n]*+"|'[^'{}\n]*+'|[^\s{}]++)|-"""
# MDX escapes the brace, or puts the id in a comment.
ATTRIBUTES = rf"\\?\{{(?::|/\*)?[ \t]*+(?:(?:{_ATTRIBUTE})[ \t]*+){{1,20}}(?:\*/|:)?\}}"
"""A pattern for one list of attributes."""
# A search for a pattern that starts with a plain character is many times as quick.
_LIST = re.compile(ATTRIBUTES.removeprefix(r"\\?"))
_AT_THE_END = re.compile(rf"{ATTRIBUTES}\Z")
_ID = re.compile(r"""(?<![^\s{:*])(?:#|id=["']?)([^\s{}"'*\\]+)""")
_SURELY_A_LIST = re.compile(r"\\?\{(?::| \.|\.[a-z]|-\})")


def without_attributes(heading: str) -> tuple[str, str]:
    """Return a heading's own text, and the id that it is given, if any. The braces of `Sets {a=1}` are text."""
    found = _AT_THE_END.search(heading) if heading.endswith("}") else None
    if not found or not found.start():
        return heading, ""
    named = _ID.search(found[0])
    if not (named or _SURELY_A_LIST.match(found[0])):
        return heading, ""
    return heading[: found.start()].rstrip(), named[1] if named else ""


def ids_in(text: str) -> Iterator[str]:
    """Yield the id of each list of attributes in a text."""
    return (named[1] for found in _LIST.finditer(text) if (named := _ID.search(found[0])))
