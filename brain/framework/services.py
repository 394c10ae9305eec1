"""The parts of a vault's engine. Receivers are built on them."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from brain.access.grants import Grant
from brain.access.rights import Rights, Rules
from brain.base.errors import BrainError, Code
from brain.base.settings import Settings
from brain.framework.registry import Tool
from brain.framework.request import Request
from brain.history.history import History
from brain.models import ModelSwitch
from brain.operations import Operations
from indexer.attachments.texts import Choices
from indexer.index import Index


@dataclass(frozen=True)
class Services:
    root: Path
    data: Path
    index: Index
    rules: Rules
    settings: Callable[[], Settings]
    models: ModelSwitch
    history: History
    operations: Operations
    tools: Mapping[str, Tool]
    owner_calls: Mapping[str, Tool]
    reported: Counter[str] = field(default_factory=Counter)
    """The index's counts at the owner's last reindex."""
    export_lock: threading.Lock = field(default_factory=threading.Lock)

    def rights(self, grant: Grant) -> Rights:
        """Return the grant's present rights. Raises permission_denied if the grant gets nothing."""
        return self.rules.rights(grant, self.index)

    def follow_choices(self) -> None:
        """Have the index read the files that config.toml and the access file now ask for."""
        if choices := file_choices(self.settings, self.rules):
            self.index.follow(choices)

    def offered(self, grant: Grant) -> list[Tool]:
        rights = self.rules.offer(grant)
        return [tool for tool in self.tools.values() if tool.is_offered(rights) and not tool.resource]

    def tool(self, grant: Grant, name: str) -> Tool:
        if (tool := self.tools.get(name)) is None or tool.resource:
            message = f"There is no tool {name[:60]!r}. Use one of those listed."
            raise BrainError(Code.UNKNOWN_TOOL, message, candidates=sorted(tool.name for tool in self.offered(grant)))
        return tool

    def admit(
        self, grant: Grant, caller: str, tool: Tool, arguments: Mapping[str, Any], zone: tzinfo | None = None
    ) -> Request:
        """Make a request. Raises BrainError if the grant does not allow the tool, or its arguments are wrong."""
        if not tool.is_offered(rights := self.rights(grant)):
            raise self._refusal(tool, rights, grant)
        return Request(grant, caller, tool, tool.validate(arguments), datetime.now().astimezone(zone))

    def _refusal(self, tool: Tool, rights: Rights, grant: Grant) -> BrainError:
        if rights.tools not in tool.sets:
            message = f"{tool.name} is not in this tool set. Start the server with --tools {tool.sets[0]}."
            return BrainError(Code.UNKNOWN_TOOL, message)
        if not rights.mode.covers(tool.mode):
            command = self.rules.command("access", "on", "--mode", tool.mode)
            fix = f"The owner can run `{command}`, and start the server with no narrower --mode."
            if grant.ceiling and not grant.ceiling.mode.covers(tool.mode):
                fix = "Your token allows no more. Ask the owner for another."
            message = f"{tool.name} needs mode {tool.mode}, and this is {rights.mode}. {fix}"
            return BrainError(Code.PERMISSION_DENIED, message)
        message = f"{tool.name} is in the {tool.pack} pack. The owner can start the server with --pack {tool.pack}."
        return BrainError(Code.PERMISSION_DENIED, message)


def file_choices(settings: Callable[[], Settings], rules: Rules) -> Choices | None:
    """Return what the owner has chosen, or None while a file that would tell is damaged. Others report that."""
    try:
        return Choices(frozenset(settings().text_suffixes), rules.opens_documents)
    except BrainError:
        return None
