"""A conversation in Claude's export: a list of messages, which in newer exports holds every branch."""

from __future__ import annotations

from brain.base.errors import Json
from brain.chats.conversation import Conversation, Message, branch_to, local_time, seconds_of, text_in

_SHOWN_BLOCKS = ("text", "voice_note")
_IS_USER = {"human": True, "user": True, "assistant": False}
_UNSEEN_SENDERS = ("system", "tool")


def read(record: Json) -> Conversation:
    shown = map(_message, _shown_branch(record))
    return Conversation(
        assistant="Claude",
        id=text_in(record, "uuid", "id"),
        title=text_in(record, "name", "title"),
        began=local_time(record.get("created_at")),
        messages=[message for message in shown if message],
    )


def _shown_branch(record: Json) -> list[Json]:
    messages: list[Json] = [message for message in record["chat_messages"] or () if message]
    by_id = {message.get("uuid"): message for message in messages}
    parents = {str(key): message.get("parent_message_uuid") for key, message in by_id.items()}
    # Without a whole tree, following parents would lose messages. The first ones hang on an id that is no message's.
    roots = {parent for parent in parents.values() if parent not in parents}
    if len(by_id) < len(messages) or len(roots) != 1 or not any(parent in parents for parent in parents.values()):
        return messages
    if None in roots and list(parents.values()).count(None) > 1:
        return messages
    leaf = record.get("current_leaf_message_uuid")
    if leaf not in parents:
        leaf = max(reversed(parents), key=lambda key: seconds_of(local_time(by_id[key].get("created_at"))))
    return [by_id[key] for key in branch_to(leaf, parents)]


def _message(message: Json) -> Message | None:
    sender = str(message.get("sender") or message.get("role")).strip().lower()
    if sender in _UNSEEN_SENDERS:
        return None
    blocks = message.get("content")
    if blocks and isinstance(blocks, list):
        # Then `text` has the thinking too, and a notice in place of each use of a tool.
        texts = (text_in(block, "text") for block in blocks if block.get("type", "text") in _SHOWN_BLOCKS)
        text = "\n\n".join(filter(None, texts))
    else:
        text = text_in(message, "text", "content")
    # An unknown sender raises, so that the conversation is counted as damaged, and not saved with a gap.
    return Message(_IS_USER[sender], text, local_time(message.get("created_at"))) if text else None
