"""The command that turns access on, indexes a vault and connects its clients."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brain.access.grants import Access, Allowance, Mode, change_access, read_access
from brain.access.moved_vaults import follow_move
from brain.base.errors import BrainError, Code, Json
from brain.base.places import Places, real_path
from brain.base.quoting import command_line
from brain.base.replies import calls
from brain.base.wording import count
from brain.cli.access import describe
from brain.cli.app import CONNECT, JsonOption, app, owner_session
from brain.cli.index import reindex_with_progress, show_problems
from brain.cli.output import print_json, remark, safe
from brain.setup.clients import Client, agent_prompt, instructions

if TYPE_CHECKING:
    from brain.client.session import Session

_REPORTED = (
    "notes",
    "pending",
    "model",
    "model_error",
    "index_error",
    "destination",
    "problems",
    "notices",
    "git_ignored",
    "shared_at",
    "sharing_error",
    "stage",
    "openings_pending",
    "chunks_pending",
)


@app.command(rich_help_panel=CONNECT)
def setup(
    vault: Annotated[str, typer.Argument(help="The folder that holds your notes.")],
    mode: Annotated[
        Mode | None,
        typer.Option(
            case_sensitive=False,
            help="The most for the vault, and the mode of each --client. A new vault starts at read.",
        ),
    ] = None,
    client: Annotated[
        list[Client] | None, typer.Option(case_sensitive=False, help="Write this client's config. May be repeated.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all-vaults", help="Connect clients to all your vaults, through one server.")
    ] = False,
    wait: Annotated[
        bool, typer.Option(help="Wait until every note can be found, or leave that to the background.")
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Turn agent access on, index the vault, and connect a client."""
    from brain.base.settings import chosen_model, read_settings

    places = Places.find()
    root = _folder(vault)
    read_settings(places).model_settings(chosen_model())  # A bad setting is refused before anything has changed.
    follow_move(places, root)
    before = read_access(places)
    allowance = before.entry(root) or Allowance(documents=True)
    allowance = replace(allowance, mode=mode or allowance.mode)
    access = change_access(places, turn_on=root, vault=root, allowance=allowance, setting_up=True)
    report: Json = {"vault": str(root), "default": access.default == root, "mode": allowance.mode.value}
    clients = list(dict.fromkeys(client or ()))
    entry_mode = mode if clients else None
    report["clients"] = [_register(each, root, access, every=every, mode=entry_mode) for each in clients]
    if not as_json:
        _line("Vault", str(root))
        if any(done.get("mode") not in (None, allowance.mode) for done in report["clients"]):
            _line("Access", f"on, up to the mode {allowance.mode}; a client's entry asks for less")
        else:
            _line("Access", f"on: agents may {describe(allowance)}")
        if not before.is_on(root):
            _line("", "Any other vault that was off stays off; see `brain access`.")
    with owner_session(str(root)) as session:
        report |= _index(session, wait=wait)
    report["notices"] += _other_clients(clients, root, before, access)
    report |= {
        "instructions": list(map(asdict, instructions(root, every=every, mode=entry_mode))),
        "prompt": agent_prompt(root, every=every, mode=entry_mode),
    }
    if len(access.vaults) > 1 and not every:
        options = [word for each in clients for word in ("--client", each.value)]
        report["all_vaults"] = command_line(["brain", "setup", str(root), "--all-vaults", *options])
    if as_json:
        print_json(report)
    else:
        _show_index(report)
        _show_connecting(report, several=len(access.vaults) > 1)
    failed = report["index_error"] or any("error" in done for done in report["clients"])
    raise typer.Exit(1 if failed else 0)


def _folder(vault: str) -> Path:
    root = real_path(vault)
    if not vault.strip() or not os.path.isdir(root):
        fault = "is not a folder" if os.path.exists(root) else "does not exist"
        name = root if vault.strip() else "An empty name"
        raise BrainError(Code.NOT_FOUND, f"{name} {fault}. Give the folder that holds your notes.")
    os.scandir(root).close()  # Raises if the folder cannot be listed.
    return root


def _register(client: Client, root: Path, access: Access, *, every: bool, mode: Mode | None) -> Json:
    from brain.setup.register import client_mode, register

    try:
        done = register(client, root, every=every, mode=mode)
    except BrainError as error:
        return {"client": client.value, "error": error.message}
    real_mode = client_mode(client, root, access)
    return {
        "client": client.value,
        "file": str(done.file),
        "name": done.name,
        "changed": done.changed,
        "backup": str(done.backup) if done.backup else None,
        "mode": real_mode.value if real_mode else None,
        "notices": _what_entries_keep(client, root, access, mode),
    }


def _what_entries_keep(client: Client, root: Path, access: Access, mode: Mode | None) -> list[str]:
    """A notice wherever the client's entries differ from what this command would lead one to expect."""
    from brain.setup.entries import variables_of
    from brain.setup.launch import launch
    from brain.setup.register import entries_for

    notices = []
    shell_model = launch(root).env.get("BRAIN_MODEL")
    for entry in entries_for(client, root, access):
        if entry.disabled:
            notices.append(f'"{entry.name}" is disabled. Enable it in {client.label}.')
        if mode and entry.mode != mode:
            notices.append(f'"{entry.name}" serves other vaults too, so it keeps its mode. Add --all-vaults to set it.')
        model = variables_of(entry.stored).get("BRAIN_MODEL")
        if shell_model and model != shell_model:
            notices.append(f'"{entry.name}" keeps its own BRAIN_MODEL, {model}. To change that, edit the file.')
    return notices


def _other_clients(named: list[Client], root: Path, before: Access, after: Access) -> list[str]:
    """Return a notice for each client that was not named, and whose mode has changed with the vault's."""
    from brain.setup.register import client_mode

    notices = []
    for client in Client:
        mode = client_mode(client, root, after)
        if client not in named and mode and client_mode(client, root, before) not in (None, mode):
            notices.append(f"With the vault's new mode, {client.label} may {describe(Allowance(mode))}.")
    return notices


def _index(session: "Session", *, wait: bool) -> Json:
    """Index the vault, and return its state. Neither a missing model nor Ctrl-C keeps the user from connecting."""
    try:
        if wait:
            reindex_with_progress(session, first_stage=True)
    except typer.Exit:
        pass
    except BrainError as error:
        if error.code != Code.PROVIDER_UNAVAILABLE:
            raise
    state = session.ask(calls.STATUS)
    return {key: value for key, value in state.items() if key in _REPORTED} | {"complete": state["stage"] == "done"}


def _line(name: str, text: str, colour: str | None = None) -> None:
    typer.echo(typer.style(name.ljust(8), bold=True) + typer.style(safe(text), fg=colour))


def _show_index(report: Json) -> None:
    notes = count(report["notes"], "note")
    if report["index_error"]:
        _line("Index", report["index_error"], "red")
    elif report["model_error"]:
        _line("Index", f"{notes}, searchable by words; search by meaning waits for the model")
        _line("Model", f"{report['model_error']} `brain doctor --repair` tries again.", "yellow")
    elif report["stage"] == "passages" and not report["openings_pending"]:
        _line("Index", f"{notes}, searchable by words and by meaning (model: {report['model']})")
        rest = count(report["chunks_pending"], "passage")
        _line("", f"Search gets better as {rest} are embedded in the background; `brain status` shows how far.")
    elif not report["complete"]:
        _line("Index", f"{notes} so far; the rest follows in the background, as `brain status` shows")
    elif not report["notes"]:
        _line("Index", "There is no .md file in this folder yet. Notes are indexed as you save them.", "yellow")
    else:
        by = "words" if report["model"] == "none" else f"words and by meaning (model: {report['model']})"
        _line("Index", f"{notes}, searchable by {by}")
    if report["destination"]:
        _line("Text", f"is sent to {report['destination']} to be embedded", "yellow")
    if report["shared_at"]:
        _line("Vectors", f"are shared at {report['shared_at']}. {report['sharing_error']}".strip(" ."), "yellow")
    for notice in report["notices"]:
        _line("Note", notice, "yellow")
    show_problems(report["problems"])


def _show_client(done: Json) -> None:
    label = Client(done["client"]).label
    if done["changed"]:
        _line("Client", f'"{done["name"]}" is now in {done["file"]}. Restart {label} to use it.')
    else:
        _line("Client", f'{label} already has "{done["name"]}", in {done["file"]}.')
    if done["mode"]:
        _line("", f"{label} may {describe(Allowance(Mode(done['mode'])))}.")
    for notice in done["notices"]:
        _line("", notice, "yellow")
    if done["backup"]:
        _line("", f"The old file is kept as {done['backup']}.")


def _show_connecting(report: Json, *, several: bool) -> None:
    failed = {done["client"] for done in report["clients"] if "error" in done}
    for done in report["clients"]:
        if "error" in done:
            remark(done["error"])
        else:
            _show_client(done)
    for step in report["instructions"]:
        if step["name"] in failed or not report["clients"]:
            _block(f"{step['title']} (or add --client {step['name']})", f"{step['where']}:", step["text"])
    if len(failed) < len(report["clients"]):
        _block("Any other agent", "Only if you want to connect one more, paste this prompt:", report["prompt"])
    else:
        _block("Any agent", "Paste this prompt:", report["prompt"])
    if "all_vaults" in report:
        lead = "One server can search them all, with one set of tools. Each vault keeps its own rules:"
        _block("You have several vaults", lead, report["all_vaults"])
    named = ["--vault", report["vault"]] if several else []
    next_steps = [
        (["search", "any question", *named], "try it yourself"),
        (["perms", "FOLDER", "--read", "deny", *named], "hide a folder from agents"),
        (["serve", *named], "open the console in your browser"),
        (["skills", "install"], "teach agents to cite, review and edit"),
        (["doctor", *named], "if something does not work"),
    ]
    lines = [f"{command_line(['brain', *words])}  # {purpose}" for words, purpose in next_steps]
    _block("Next", "", "\n".join(lines))


def _block(title: str, lead: str, text: str) -> None:
    """Print a text under its title. It is never wrapped or boxed, so that it can be copied."""
    typer.echo(f"\n{typer.style(title, bold=True)}")
    if lead:
        typer.echo(safe(lead))
    for line in text.split("\n"):
        typer.secho(f"  {safe(line)}".rstrip(), fg="cyan")
