"""A reply as plain text, made from its envelope alone. So a tool never formats itself, and a new one needs no code.

`remarks` has brain's own words, which come first. `tidying` drops what the data says twice, `snippets` shortens
hits, and `layout` writes what is left.
"""

from __future__ import annotations

from brain.access.grants import ToolSet
from brain.base.envelope import REPLY_BYTES, ReplyForm, compact
from brain.base.errors import Json
from brain.base.replies.calls import CONTEXT_FOR_QUERY, GET_BRIEFING
from brain.client.text import layout, remarks
from brain.client.text.snippets import with_short_snippets
from brain.client.text.tidying import tidied
from indexer.notes.names import printable


def form_for(tools: ToolSet, asked: ReplyForm) -> ReplyForm:
    """The research tools keep their shapes, which ChatGPT's connectors require."""
    return ReplyForm.JSON if tools == ToolSet.RESEARCH else asked


def as_text(tool: str, arguments: object, envelope: Json) -> str:
    """Write the reply to a call. What the caller sent in `arguments` is not repeated."""
    sent = arguments if isinstance(arguments, dict) else {}
    lines = list(remarks.about(envelope, sent))
    if not envelope["ok"]:
        lines += layout.record(tidied(envelope["error"].get("details", {}), {}))
    else:
        data = tidied({key: value for key, value in envelope["data"].items() if key not in remarks.KEYS}, sent)
        if tool == GET_BRIEFING:
            data.pop("sources", None)  # The text names each.
        if tool == CONTEXT_FOR_QUERY:
            lines += layout.context(data)
        else:
            lines += layout.record(with_short_snippets(data, str(sent.get("query", "")), beside=lines))
    text = printable("\n".join(lines)) or "Nothing."
    # The engine measured the JSON. Only a text of little but rare characters, which are escaped here, is longer.
    return text if len(text.encode()) <= REPLY_BYTES else compact(envelope)
