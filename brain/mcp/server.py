"""The MCP server over a session. It knows no tool by name."""

from __future__ import annotations

from functools import partial
from typing import Any
from urllib.parse import unquote

from anyio import to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from brain.base.envelope import compact
from brain.base.errors import BrainError, Code
from brain.base.version import VERSION
from brain.client.session import Session
from brain.mcp.instructions import instructions

Context = ServerRequestContext[Any]

TREE, NOTE = "vault://tree", "vault://note/"
# Where a reply has structuredContent, these clients give their model nothing else, and so no picture.
_STRUCTURE_ONLY = ("codex", "opencode", "claude-code")


def build(session: Session) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in await _off_loop(session.tools)])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = partial(session.call_with_images, params.name, params.arguments, caller=_caller(context))
        envelope, images = await _off_loop(call)
        content: list[types.ContentBlock] = [types.TextContent(text=compact(envelope))]
        content += [types.ImageContent.model_validate(image) for image in images]
        if images and _caller(context).lower().startswith(_STRUCTURE_ONLY):
            return types.CallToolResult(content=content)
        return types.CallToolResult(content=content, structured_content=envelope, is_error=not envelope["ok"])

    async def list_resources(context: Context, _: object) -> types.ListResourcesResult:
        about = "The folders and notes that you may read."
        tree = types.Resource(uri=TREE, name="tree", description=about, mime_type="application/json")
        return types.ListResourcesResult(resources=[tree])

    async def list_templates(context: Context, _: object) -> types.ListResourceTemplatesResult:
        about = "One note, by its percent-encoded path."
        note = types.ResourceTemplate(
            uri_template=NOTE + "{+path}", name="note", description=about, mime_type="text/markdown"
        )
        return types.ListResourceTemplatesResult(resource_templates=[note])

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        uri = str(params.uri)
        is_note = uri.startswith(NOTE)
        name, arguments = (NOTE.rstrip("/"), {"path": unquote(uri.removeprefix(NOTE))}) if is_note else (uri, {})
        data = await _off_loop(partial(session.resource, name, arguments, caller=_caller(context)))
        text, kind = (data["content"], "text/markdown") if is_note else (compact(data), "application/json")
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=uri, text=text, mime_type=kind)])

    return Server(
        "brain",
        version=VERSION,
        instructions=instructions(session.grant.tools, [session.vault.name]),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )


async def _off_loop(work: Any) -> Any:
    try:
        return await to_thread.run_sync(work, abandon_on_cancel=True)
    except BrainError as error:
        ours = error.retryable or error.code in (Code.INTERNAL, Code.IO_ERROR)
        raise MCPError(types.INTERNAL_ERROR if ours else types.INVALID_PARAMS, error.message, error.to_json()) from None


def _caller(context: Context) -> str:
    known = context.session.client_params
    return known.client_info.name if known else ""
