"""Check each thing that stands between a vault and an agent, and name the fix for what is wrong."""

from __future__ import annotations

import os
import shutil
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from brain.access.folders import read_rules, rules_file
from brain.access.grants import DAMAGE_FIX, INVALID_MODE, OWNER, read_access
from brain.access.which_vault import Source, find_vault
from brain.base.address import log_file
from brain.base.errors import BrainError, Fixable
from brain.base.places import Places
from brain.base.quoting import command_line
from brain.base.replies import calls
from brain.base.replies.owner import Status
from brain.base.settings import chosen_model, read_settings
from brain.base.storage import Malformed
from brain.client.session import Session
from brain.setup.clients import Client
from brain.setup.launch import launch
from brain.setup.register import client_mode, registered

_REPAIR = "Run `brain doctor --repair`."


@dataclass(frozen=True, slots=True)
class Check:
    """The result of one check, with the fix if something is wrong."""

    name: str
    state: Literal["ok", "repaired", "warning", "fault", "skipped"]
    detail: str
    fix: str = ""
    notices: tuple[str, ...] = ()
    """The separate matters that `detail` joins, if it does."""


def examine(places: Places, option: str | None, *, repair: bool) -> Iterator[Check]:
    """Yield each check as it is made. One that depends on a failed check is skipped."""
    vault, vault_check = _vault(places, option)
    yield vault_check
    access = _access(places, vault)
    yield access
    permissions = _permissions(places, vault) if vault else _skipped("permissions", vault_check)
    yield permissions
    settings = _settings(places)
    yield settings
    yield _privacy(places, repair=repair)
    if vault is None or settings.state == "fault":
        cause = vault_check if vault is None else settings
        for name in ("engine", "model", "index", "watcher", "handshake"):
            yield _skipped(name, cause)
    else:
        with Session(vault, OWNER, places=places) as session:
            state, engine = _engine(session, repair=repair)
            yield engine
            for name, check in (("model", _model), ("index", _index), ("watcher", _watcher)):
                yield check(state) if state else _skipped(name, engine)
            faults = [check for check in (access, permissions, engine) if check.state == "fault"]
            yield _skipped("handshake", faults[0]) if faults else _handshake(vault)
    yield _clients(places, vault) if vault else _skipped("clients", vault_check)


def _skipped(name: str, blocker: Check) -> Check:
    return Check(name, "skipped", f"waits for the {blocker.name} check")


def _failed(name: str, error: BrainError) -> Check:
    if isinstance(error, Malformed):
        return Check(name, "fault", f"{error.path} cannot be used: {error.cause}.", "Correct the file.")
    if isinstance(error, Fixable):
        return Check(name, "fault", error.cause, error.fix)
    return Check(name, "fault", error.message, _REPAIR)


def _vault(places: Places, option: str | None) -> tuple[Path | None, Check]:
    try:
        vault, source = find_vault(places, option)
        os.scandir(vault).close()
    except Malformed:
        return None, Check("vault", "skipped", "waits for the access check")
    except BrainError as error:
        return None, _failed("vault", error)
    except OSError as error:
        fix = "Let your user read it. On macOS, give the terminal and the client access under Privacy & Security."
        return None, Check("vault", "fault", f"{error.filename} cannot be listed: {error.strerror}.", fix)
    among = " (the default; --vault checks another)" if source is Source.DEFAULT_OF_SEVERAL else ""
    return vault, Check("vault", "ok", f"{vault}{among}")


def _access(places: Places, vault: Path | None) -> Check:
    try:
        access = read_access(places)
    except Malformed as error:
        return replace(_failed("access", error), fix=DAMAGE_FIX)
    if vault and not access.is_on(vault):
        cause, command = access.why_off(vault)
        return Check("access", "fault", cause, f"Run `{command}`.")
    if not access.enabled and not access.missing:
        return Check("access", "fault", "Agent access is off.", "Run `brain access on`.")
    if vault is None:
        return Check("access", "skipped", "waits for the vault check")
    entry = access.entry(vault)
    if entry is None:
        detail = "This vault is not set up, so it is served only when named, and read-only by default."
        return Check("access", "warning", detail, f"Run `{command_line(['brain', 'setup', str(vault)])}`.")
    change = command_line(["brain", "access", "on", "--vault", str(vault)])
    if entry.mode_is_invalid:
        return Check("access", "warning", INVALID_MODE, f"Run `{change} --mode MODE`.")
    if entry.contexts == ():
        fix = f"Run `{change}` with --context FOLDER or --all-contexts."
        return Check("access", "warning", "No context is allowed, so agents see nothing.", fix)
    return Check("access", "ok", f"on, mode {entry.mode}, {', '.join(entry.contexts or ['all contexts'])}")


def _permissions(places: Places, vault: Path) -> Check:
    rules = read_rules(vault, places)
    if rules.problem:
        return Check(
            "permissions", "fault", f"Agents can read nothing, as {rules.problem}", f"Edit {rules_file(vault)}."
        )
    if rules.absence:
        detail = f"{rules_file(vault)} cannot be read, as {rules.absence}. The rules that it last held stay in force."
        return Check("permissions", "warning", detail, "Put it back, or change them with `brain perms`.")
    hidden = sum(rule.read is False for rule in rules.rules.values())
    return Check("permissions", "ok", f"folders with a rule: {len(rules.rules)}, hidden: {hidden}")


def _settings(places: Places) -> Check:
    try:
        read_settings(places).model_settings(chosen_model())
    except BrainError as error:
        return _failed("settings", error)
    file = places.settings_file
    return Check("settings", "ok", str(file) if file.exists() else f"the defaults, as there is no {file}")


def _privacy(places: Places, *, repair: bool) -> Check:
    """Check that other users cannot open brain's folders, as the index and the history hold every note's text."""
    folders = []
    if os.name != "nt":  # On Windows, the user's profile guards them.
        folders = [folder for folder in (places.config, places.data, places.index) if folder.is_dir()]
    opened = [folder for folder in folders if folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
    names = ", ".join(map(str, opened))
    if not opened:
        return Check("privacy", "ok", "brain's own folders are closed to other users")
    if not repair:
        return Check("privacy", "warning", f"Other users can open {names}.", _REPAIR)
    try:
        for folder in opened:
            folder.chmod(0o700)
    except OSError as error:
        return Check("privacy", "fault", f"{error.filename} cannot be closed: {error.strerror}.", "Make it your own.")
    return Check("privacy", "repaired", f"closed {names} to other users")


def _repair(session: Session) -> list[str]:
    """Restart the engine, run its repair, and return a sentence for each thing that was mended."""
    # A new engine also takes up this shell's proxy and model settings.
    session.link.stop()
    operation = calls.REPAIR.data(session.call(calls.REPAIR))
    while operation["state"] == "running":
        operation = session.ask(calls.FOLLOW_OPERATION, operation_id=operation["operation_id"], wait=5)
    if "error" in operation:
        raise BrainError.from_json(operation["error"])
    return list(operation.get("result", {}).get("repaired", ()))


def _engine(session: Session, *, repair: bool) -> tuple[Status | None, Check]:
    """Start the engine, and return its status with the check. The status is empty if the engine failed."""
    try:
        repaired = _repair(session) if repair else []
        session.ask(calls.READY, seconds=20)
        deadline = time.monotonic() + 5
        state = session.ask(calls.STATUS)
        while state["watcher"] == "starting" and time.monotonic() < deadline:
            time.sleep(0.1)
            state = session.ask(calls.STATUS)
    except BrainError as error:
        fix = f"See {log_file(session.places.data_of(session.vault))}."
        if not repair:
            fix += f" {_REPAIR}"
        return None, Check("engine", "fault", error.message, fix)
    detail = f"process {state['pid']}, brain {state['release']}"
    if state["notices"]:
        notices = (*repaired, *state["notices"])
        return state, Check("engine", "warning", " ".join(notices), "Do as each notice says.", notices)
    if repair:
        return state, Check("engine", "repaired", " ".join([f"started afresh as {detail}.", *repaired]))
    return state, Check("engine", "ok", detail)


def _model(state: Status) -> Check:
    if state["model_error"]:
        fix = "Then run `brain doctor --repair`. Meanwhile search uses words alone, as it does with the model `none`."
        return Check("model", "fault", state["model_error"], fix)
    if state["activity"]:
        return Check("model", "warning", f"Not ready yet: {state['activity']}.", "`brain reindex` waits for it.")
    if state["fallback_reason"]:
        detail = f"{state['model']} runs on {state['runtime']}: {state['fallback_reason']}"
        return Check("model", "warning", detail, "Nothing is needed: results are the same, and indexing is slower.")
    if state["reranker_error"]:
        fix = 'Then run `brain doctor --repair`, or set reranker = "none". Contexts work without it.'
        return Check("model", "warning", f"The reranker cannot be had. {state['reranker_error']}", fix)
    where = state["destination"] or state["runtime"]
    return Check("model", "ok", f"{state['model']}, on {where}" if where else "none: search uses words alone")


def _index(state: Status) -> Check:
    if state["index_error"]:
        return Check("index", "fault", state["index_error"], "Then run `brain doctor --repair`.")
    size = f"notes: {state['notes']:,}, attachments: {state['attachments']:,}"
    if problems := state["problems"]:
        first = f"{problems[0]['path']}: {problems[0]['reason']}"
        return Check(
            "index", "warning", f"{size}, with problems: {len(problems):,}. {first}", "`brain status` lists them."
        )
    # Without a model no vector will come, so only the files count as pending.
    pending = state["files_pending"] if state["model_error"] else state["pending"]
    if not state["synced"] or pending:
        return Check(
            "index", "warning", f"{size}, still to do: {state['pending']:,}", "`brain reindex` waits for them."
        )
    if not state["notes"]:
        return Check("index", "warning", "The vault has no notes.", "Check the folder, and its .brainignore.")
    return Check("index", "ok", size)


def _watcher(state: Status) -> Check:
    how = state["watcher"]
    if how == "watching":
        return Check("watcher", "ok", "watching for saved notes")
    if how == "starting":
        return Check(
            "watcher", "warning", "It starts once every note has been read.", "`brain reindex` waits for that."
        )
    return Check("watcher", "warning", f"Changes are noticed late: {how}.", "Then run `brain doctor --repair`.")


def _handshake(vault: Path) -> Check:
    from brain.setup.handshake import shake_hands

    server = launch(vault)
    try:
        seen = shake_hands(server)
    except BrainError as error:
        return Check("handshake", "fault", error.message, f"Run `{command_line(server.words)}` to see its messages.")
    return Check("handshake", "ok", f"an agent gets {seen.tools} tools; notes that it sees: {seen.status['notes']:,}")


def _clients(places: Places, vault: Path) -> Check:
    try:
        access = read_access(places)
    except Malformed:
        return Check("clients", "skipped", "waits for the access check")
    found = {client: registered(client, vault) for client in Client}
    entries = {client: entry for client, entry in found.items() if entry}
    gone = [client for client, entry in entries.items() if not shutil.which(entry["command"])]
    if gone:
        detail = " ".join(f"{client.label} starts {entries[client]['command']}, which is gone." for client in gone)
        words = ["brain", "setup", str(vault)]
        for client in gone:
            words += ["--client", client.value]
        return Check("clients", "fault", detail, f"Run `{command_line(words)}`.")
    if not entries:
        return Check("clients", "skipped", "no client's user-wide config names this vault; see `brain setup --help`")
    modes = (f"{client.label} ({client_mode(client, vault, access) or 'disabled'})" for client in entries)
    return Check("clients", "ok", ", ".join(modes))
