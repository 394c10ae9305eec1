"""A prompt is a line whose answer is written below it: a question, a label, or a line in bold."""

import re

_PROMPT = re.compile(r"[?:\uff1f\uff1a][*_]*+\Z|\A(?:[-*+>] )?(\*\*|__)[^*_]++\1\Z")


def is_prompt(line: str) -> bool:
    return bool(_PROMPT.search(line.strip()))
