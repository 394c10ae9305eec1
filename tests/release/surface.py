"""What programs can rely on, one fact to a line. Run this file to add new facts to surface.txt; it removes none."""

import ast
import inspect
import json
import pkgutil
from enum import EnumType
from importlib import import_module
from pathlib import Path

import typer

import brain
import brain.cli
import indexer
from brain.base.errors import Code
from brain.cli.app import app
from brain.tools import all_tools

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


def python_facts():
    for package in (brain, indexer):
        for name in package.__all__:
            public, place = getattr(package, name), f"python {package.__name__}.{name}"
            for member, value in vars(public).items():
                if member == "__init__" or not member.startswith("_"):
                    yield f"{place}.{member}"
                    if inspect.isfunction(value):
                        yield from signature_facts(value, f"{place}.{member}")


def signature_facts(function, place):
    parameters = list(inspect.signature(function).parameters.values())[1:]
    yield f"{place} requires {[one.name for one in parameters if one.default is one.empty]}"
    for position, one in enumerate(parameters):
        yield f"{place} takes {one.name}" + f" at {position}" * (one.kind is not one.KEYWORD_ONLY)


def present():
    for module in pkgutil.iter_modules(brain.cli.__path__):
        import_module(f"brain.cli.{module.name}")
    return {*tool_facts(), *command_facts(typer.main.get_command(app), "brain"), *python_facts()}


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
    SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(present() | released())), encoding="utf-8")
