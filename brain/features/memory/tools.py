"""Brief an agent, and list the changes that were made through brain."""

from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code
from brain.base.replies.memory import Briefing, Changes
from brain.features.memory import briefing, past_changes
from brain.framework.arguments import Folders
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool


@tool()
def get_briefing(vault: Reader, budget_tokens: Annotated[int, Field(ge=1)] = 600, scope: Folders = ()) -> Briefing:
    """Call first: the owner's conventions, recent notes, due tasks, main folders and tags."""
    return briefing.brief(vault, budget_tokens, scope, is_for_hook=False)


@tool(name="vault://briefing", resource=True, stands_for=("get_briefing",))
def start_briefing(vault: Reader, budget_tokens: Annotated[int, Field(ge=1)] = 600, scope: Folders = ()) -> Briefing:
    """The briefing of `brain hook start`, as JSON. It quotes no text that an agent can write."""
    if not vault.status.synced:
        raise BrainError(Code.BUSY, "The notes are still being read. Try again shortly.")
    vault.check_folders(refuse=True)
    return briefing.brief(vault, budget_tokens, scope, is_for_hook=True)


@tool(limit=(20, 200), finds=("changes",), joining="rows")
def list_changes(
    vault: Reader,
    path: Annotated[str, Field(description="Note or folder")] = "",
    since: str = "",
    change_id: Annotated[str, Field(description="Gives its diff")] = "",
) -> Changes:
    """Changes made through brain, newest first. For edits in other apps, use list_notes with modified_since."""
    if change_id:
        return past_changes.one(vault, change_id, path)
    return past_changes.listed(vault, path, since)
