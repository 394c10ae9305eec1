"""Regular expressions that come from outside, matched in linear time."""

from __future__ import annotations

from collections.abc import Callable

Matcher = Callable[[str | bytes], bool]
"""Whether a pattern occurs in a text. Bytes are UTF-8."""


class BadPattern(ValueError):
    """A pattern cannot be compiled. The message says what is wrong, and does not repeat the pattern."""


def compile_pattern(pattern: str) -> Matcher:
    """Compile with Rust's `regex` crate, which pydantic carries. ripgrep uses it too, and reads a pattern alike."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    except (SchemaError, UnicodeError) as error:
        last_line = str(error).strip().rpartition("\n")[2].strip()
        raise BadPattern(last_line.removeprefix("error: ")[:200]) from error


def literal(text: str) -> str:
    """Return a pattern for just this text."""
    return "".join(f"\\{char}" if char in "\\.+*?()|[]{}^$#&-~" else char for char in text)
