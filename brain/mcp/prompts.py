"""The skills as prompts, for clients that install none."""

from __future__ import annotations

import re
from collections.abc import Mapping

from mcp import types
from mcp.shared.exceptions import MCPError

from brain.base.skills import shipped

NOTE_ARGUMENT = "note"
_ARGUMENTS = {"request": "What you want, in your own words", NOTE_ARGUMENT: "A note to start from"}
_SKILL = re.compile(r"---\n.*?^description: ([^\n]*)\n.*?^---\n(.*)", re.DOTALL | re.MULTILINE)


def _skills() -> dict[str, tuple[str, str]]:
    """Return each skill's description and body. Clients put the server's name in front, so the prefix goes."""
    found = {name: _SKILL.match(text.decode().replace("\r\n", "\n")) for name, text in shipped().items()}
    return {name.removeprefix("brain-"): (parts[1], parts[2].strip()) for name, parts in found.items() if parts}


def listed() -> list[types.Prompt]:
    arguments = [types.PromptArgument(name=name, description=about) for name, about in _ARGUMENTS.items()]
    return [
        types.Prompt(name=name, title=name.replace("-", " ").capitalize(), description=about, arguments=arguments)
        for name, (about, _) in _skills().items()
    ]


def filled(name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    skills = _skills()
    if not (skill := skills.get(name.removeprefix("brain-"))):
        raise MCPError(types.INVALID_PARAMS, f"There is no such prompt. Use one of: {', '.join(skills)}.")
    if arguments.keys() - _ARGUMENTS.keys():
        raise MCPError(types.INVALID_PARAMS, f"This prompt takes only {' and '.join(_ARGUMENTS)}.")
    description, body = skill
    given = [f"The {key}: {arguments[key]}" for key in _ARGUMENTS if arguments.get(key)]
    message = types.PromptMessage(role="user", content=types.TextContent(text="\n\n".join([body, *given])))
    return types.GetPromptResult(description=description, messages=[message])
