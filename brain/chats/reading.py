"""Read an export one conversation at a time, so that its size does not matter."""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import ijson

from brain.chats import chatgpt, claude
from brain.chats.conversation import Conversation
from brain.chats.exports import ZIP_FAULTS, ExportFile, refusal
from brain.chats.json_source import JsonSource
from brain.chats.markdown import as_note_text, without_controls

_WRAPPED = re.compile(rb'"conversations"\s*:\s*\[')
_MANIFEST = re.compile(rb'"https://[^"]*"')
_ID_CHARS = 100
_TITLE_CHARS = 300


@dataclass
class Tally:
    """What was passed over in one export."""

    empty: int = 0
    damaged: int = 0
    unknown: int = 0
    cut_short: list[str] = field(default_factory=list)
    """The files whose JSON breaks off, or has a fault past which it cannot be read."""
    is_manifest: bool = False


def conversations_in(
    export: Path, files: list[ExportFile], tally: Tally, advance: Callable[[int], None]
) -> Iterator[Conversation]:
    """Yield each conversation that has a message, and raise if none has. `advance` is told the bytes read."""
    has_any = False
    for file in files:
        for record in _records(file, tally, advance):
            if conversation := _conversation(record, tally):
                has_any = True
                yield conversation
    if not has_any:
        raise refusal(export, _why_nothing(tally))


def _records(file: ExportFile, tally: Tally, advance: Callable[[int], None]) -> Iterator[object]:
    try:
        with file.open() as stream:
            source = JsonSource(stream, advance)
            start = source.start.lstrip()
            if not start:
                return
            tally.is_manifest |= bool(_MANIFEST.search(start)) and (b".zip" in start or "manifest" in file.name.lower())
            if start.startswith(b"["):
                yield from ijson.items(source, "item")
            elif _WRAPPED.search(start):
                yield from ijson.items(source, "conversations.item")
            elif start.startswith(b"{"):
                yield from ijson.items(source, "", multiple_values=True)  # One conversation, or one on each line.
            else:
                tally.unknown += 1
    except (ijson.JSONError, ValueError, zlib.error, *ZIP_FAULTS):
        tally.cut_short.append(file.name)


def _conversation(record: object, tally: Tally) -> Conversation | None:
    if not isinstance(record, dict) or not record.keys() & {"mapping", "chat_messages"}:
        tally.unknown += 1
        return None
    try:
        conversation = chatgpt.read(record) if "mapping" in record else claude.read(record)
    except (AttributeError, LookupError, TypeError):
        tally.damaged += 1
        return None
    written = (message._replace(text=as_note_text(message.text)) for message in conversation.messages)
    messages = [message for message in written if message.text]
    if not messages:
        tally.empty += 1
        return None
    began = conversation.began or next((message.at for message in messages if message.at), "")
    opening = f"{began} {conversation.title} {messages[0].text}"
    return conversation._replace(
        id=_plain_id(conversation.id, opening),
        title=" ".join(without_controls(conversation.title).split())[:_TITLE_CHARS],
        began=began,
        messages=messages,
    )


def _plain_id(given: str, opening: str) -> str:
    """A conversation with no id of its own is known by how it begins."""
    if re.fullmatch(rf"[\w.:-]{{1,{_ID_CHARS}}}", given, re.ASCII):
        return given
    return hashlib.sha256((given or opening).encode(errors="replace")).hexdigest()[:32]


def _why_nothing(tally: Tally) -> str:
    if tally.empty or tally.damaged:
        counts = f"{tally.empty:,} without one, {tally.damaged:,} damaged"
        return f"has no conversation with a message ({counts}). If it should, the export's format may have changed."
    if tally.is_manifest:
        return "only lists links to the export's parts. Download the one named conversations, and import that."
    if tally.cut_short:
        return "is damaged before its first conversation ends. Download the export again."
    if tally.unknown:
        return "is no export of ChatGPT's or Claude's. Give the export's zip, or its conversations.json."
    return "is empty. Ask for the export again."
