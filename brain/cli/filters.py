"""The options that choose which notes a command is about."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated

import typer

_OPTIONS = {
    "scope": Annotated[list[str] | None, typer.Option(metavar="FOLDER", help="Only in this folder.")],
    "exclude": Annotated[list[str] | None, typer.Option(metavar="FOLDER", help="Not in this folder.")],
    "tags": Annotated[list[str] | None, typer.Option("--tag", help="Only notes with this tag.")],
    "since": Annotated[str | None, typer.Option(metavar="DATE", help="From this date on: 2026-03-31, or 7d.")],
    "until": Annotated[str | None, typer.Option(metavar="DATE", help="Up to this date.")],
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Put these options in the place of a command's keyword `filters`, which gets them as a tool's arguments."""

    @wraps(command)
    def run(**given: object) -> None:
        filters = {name: given.pop(name) for name in _OPTIONS}
        command(filters=filters, **given)

    parameters = []
    for own in inspect.signature(command).parameters.values():
        if own.name == "filters":
            parameters += [own.replace(name=name, annotation=kind, default=None) for name, kind in _OPTIONS.items()]
        else:
            parameters.append(own)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
