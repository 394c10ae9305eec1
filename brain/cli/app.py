"""The application, and the options that its commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import OWNER, Grant, Mode, Pack, ToolSet, check_access, find_vault
from brain.base.errors import BrainError, Code
from brain.base.places import Places
from brain.base.storage import Malformed
from brain.base.version import VERSION
from brain.cli.help import Commands

if TYPE_CHECKING:
    from brain.client.session import Session

app = typer.Typer(
    cls=Commands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

# The headings of --help.
USE, CONNECT, ACCESS, CHANGES, CARE = "Search", "Connect", "Access", "Changes", "Index"

VaultOption = Annotated[
    str | None,
    typer.Option(
        "--vault", "--vault-dir", "--notes-dir", metavar="DIR", help="Default: BRAIN_VAULT, else the one set up first."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModeOption = Annotated[Mode | None, typer.Option(case_sensitive=False, help="At most what the access file allows.")]
PackOption = Annotated[
    Pack | None, typer.Option(case_sensitive=False, help="Default: standard in read mode, else operations.")
]
ToolsOption = Annotated[ToolSet, typer.Option(case_sensitive=False, help="The set of tools to offer.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"brain {VERSION}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Let AI agents search, read and safely change a folder of Markdown notes. Start with `brain setup VAULT`."""


def owner_session(vault: str | None) -> "Session":
    from brain.client.session import Session

    return Session(find_vault(Places.find(), vault)[0], OWNER)


def agent_session(
    vault: str | None, mode: Mode | None, pack: Pack | None, tools: ToolSet, *, check: bool = True
) -> "Session":
    """With `check`, a refusal is logged and raised at once, and asking for too much is remarked on."""
    from brain.access.audit import record_refusal
    from brain.base.settings import chosen_model, read_settings
    from brain.cli.output import remark
    from brain.client.session import Session

    places = Places.find()
    try:
        root, named = find_vault(places, vault)
        grant = Grant(mode, pack, tools, named)
        allowed = check_access(places, root, grant).mode if check else mode
    except BrainError as error:
        refusal = BrainError(Code.PERMISSION_DENIED, error.message) if isinstance(error, Malformed) else error
        record_refusal(places, refusal.to_json())
        raise refusal from None
    read_settings(places).model_settings(chosen_model())
    if mode and allowed != mode:
        remark(f"--mode {mode} is more than the access file allows, so the mode is {allowed}. See `brain access`.")
    return Session(root, grant, places=places)
