"""The application, and the options that its commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import OWNER, Grant, Mode, Pack, ToolSet, check_access, read_access, same_folder
from brain.access.which_vault import Choice, Source, find_vault
from brain.base.envelope import ReplyForm
from brain.base.errors import BrainError, Code
from brain.base.places import Places
from brain.base.storage import Malformed
from brain.base.version import VERSION
from brain.cli.help import Commands
from brain.cli.output import remark

if TYPE_CHECKING:
    from brain.client.session import Session

app = typer.Typer(
    cls=Commands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

# The headings of --help.
USE = "Search"
CONNECT = "Connect"
ACCESS = "Access"
CHANGES = "Changes"
CARE = "Index"


def vault_option(help_text: str) -> object:
    """Return `--vault` under all of its names."""
    return typer.Option("--vault", "--vault-dir", "--notes-dir", metavar="DIR", help=help_text)


OR_THE_FIRST = "Default: BRAIN_VAULT, else the one set up first."
_OR_HERE = "Default: BRAIN_VAULT, else the vault that you are in, else the one set up first."
VaultOption = Annotated[str | None, vault_option(_OR_HERE)]
VaultsOption = Annotated[list[str] | None, vault_option(f"May be repeated. {_OR_HERE}")]
ServedVaultsOption = Annotated[list[str] | None, vault_option(f"May be repeated. {OR_THE_FIRST}")]
AllVaultsOption = Annotated[bool, typer.Option("--all-vaults", help="Every vault that is set up.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModeOption = Annotated[Mode | None, typer.Option(case_sensitive=False, help="At most what the access file allows.")]
PackOption = Annotated[
    Pack | None, typer.Option(case_sensitive=False, help="Default: standard in read mode, else operations.")
]
DocumentsOption = Annotated[
    bool, typer.Option("--documents", help="In a vault that is not set up, show the text of documents too.")
]
ToolsOption = Annotated[ToolSet, typer.Option(case_sensitive=False, help="The set of tools to offer.")]
RepliesOption = Annotated[
    ReplyForm, typer.Option(case_sensitive=False, help="text is for agents, and costs far less. json is for programs.")
]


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


def chosen_vault(option: str | None, *, check: bool = True) -> Path:
    """Return the vault of a person's command. If it is only the default among several, stderr names it."""
    choice = find_vault(Places.find(), option, check=check)
    _name_a_default(choice)
    return choice.vault


def vault_for_rules(option: str | None) -> Path:
    """Return the vault whose rules are to change. It is never a guess, as that would leave the right one open."""
    places = Places.find()
    choice = find_vault(places, option, check=False)
    if choice.source is Source.DEFAULT_OF_SEVERAL:
        message = "Nothing was changed, as you have several vaults. Name one with --vault, or run this inside it."
        raise BrainError(Code.INVALID_REQUEST, message, candidates=list(map(str, read_access(places).vaults)))
    return chosen_vault(option)


def _name_a_default(choice: Choice) -> None:
    if choice.source is Source.DEFAULT_OF_SEVERAL:
        remark(f"Using the default vault, {choice.vault}. For another, give --vault or run this inside it.")


def owner_session(vault: str | None) -> "Session":
    from brain.client.session import Session

    return Session(chosen_vault(vault), OWNER)


def agent_sessions(
    vaults: list[str],
    mode: Mode | None,
    pack: Pack | None,
    tools: ToolSet,
    *,
    every: bool = False,
    check: bool = True,
    by_folder: bool = False,
    documents: bool = False,
) -> list["Session"]:
    """Sessions under the access rules. Only a person's command chooses its vault `by_folder`.

    With `check`, a refusal of every vault is logged and raised at once, and asking for too much is remarked on.
    """
    from brain.access.audit import record_refusal
    from brain.base.settings import chosen_model, read_settings
    from brain.client.session import Session

    if vaults and every:
        raise typer.BadParameter("give --vault or --all-vaults, but not both.")
    places = Places.find()
    try:
        roots, named, away = _find_vaults(places, vaults, every=every, by_folder=by_folder)
        grant = Grant(mode, pack, tools, named, documents=documents)
        modes = _allowed_modes(places, roots, grant) if check else dict.fromkeys(roots, mode)
    except BrainError as error:
        refusal = BrainError(Code.PERMISSION_DENIED, error.message) if isinstance(error, Malformed) else error
        record_refusal(places, refusal.to_json())
        raise refusal from None
    read_settings(places).model_settings(chosen_model())
    for root in roots:
        if documents and check and root in modes and not check_access(places, root, grant).documents:
            remark(f"{root} is set up, so --documents has no effect. Run `brain access on --documents` there.")
        if root in away:
            remark(f"The vault {root} is not there. Until it is, answers leave it out and say so.")
        if root not in modes:
            remark(f"Agent access is off for {root}. Until it is on, answers leave it out and say so.")
        elif mode and modes[root] != mode:
            got = f"{modes[root]} in {root}" if len(roots) > 1 else modes[root]
            remark(f"--mode {mode} is more than the access file allows, so the mode is {got}. See `brain access`.")
    return [Session(root, grant, places=places) for root in roots]


def _allowed_modes(places: Places, roots: list[Path], grant: Grant) -> dict[Path, Mode]:
    """Return the mode of each vault that is on. If none is, the first one's refusal is raised."""
    modes = {}
    refusals = []
    for root in roots:
        try:
            modes[root] = check_access(places, root, grant).mode
        except BrainError as refusal:
            refusals.append(refusal)
    if not modes:
        raise refusals[0]
    return modes


def _find_vaults(
    places: Places, typed: list[str], *, every: bool, by_folder: bool
) -> tuple[list[Path], bool, list[Path]]:
    """Return the vaults, whether they were named, and those of them that are away. At least one must be there."""
    if every:
        access = read_access(places)
        typed = [str(path) for path in sorted(access.vaults, key=lambda path: path != access.default)]
    found = [find_vault(places, name, check=False, by_folder=by_folder) for name in typed]
    roots: list[Path] = []
    for root, _ in found:
        if not any(root == known or same_folder(root, known) for known in roots):
            roots.append(root)
    away = [root for root in roots if not os.path.isdir(root)]
    if len(away) < len(roots):
        named = not every and all(choice.named for choice in found)
        return roots, named, away
    # No vault was named, or none is there. This finds the default one, or raises the error that says why not.
    choice = find_vault(places, typed[0] if typed and not every else None, by_folder=by_folder)
    if by_folder:
        _name_a_default(choice)
    return [choice.vault], choice.named, []
