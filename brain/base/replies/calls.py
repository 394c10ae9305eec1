"""The calls that brain's own front ends make, each with the type of its reply."""

from typing import Generic, TypeVar, cast

from brain.base.envelope import unwrap
from brain.base.errors import Json
from brain.base.replies import (
    attachments,
    changes,
    common,
    console,
    links,
    listing,
    memory,
    operations,
    owner,
    reading,
    search,
    similar,
)

Reply = TypeVar("Reply")


class Call(str, Generic[Reply]):
    """The name of a tool or of one of the owner's calls."""

    def data(self, envelope: Json) -> Reply:
        """Return the data in an envelope of this call, or raise its error."""
        return cast(Reply, unwrap(envelope))


class ToolCall(Call[Reply]):
    """A name for `Session.call` or `Session.resource`."""


class OwnerCall(Call[Reply]):
    """A name for `Session.ask`."""


COMPLETE_PATH = ToolCall[reading.Completions]("vault://paths")
CONTEXT_FOR_QUERY = ToolCall[search.Context]("context_for_query")
FIND_RELATED = ToolCall[search.Results[similar.RelatedHit]]("find_related")
GET_BACKLINKS = ToolCall[links.Backlinks]("get_backlinks")
GET_BRIEFING = ToolCall[memory.Briefing]("get_briefing")
GET_TASKS = ToolCall[common.Tasks]("get_tasks")
LIST_NOTES = ToolCall[listing.Listing]("list_notes")
PREVIEW_FILE = ToolCall[attachments.FilePreview]("preview_file")
READ_NOTE = ToolCall[reading.NoteText]("read_note")
REPAIR = ToolCall[operations.OperationReport]("repair")
SEARCH_NOTES = ToolCall[search.Results[search.Hit]]("search_notes")
SIMILAR_NOTES = ToolCall[search.Results[similar.SimilarHit]]("similar_notes")
START_BRIEFING = ToolCall[memory.Briefing]("vault://briefing")

APPROVALS = OwnerCall[owner.Approvals]("approvals")
BEST_FIT = OwnerCall[console.BestFit]("best_fit")
BROWSE = OwnerCall[console.Browsed]("browse")
CHANGE = OwnerCall[owner.ChangeInFull]("change")
CHANGE_TITLES = OwnerCall[owner.ChangeTitles]("change_titles")
CONSOLE_STATUS = OwnerCall[owner.ConsoleStatus]("console_status")
ENRICH_VAULT = OwnerCall[operations.OperationReport]("enrich_vault")
FILES_NAMED = OwnerCall[console.NamedFiles]("files_named")
FIND_LINES = OwnerCall[console.FoundLines]("find_lines")
FINISH_WORD = OwnerCall[console.FinishedWord]("finish_word")
FOLDERS = OwnerCall[owner.Folders]("folders")
FOLLOW_OPERATION = OwnerCall[operations.OperationReport]("follow_operation")
FORGET_CHANGES = OwnerCall[owner.Forgotten]("forget_changes")
FORGET_ENRICHMENTS = OwnerCall[owner.Forgotten]("forget_enrichments")
HISTORY = OwnerCall[owner.History]("history")
IMPORT_CHATS = OwnerCall[memory.Imported]("import_chats")
LINK_TARGETS = OwnerCall[console.LinkTargets]("link_targets")
VAULT_DIALECT = OwnerCall[console.VaultDialect]("vault_dialect")
MATCHES = OwnerCall[search.Matches]("matches")
MOVE_NOTE = OwnerCall[changes.Moved]("move_note")
OUTLINE = OwnerCall[console.Outline]("outline")
PREVIEWS = OwnerCall[console.Previews]("previews")
PROGRESS = OwnerCall[owner.Progress]("progress")
READY = OwnerCall[common.Nothing]("ready")
REINDEX = OwnerCall[owner.Reindexed]("reindex")
RENAME_TAG = OwnerCall[changes.Retagged]("rename_tag")
STATUS = OwnerCall[owner.Status]("status")
SVG = OwnerCall[console.Image]("svg")
SYNCED = OwnerCall[common.Nothing]("synced")
UNDO = OwnerCall[changes.Undone]("undo")
VAULT_VERSION = OwnerCall[console.VaultVersion]("vault_version")
WHOLE_FILE = OwnerCall[console.WholeFile]("whole_file")
