"""The markers with which Markdown's blocks open and close, for code that looks into a block that the parser found."""

from __future__ import annotations

import re

ITEM_MARKER = r"(?:[-*+]|\d{1,9}[.)])"
"""A list item's bullet, or its number with the sign after it."""
FENCE_MARKER = re.compile(r"```+|~~~+")
BLOCK_ID = re.compile(r"(?m)\^(?<![^\s\]]\^)([\w-]+)[ \t\r]*$")
"""A block id ends a line. The pattern captures the id."""
