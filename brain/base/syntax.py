"""Say why a hand-edited JSON or TOML file does not parse. The parsers only say where they gave up."""

from __future__ import annotations

import json
import re
import tomllib

# Each cause, with what stands before and after the place where the parser stopped. No message quotes the file,
# as agents see some of them.
_IN_BOTH = (
    ("", r"```", "remove the ``` lines around it"),
    ("", r"[\u00a0\u2000-\u200b\u202f\u3000\ufeff]", "a no-break or invisible space is there; type a plain one"),
    ("", r"[“”„‘’«»]", 'a curly quote is there; type a straight one (")'),
    ("", r"(?:True|False|TRUE|FALSE|None|[Yy]es|[Nn]o)\b", "write true or false, in lower case"),
    ("", r"<{7}|={7}|>{7}", "it holds the marks of a merge conflict; keep one side"),
    (r'"[^"\n]*\\.?', "", "a backslash starts an escape; write / or \\\\ in paths"),
    (r'"[^"\n]*', r"\\", "a backslash starts an escape; write / or \\\\ in paths"),
)
_IN_JSON = (
    (r",\s*", r"[}\]]", "remove the comma before the closing bracket"),
    ("", r",\s*[}\]]", "remove the comma before the closing bracket"),
    ("", r"//|/\*|#", "JSON has no comments; remove it"),
    ("", r"'", "use double quotes"),
    (r"[^\s,:{\[]\s*\n\s*", r'"', "a comma is missing before it"),
    ("", r"\s*\Z", "it ends too early; close every quote and bracket"),
)
_IN_TOML = (
    (r"=[ \t]*", r"[^\W\d]|[~/.]", "put text in double quotes"),
    (r"\w[ \t]*", r":", "write key = value, without a colon"),
    ("", r"//|;", "a comment starts with #"),
    (r"\r?", r"\r(?!\n)", "its lines end in CR alone; save it with LF or CRLF"),
)
_CONTEXT = 200


def json_fault(error: json.JSONDecodeError) -> str:
    """Return the words that complete "The file cannot be used: …"."""
    if not error.doc.strip():
        return "it is empty"
    cause = _cause(error.doc, error.pos, _IN_JSON) or error.msg.removesuffix(" at").lower()
    return f"it is not valid JSON at line {error.lineno}, column {error.colno} ({cause})"


def toml_fault(error: tomllib.TOMLDecodeError, text: str) -> str:
    said, _, where = str(error).rpartition(" (at ")
    position = len(text)
    text = text.replace("\r\n", "\n")
    if place := re.match(r"line (\d+), column (\d+)", where):
        lines_before = text.split("\n")[: int(place[1]) - 1]
        position = sum(len(line) + 1 for line in lines_before) + int(place[2]) - 1
    cause = _cause(text, position, _IN_TOML) or said[:1].lower() + said[1:100]
    return f"it is not valid TOML at {place[0] if place else 'its end'} ({cause})"


def _cause(text: str, position: int, own: tuple[tuple[str, str, str], ...]) -> str:
    before = text[max(position - _CONTEXT, 0) : position]
    after = text[position : position + _CONTEXT]
    fitting = (
        cause for left, right, cause in _IN_BOTH + own if re.search(rf"(?:{left})\Z", before) and re.match(right, after)
    )
    return next(fitting, "")
