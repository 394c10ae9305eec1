"""The MCP server over one vault or several. It knows no tool by name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

from mcp import types
from mcp.server.lowlevel import Server

from brain.access.grants import ToolSet
from brain.access.tokens import Token
from brain.base.envelope import ReplyForm, compact
from brain.base.errors import Json
from brain.base.version import VERSION
from brain.client.session import Session
from brain.client.text import as_text, form_for
from brain.client.vaults.vaults import Vaults, sessions_of
from brain.mcp import prompts
from brain.mcp.announce import AnnouncingServer, Context
from brain.mcp.calls import Calls
from brain.mcp.connections import Connections
from brain.mcp.instructions import instructions

TREE = "vault://tree"
NOTE = "vault://note"
PATHS = "vault://paths"
_NOTE_TEMPLATE = NOTE + "/{+path}"
# Where a reply has structuredContent, these clients give their model nothing else, and so no picture.
_STRUCTURE_ONLY = ("codex", "opencode", "claude-code")


def build(
    served: Session | Vaults,
    token_of: Callable[[Context], Token | None] = lambda _: None,
    form: ReplyForm = ReplyForm.JSON,
) -> Server[Any]:
    """Make the server. `token_of` gives the stored token of a request, which narrows it and names its caller."""
    form = form_for(served.grant.tools, form)
    handlers = _Handlers(served, token_of, form)
    # The skills name the tools of this set.
    has_prompts = served.grant.tools == ToolSet.NOTES
    server = AnnouncingServer(
        "brain",
        version=VERSION,
        instructions=instructions(served.grant.tools, list(sessions_of(served)), form),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=_list_prompts if has_prompts else None,
        on_get_prompt=_get_prompt if has_prompts else None,
        on_completion=handlers.complete,
    )
    server.middleware.clear()  # The SDK's own traces each message for an exporter, and brain has none.
    server.announce(handlers.sessions)
    return server


class _Handlers:
    def __init__(self, served: Session | Vaults, token_of: Callable[[Context], Token | None], form: ReplyForm) -> None:
        self._served = served
        self._form = form
        self._token_of = token_of
        self._calls = Calls()
        self._connections = Connections()

    def _served_for(self, context: Context) -> Session | Vaults:
        """Return the vaults as this request may use them, narrowed by its token."""
        token = self._token_of(context)
        served = self._served
        if context.request is not None:
            served = served.remembering(self._connections.seen_by(context))
        return served.within(token.ceiling) if token else served

    def _caller(self, context: Context) -> str:
        token = self._token_of(context)
        return token.name if token else _client(context)

    def sessions(self, context: Context) -> list[Session]:
        return list(sessions_of(self._served_for(context)).values())

    async def list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        tools = await self._calls.run(self._served_for(context).tools)
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in tools])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        served = self._served_for(context)
        caller = self._caller(context)
        envelope, images = await self._calls.run_with_progress(
            context,
            lambda control: served.call_with_images(params.name, params.arguments, caller=caller, control=control),
        )
        pictures = [types.ImageContent.model_validate(image) for image in images]
        if self._form == ReplyForm.TEXT:
            text = types.TextContent(text=as_text(params.name, params.arguments, envelope))
            return types.CallToolResult(content=[text, *pictures], is_error=not envelope["ok"])
        shown = _bare(envelope) if served.grant.tools == ToolSet.RESEARCH and envelope["ok"] else envelope
        content: list[types.ContentBlock] = [types.TextContent(text=compact(shown)), *pictures]
        if images and _client(context).lower().startswith(_STRUCTURE_ONLY):
            return types.CallToolResult(content=content)
        return types.CallToolResult(content=content, structured_content=shown, is_error=not envelope["ok"])

    async def _resource(self, context: Context, name: str, arguments: Json) -> Json:
        read = partial(self._served_for(context).resource, name, arguments, caller=self._caller(context))
        return await self._calls.run(read)

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        if uri.startswith(f"{NOTE}/"):
            path = uri.removeprefix(f"{NOTE}/")
            vault = ""
            if isinstance(self._served, Vaults):
                path, _, vault = path.partition("?vault=")
            named = {"vault": unquote(vault)} if vault else {}
            note = await self._resource(context, NOTE, {"path": unquote(path)} | named)
            text = note["content"]
            kind = "text/markdown"
        else:
            typed = {"query": unquote(uri.removeprefix(f"{PATHS}/"))} if uri.startswith(f"{PATHS}/") else {}
            text = compact(await self._resource(context, PATHS if typed else uri, typed))
            kind = "application/json"
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=uri, text=text, mime_type=kind)])

    async def complete(self, context: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        wanted = prompts.NOTE_ARGUMENT if isinstance(params.ref, types.PromptReference) else "path"
        if params.argument.name != wanted:
            return types.CompleteResult(completion=types.Completion(values=[]))
        found = await self._resource(context, PATHS, {"query": params.argument.value})
        paths = found["paths"]
        total = found["total"]
        return types.CompleteResult(completion=types.Completion(values=paths, total=total, has_more=total > len(paths)))


async def _list_resources(context: Context, _: object) -> types.ListResourcesResult:
    about = "The folders and notes that you may read."
    tree = types.Resource(uri=TREE, name="tree", description=about, mime_type="application/json")
    return types.ListResourcesResult(resources=[tree])


async def _list_templates(context: Context, _: object) -> types.ListResourceTemplatesResult:
    about = "One note, by its percent-encoded path."
    note = types.ResourceTemplate(
        uri_template=_NOTE_TEMPLATE, name="note", description=about, mime_type="text/markdown"
    )
    return types.ListResourceTemplatesResult(resource_templates=[note])


async def _list_prompts(context: Context, _: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=prompts.listed())


async def _get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    return prompts.filled(params.name, params.arguments or {})


def _bare(envelope: Json) -> Json:
    """ChatGPT's connectors want the data at the top. What says that it is not whole goes beside it."""
    return {**envelope["data"], **{key: envelope[key] for key in ("page", "coverage", "warnings") if key in envelope}}


def _client(context: Context) -> str:
    known = context.session.client_params
    return known.client_info.name if known else ""
