"""The note of a conversation. Its properties tell a later import which messages it has been given."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from brain.base.errors import Json
from brain.chats.conversation import Conversation, Message, seconds_of
from brain.edits.names import safe_name
from brain.edits.properties import with_properties
from brain.edits.text import line_end
from brain.edits.yaml_text import as_json
from indexer.notes.frontmatter import read_frontmatter

KEY_PROPERTY = "conversation"
_PROGRESS_PROPERTY = "imported"
_UNTITLED_CHARS = 60


def note_name(conversation: Conversation) -> str:
    """Return the file's name, without its suffix."""
    return safe_name(f"{_day(conversation.began)} {_title(conversation)}")


def new_note(conversation: Conversation) -> str:
    # YAML reads these escapes as the signs, but nothing takes them for a link or a template's command.
    title = as_json(_title(conversation)).replace("[", "\\u005b").replace("<%", "\\u003c%")
    lines = [f"title: {title}"]
    if conversation.began:
        lines.append(f"date: {conversation.began[: len('2026-01-31T12:00')]}")
    lines += [f"{name}: {as_json(value)}" for name, value in _properties(conversation).items()]
    frontmatter = "\n".join(["---", *lines, "---"])
    return frontmatter + "\n" + _transcript(conversation, conversation.messages, _day(conversation.began))


def continued_note(text: str, conversation: Conversation) -> str:
    """Add the messages that the note has not been given yet. All that it says stays, whoever wrote it.

    Raises BrainError if its properties cannot be changed, and ValueError if they no longer tell what it was given.
    """
    progress = str(read_frontmatter(text).properties.get(_PROGRESS_PROPERTY, ""))
    count, checksum, *last = progress.split()
    ended = "".join(last)
    has_times = any(message.at for message in conversation.messages)
    if not has_times or _checksum(conversation.messages[: int(count)]) == checksum:
        new = conversation.messages[int(count) :]
    else:
        # An earlier message was edited, which starts another branch; or this export is the older one.
        new = [message for message in conversation.messages if ended and seconds_of(message.at) > seconds_of(ended)]
    if not new:
        return text
    ending = line_end(text)
    text = with_properties(text, {_PROGRESS_PROPERTY: _progress(conversation)})
    addition = _transcript(conversation, new, _day(ended)).replace("\n", ending)
    return text + ("" if text.endswith(("\n", "\r")) else ending) + addition


def _properties(conversation: Conversation) -> Json:
    return {KEY_PROPERTY: conversation.key, _PROGRESS_PROPERTY: _progress(conversation)}


def _progress(conversation: Conversation) -> str:
    """Return the number of messages, their checksum, and the time of the last."""
    return f"{len(conversation.messages)} {_checksum(conversation.messages)} {conversation.ended}".rstrip()


def _checksum(messages: Sequence[Message]) -> str:
    return hashlib.sha256(json.dumps([message.text for message in messages]).encode()).hexdigest()[:8]


def _transcript(conversation: Conversation, messages: Sequence[Message], day: str) -> str:
    """A heading with a day dates the text below it, so one starts each day after the first."""
    blocks = []
    was_users = None
    for message in messages:
        if message.at and _day(message.at) != day:
            day = _day(message.at)
            blocks.append(f"## {day}")
            was_users = None
        if message.is_users != was_users:
            blocks.append(f"### {'User' if message.is_users else conversation.assistant}")
            was_users = message.is_users
        blocks.append(message.text)
    return "".join(f"\n{block}\n" for block in blocks)


def _title(conversation: Conversation) -> str:
    return conversation.title or " ".join(conversation.messages[0].text[:_UNTITLED_CHARS].split()) or "Untitled"


def _day(time: str) -> str:
    return time[: len("2026-01-31")]
