"""Formats --help as plain text. Typer's own tables cut long option names short, and show Python's types."""

from typing import Any

from typer.core import TyperArgument, TyperGroup

from brain.cli.plain_values import PlainValues

_VALUE_NAMES = {"limit": "N", "port": "PORT", "tags": "TAG"}


class Commands(TyperGroup):
    """A group of commands with plain help."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for command in self.commands.values():
            for parameter in command.params:
                _label(parameter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for command in (self, *self.commands.values()):
            for parameter in command.get_params(ctx):
                PlainValues(parameter)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under their headings, each with its whole first sentence."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None) or "Commands"
            sections.setdefault(heading, []).append((name.ljust(9), command.get_short_help_str(200)))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _label(parameter: Any) -> None:
    """Name a parameter's value in the help by its choices or a word, and not by its type."""
    choices = "|".join(choice.value for choice in parameter.type_descriptor.choices or ())
    parameter.metavar = parameter.metavar or choices or _VALUE_NAMES.get(parameter.name, parameter.name.upper())
    if isinstance(parameter, TyperArgument):
        setattr(parameter, "display_type_rich", lambda ctx: None)  # noqa: B010
