"""One call of one tool, once it has been validated and authorised."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from brain.access.grants import Grant
from brain.access.rights import Rights, Rules
from brain.base.errors import BrainError, Code, Json
from brain.toolkit.paging import Page
from brain.toolkit.registry import Tool, all_tools

if TYPE_CHECKING:
    from brain.engine.core import Engine

_NOT_THE_QUESTION = ("cursor", "limit", "approval_id", "idempotency_key")


class Call:
    def __init__(self, engine: Engine, grant: Grant, caller: str, tool: Tool, arguments: Mapping[str, Any]) -> None:
        """Raises BrainError if the grant does not allow the tool, or its arguments are wrong."""
        self.engine, self.grant, self.caller, self.tool = engine, grant, caller, tool
        self.rights = self.present_rights()
        if not tool.is_offered(self.rights):
            raise _refusal(tool, self.rights, engine.rules)
        self.arguments = tool.validate(arguments)
        self.warnings: list[str] = []
        self.images: list[Json] = []
        self.coverage: Json = {}

    @classmethod
    def of(cls, engine: Engine, grant: Grant, caller: str, name: str, arguments: Mapping[str, Any]) -> Call:
        tool = all_tools().get(name)
        if tool is None or tool.resource:
            rights = engine.rules.offer(grant)
            offered = [tool.name for tool in all_tools().values() if tool.is_offered(rights) and not tool.resource]
            message = f"There is no tool {name[:60]!r}. Use one of those listed."
            raise BrainError(Code.UNKNOWN_TOOL, message, candidates=sorted(offered))
        return cls(engine, grant, caller, tool, arguments)

    def as_tool(self, name: str, arguments: Mapping[str, Any]) -> Call:
        """A call of another tool by the same caller, checked like any other."""
        return Call.of(self.engine, self.grant, self.caller, name, arguments)

    def present_rights(self) -> Rights:
        return self.engine.rules.rights(self.grant, self.engine.index.stores)

    @cached_property
    def page(self) -> Page:
        question = {name: value for name, value in self.arguments.items() if name not in _NOT_THE_QUESTION}
        limit = self.arguments.get("limit", 1)
        if self.tool.limit and limit > self.tool.limit[1]:
            limit = self.tool.limit[1]
            self.warn(f"`limit` was lowered to {limit}, the most for one page.")
        return Page([self.tool.name, question], limit, self.arguments.get("cursor", ""))

    def warn(self, text: str) -> None:
        """`text` must hold nothing from a note."""
        if text not in self.warnings and len(self.warnings) < 5:
            self.warnings.append(text[:300])

    def attach_image(self, base64: str, media_type: str) -> None:
        self.images.append({"data": base64, "mimeType": media_type})

    def run(self) -> Json:
        receiver = self if self.tool.receiver is Call else self.tool.receiver(self)
        if isinstance(receiver, AbstractContextManager):
            with receiver:
                return self.tool.run(receiver, self.arguments)
        return self.tool.run(receiver, self.arguments)


def _refusal(tool: Tool, rights: Rights, rules: Rules) -> BrainError:
    if rights.tools not in tool.sets:
        message = f"{tool.name} is not in this tool set. Start the server with --tools {tool.sets[0]}."
        return BrainError(Code.UNKNOWN_TOOL, message)
    if not rights.mode.covers(tool.mode):
        command = rules.command("access", "on", "--mode", tool.mode)
        fix = f"The owner can run `{command}`, and start the server with no narrower --mode."
        return BrainError(
            Code.PERMISSION_DENIED, f"{tool.name} needs mode {tool.mode}, and this is {rights.mode}. {fix}"
        )
    message = f"{tool.name} is in the {tool.pack} pack. The owner can start the server with --pack {tool.pack}."
    return BrainError(Code.PERMISSION_DENIED, message)
