"""A conversation in ChatGPT's export: a tree of nodes, of which one branch is shown."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from brain.base.errors import Json
from brain.chats.conversation import Conversation, Message, branch_to, local_time, seconds_of, text_in

_SHOWN_CONTENT = ("text", "multimodal_text")
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201")
"""The app draws citations and cards in place of these. Their fields are parted by U+E202."""
_LEFTOVERS = re.compile("[\ue200-\ue206]|【[^【】†\n]{0,40}†[^【】\n]{0,200}】")


def read(record: Json) -> Conversation:
    nodes: dict[str, Json] = {key: node for key, node in record["mapping"].items() if node}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    leaf = record.get("current_node")
    if leaf not in nodes:
        leaf = _latest_leaf(nodes, parents)
    shown = (_message(nodes[key].get("message") or {}) for key in branch_to(leaf, parents))
    return Conversation(
        assistant="ChatGPT",
        id=text_in(record, "conversation_id", "id"),
        title=text_in(record, "title"),
        began=local_time(record.get("create_time")),
        messages=[message for message in shown if message],
    )


def _latest_leaf(nodes: dict[str, Json], parents: dict[str, str | None]) -> str:
    """`children` may be missing, so a leaf is a node that is no other's parent."""
    inner = set(parents.values())
    leaves = [key for key in reversed(nodes) if key not in inner]

    def written_at(key: str) -> float:
        return seconds_of(local_time((nodes[key].get("message") or {}).get("create_time")))

    return max(leaves, key=written_at, default="")


def _message(message: Json) -> Message | None:
    role = (message.get("author") or {}).get("role")
    content = message.get("content") or {}
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_for_a_tool = message.get("recipient") not in (None, "all")
    if role not in ("user", "assistant") or is_hidden or is_for_a_tool:
        return None
    if content.get("content_type", "text") not in _SHOWN_CONTENT or message.get("channel") == "analysis":
        return None
    parts = content.get("parts") or [content.get("text")]
    text = "\n\n".join(filter(None, map(_text_of, parts if isinstance(parts, list) else [parts])))
    text = _LEFTOVERS.sub("", _WIDGET.sub(_widget_text, text))
    return Message(role == "user", text, local_time(message.get("create_time"))) if text.strip() else None


def _text_of(part: object) -> str:
    """A spoken message has its transcript in an object. A picture has no text."""
    if isinstance(part, dict):
        return text_in(part, "text")
    return part if isinstance(part, str) else ""


def _widget_text(widget: re.Match[str]) -> str:
    """A card of a person or a place stands for its name in the sentence, and a link for its label."""
    kind, *fields = widget[1].split("\ue202")
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if kind.endswith("entity"):
            return str(json.loads(fields[0])[1])
        if kind in ("url", "link_title"):
            return fields[0]
    return ""
