"""The application, and the options that its commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import OWNER, Grant, Mode, Pack, ToolSet, check_access, find_vault, read_access, same_folder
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
VaultsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--vault",
        "--vault-dir",
        "--notes-dir",
        metavar="DIR",
        help="May be repeated. Default: BRAIN_VAULT, else the one set up first.",
    ),
]
AllVaultsOption = Annotated[bool, typer.Option("--all-vaults", help="Every vault that is set up.")]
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


def agent_sessions(
    vaults: list[str], mode: Mode | None, pack: Pack | None, tools: ToolSet, *, every: bool = False, check: bool = True
) -> list["Session"]:
    """With `check`, a refusal is logged and raised at once, and asking for too much is remarked on."""
    from brain.access.audit import record_refusal
    from brain.base.settings import chosen_model, read_settings
    from brain.cli.output import remark
    from brain.client.session import Session

    if vaults and every:
        raise typer.BadParameter("give --vault or --all-vaults, but not both.")
    places = Places.find()
    try:
        roots, named, away = _find_vaults(places, vaults, every=every)
        grant = Grant(mode, pack, tools, named)
        modes = {root: check_access(places, root, grant).mode if check else mode for root in roots}
    except BrainError as error:
        refusal = BrainError(Code.PERMISSION_DENIED, error.message) if isinstance(error, Malformed) else error
        record_refusal(places, refusal.to_json())
        raise refusal from None
    read_settings(places).model_settings(chosen_model())
    for root, allowed in modes.items():
        if root in away:
            remark(f"The vault {root} is not there. Until it is, answers leave it out and say so.")
        if mode and allowed != mode:
            got = f"{allowed} in {root}" if len(roots) > 1 else allowed
            remark(f"--mode {mode} is more than the access file allows, so the mode is {got}. See `brain access`.")
    return [Session(root, grant, places=places) for root in roots]


def _find_vaults(places: Places, typed: list[str], *, every: bool) -> tuple[list[Path], bool, list[Path]]:
    """The vaults, whether they were named, and those that are away. One at least must be there."""
    if every:
        access = read_access(places)
        typed = [str(path) for path in sorted(access.vaults, key=lambda path: path != access.default)]
    found = [find_vault(places, name, check=False) for name in typed]
    roots: list[Path] = []
    for root, _ in found:
        roots += [] if any(root == known or same_folder(root, known) for known in roots) else [root]
    away = [root for root in roots if not os.path.isdir(root)]
    if len(away) < len(roots):
        return roots, not every and all(named for _, named in found), away
    root, named = find_vault(places, typed[0] if typed and not every else None)
    return [root], named, []
