"""The command that installs the agent skills that ship in the package."""

from typing import Annotated

import typer

from brain.base.places import real_path
from brain.cli.app import CONNECT, JsonOption, app
from brain.cli.help import Commands
from brain.cli.output import print_json, safe

skills = typer.Typer(
    cls=Commands, help="Skills that teach an agent to cite, review and edit notes.", no_args_is_help=True
)
app.add_typer(skills, name="skills", rich_help_panel=CONNECT)


@skills.command()
def install(
    folder: Annotated[
        str | None, typer.Argument(metavar="DIR", help="Default: where the clients on this machine look.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the skills, each to a folder of its own."""
    from brain.setup import skills as shipped

    folders = [real_path(folder)] if folder else shipped.usual_folders()
    done = [skill for each in folders for skill in shipped.install(each)]
    if as_json:
        rows = [
            {
                "name": skill.name,
                "file": str(skill.file),
                "state": skill.state,
                "backup": str(skill.backup) if skill.backup else None,
            }
            for skill in done
        ]
        print_json({"skills": rows})
        return
    for skill in done:
        kept = f" (the old text is in {skill.backup.name})" if skill.backup else ""
        typer.echo(f"{skill.state:<10} {safe(skill.file)}{kept}")
