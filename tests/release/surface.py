"""The tools and options that the manual shows, one fact to a line. Run this file to add new facts to surface.txt."""

import ast
import json
import pkgutil
import re
from enum import EnumType
from importlib import import_module
from pathlib import Path

import typer

import brain.cli
from brain.base.errors import Code
from brain.cli.app import app
from brain.features import all_tools

ROOT = Path(__file__).parents[2]
SNAPSHOT = Path(__file__).with_suffix(".txt")


def tool_facts():
    for name, tool in all_tools().items():
        schema = tool.listing["inputSchema"]
        yield from (f"tool {name} in {tools}, from pack {tool.pack} and mode {tool.mode}" for tools in tool.sets)
        yield f"tool {name} requires {sorted(schema.get('required', []))}"
        for argument, field in schema["properties"].items():
            kept = {key: field[key] for key in ("type", "default", "minimum", "maximum") if key in field}
            yield f"tool {name} takes {argument} {json.dumps(kept)}"
            yield from (f"tool {name} takes {argument}={value}" for value in field.get("enum", ()))
    yield from (f"error {code}" for code in Code)


def command_facts(command, name):
    yield f"command {name} requires {[parameter.name for parameter in command.params if parameter.required]}"
    for parameter in command.params:
        yield from (f"command {name} takes {spelling}" for spelling in parameter.opts + parameter.secondary_opts)
        kind = parameter.type_descriptor.annotation
        choices = kind if isinstance(kind, EnumType) else ()
        yield from (f"command {name} takes {parameter.opts[0]}={choice}" for choice in choices)
    for word, below in getattr(command, "commands", {}).items():
        yield from command_facts(below, f"{name} {word}")


def present():
    for module in pkgutil.iter_modules(brain.cli.__path__):
        import_module(f"brain.cli.{module.name}")
    return {*tool_facts(), *command_facts(typer.main.get_command(app), "brain")}


def promised():
    """The present facts, but for the options that only `--help` shows."""
    shown = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", "".join(manual().values())))
    options = {fact: re.match(r"command .* takes ([^=]*)", fact) for fact in present()}
    return {fact for fact, option in options.items() if not option or option[1] in shown}


def manual():
    return {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def released():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())


def broken():
    """The released facts that no longer hold. To require less than before breaks no program."""
    now = present()
    required = {place: set(ast.literal_eval(names)) for place, _, names in map(_requirement, now) if names}

    def is_loosened(fact):
        place, _, names = _requirement(fact)
        return bool(names) and place in required and required[place] <= set(ast.literal_eval(names))

    return {fact for fact in released() - now if not is_loosened(fact)}


def _requirement(fact):
    return fact.partition(" requires ")


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(promised() | released())), encoding="utf-8")
