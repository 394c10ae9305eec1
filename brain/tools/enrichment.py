"""Make pictures, scans and recordings searchable: by a model, or else by an agent's description."""

from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import FilePath
from brain.toolkit.attachments import attachment
from brain.toolkit.enrichment import Enricher
from brain.toolkit.registry import tool
from indexer.attachments.kinds import ENRICHABLE
from indexer.attachments.plain import tidy

DESCRIPTION_CHARS = 100_000


@tool(pack=Pack.OPERATIONS, read_only=False)
def enrich_file(
    enricher: Enricher,
    path: FilePath,
    describe: Annotated[bool, Field(description="Skip the models: add or replace your own description")] = False,
) -> Json:
    """Make a picture, a scanned PDF or a recording searchable, by OCR or transcription; the file is not changed.
    Starts an operation: follow it with operation_status. If its state is awaiting_agent, look with preview_file and
    give a description to operation_continue."""
    with enricher.vault() as vault:
        entry = attachment(vault, path)
    if entry.kind in ("text", "canvas"):
        raise BrainError(
            Code.INVALID_REQUEST, "The text of this kind of file is searchable as it is. Use search_notes."
        )
    if entry.kind not in ENRICHABLE and not describe:
        message = "No model reads this kind of file. To describe it yourself, call again with describe=true."
        raise BrainError(Code.INVALID_REQUEST, message)
    return enricher.enrich(entry, describe=describe)


@tool(pack=Pack.OPERATIONS, read_only=False, idempotent=False)
def operation_continue(enricher: Enricher, operation_id: str, token: str, text: str) -> Json:
    """Complete an operation that is awaiting_agent: `text` becomes the file's searchable description. The token
    works once."""
    description = tidy(text).strip()
    if len(description) > DESCRIPTION_CHARS:
        raise BrainError(Code.TOO_LARGE, f"`text` is longer than {DESCRIPTION_CHARS:,} characters. Shorten it.")
    if not description:
        raise BrainError(Code.INVALID_REQUEST, "`text` is empty. Describe the file, or use operation_cancel.")
    return enricher.describe(operation_id, token, description)
