"""brain beside markdown-vault-mcp and basic-memory: the same notes, model, hop to it, queries and client."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median

import tomlkit

from benchmarks.findings import Cell, Findings
from benchmarks.latency import Search, until_found
from benchmarks.metrics import DEPTH, differences, interval, ndcg
from benchmarks.product import Brain, found
from benchmarks.quality import tuned_on, untuned_sets
from benchmarks.rpc import Client, wait_until
from benchmarks.run import Run, say
from benchmarks.sets import DESCRIBED, BenchmarkError, JudgedSet, sample, write_notes
from brain.base.places import Places
from indexer.embedding.base import Embedder
from indexer.notes.parse import parse

_INDEXED_WITHIN_SECONDS = 3600
_SYSTEM_VARIABLES = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "LANG")


@dataclass(frozen=True)
class Setting:
    """What a peer is started with."""

    command: str
    folder: Path
    url: str
    embedder: Embedder

    @property
    def vault(self) -> Path:
        return self.folder / "vault"

    def environment(self, prefix: str, **own: object) -> dict[str, str]:
        """A home of its own, and none of the user's keys or settings."""
        kept = {name: os.environ[name] for name in _SYSTEM_VARIABLES if name in os.environ}
        home = {"HOME": str(self.folder), "USERPROFILE": str(self.folder), "OPENAI_API_KEY": "unused"}
        offline = {"FASTMCP_CHECK_FOR_UPDATES": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}
        return kept | home | offline | {prefix + name: str(value) for name, value in own.items()}


@contextmanager
def _brain(setting: Setting) -> Iterator[tuple[Client, Search]]:
    """brain gets its vectors from the endpoint too, so that it pays for the same HTTP request as the peers."""
    brain = Brain(setting.folder, "")
    table = {"url": setting.url, "model": setting.embedder.name, "vaults": [str(setting.vault)]}
    file = Places.under(brain.home).settings_file
    file.parent.mkdir(parents=True)
    file.write_text(tomlkit.dumps({"endpoint": table}), encoding="utf-8")
    with brain:
        brain.reindex()
        if not brain.status()["destination"]:
            raise BenchmarkError(f"brain did not use the endpoint in {file}. See brain status.")
        with brain.connect() as client:
            yield client, partial(found, client)


@contextmanager
def _markdown_vault(setting: Setting) -> Iterator[tuple[Client, Search]]:
    environment = setting.environment(
        "MARKDOWN_VAULT_MCP_",
        SOURCE_DIR=setting.vault,
        INDEX_PATH=setting.folder / "index.db",
        EMBEDDINGS_PATH=setting.folder / "embeddings",
        STATE_PATH=setting.folder / "state.json",
        KV_STORE_URL="memory://",
        EMBEDDING_PROVIDER="openai",
        OPENAI_BASE_URL=setting.url,
        OPENAI_EMBEDDING_MODEL=setting.embedder.name,
    )
    with Client([setting.command, "serve"], environment, setting.folder / "peer.log") as client:

        def caught_up() -> bool:
            status = client.call("get_index_status")
            if problem := status["error"] or status["last_build_embeddings_error"]:
                raise BenchmarkError(f"markdown-vault-mcp could not index: {problem}")
            busy = any(status[key] for key in ("queue_depth", "in_flight", "dirty_paths", "dirty_embeddings"))
            return status["status"] == "queryable" and not busy and client.call("embeddings_status")["chunk_count"] > 0

        def search(text: str, mode: str) -> list[str]:
            return [hit["path"] for hit in client.call("search", query=text, mode=mode, limit=DEPTH)["result"]]

        wait_until(caught_up, "markdown-vault-mcp has indexed", limit=_INDEXED_WITHIN_SECONDS, pause=0.5)
        yield client, search


@contextmanager
def _basic_memory(setting: Setting) -> Iterator[tuple[Client, Search]]:
    environment = setting.environment(
        "BASIC_MEMORY_",
        HOME=setting.vault,
        CONFIG_DIR=setting.folder / "config",
        NO_PROMOS=1,
        AUTO_UPDATE="false",
        FORCE_LOCAL="true",
        LOGFIRE_ENABLED="false",
        SEMANTIC_EMBEDDING_PROVIDER="openai",
        SEMANTIC_EMBEDDING_MODEL=setting.embedder.name,
        SEMANTIC_EMBEDDING_DIMENSIONS=setting.embedder.dimensions,
        SEMANTIC_EMBEDDING_API_BASE=setting.url,
        SEMANTIC_EMBEDDING_API_KEY="unused",
    )
    # Its own command returns once words and vectors are complete, which no tool of the server tells.
    check([setting.command, "reindex"], environment)
    with Client([setting.command, "mcp"], environment, setting.folder / "peer.log") as client:

        def search(text: str, mode: str) -> list[str]:
            kind = {"keyword": "text", "semantic": "vector"}.get(mode, mode)
            reply = client.call("search_notes", query=text, search_type=kind, page_size=DEPTH, output_format="json")
            if isinstance(result := reply.get("result", reply), str):
                raise BenchmarkError(f"basic-memory could not search for {text!r}: {result[:300]}")
            return list(dict.fromkeys(hit["file_path"] for hit in result["results"]))

        yield client, search


Server = Callable[[Setting], AbstractContextManager[tuple[Client, Search]]]
_PEERS: dict[str, tuple[str, Server]] = {
    "markdown-vault-mcp": ("markdown-vault-mcp[mcp,embeddings-api,file-watcher]==5.1.0", _markdown_vault),
    "basic-memory": ("basic-memory==0.24.1", _basic_memory),
}


def install(run: Run, name: str, requirement: str) -> Path:
    """The folder of commands of an environment of its own, which is made on first use."""
    folder = run.private("peers") / name
    scripts, receipt = folder / ("Scripts" if os.name == "nt" else "bin"), folder / "installed.txt"
    if not receipt.exists() or receipt.read_text(encoding="utf-8") != requirement:
        say(f"  installing {requirement}")
        try:
            check([run.peer_python, "-m", "venv", str(folder)])
            check(
                [str(scripts / "python"), "-m", "pip", "install", "--disable-pip-version-check", *requirement.split()]
            )
        except BenchmarkError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        receipt.write_text(requirement, encoding="utf-8")
    return scripts


def _install_servers(run: Run) -> dict[str, str]:
    try:
        check([run.peer_python, "-c", "import sqlite3; sqlite3.Connection.enable_load_extension"])
        return {name: str(install(run, name, requirement) / name) for name, (requirement, _) in _PEERS.items()}
    except BenchmarkError as error:
        need = "The peers need Python 3.12 or later, with a sqlite3 that can load extensions"
        raise BenchmarkError(f"{error}\n{need}; name one with --peer-python.") from error


def check(command: list[str], environment: dict[str, str] | None = None) -> None:
    try:
        done = subprocess.run(command, env=environment, capture_output=True, input=b"", timeout=_INDEXED_WITHIN_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchmarkError(f"{command[0]} did not run: {error}") from error
    if done.returncode:
        raise BenchmarkError(
            f"{' '.join(command)} failed: {(done.stderr or done.stdout)[-600:].decode(errors='replace')}"
        )


def subset(judged: JudgedSet, queries: int | None, notes: int) -> JudgedSet:
    """Some queries with every note that is relevant to them, and other notes up to that number."""
    chosen = sample([query for query in judged.queries if not query.scope], queries)
    if not chosen:
        raise BenchmarkError(f"Each query of {judged.name} has a folder. Give the peers a set or vault without.")
    needed = {path for query in chosen for path in query.relevant} & judged.notes.keys()
    needed.update(sample([path for path in judged.notes if path not in needed], max(notes - len(needed), 0)))
    return JudgedSet(judged.name, judged.corpus, {path: judged.notes[path] for path in sorted(needed)}, chosen)


@dataclass(frozen=True)
class _Measured:
    index_seconds: float
    scores: list[float]
    searches: list[float]
    until_found: tuple[list[float], list[float]]
    """The seconds from each save until the note was found by words, and by meaning."""


def _measure(server: Server, setting: Setting, judged: JudgedSet, saves: int) -> _Measured:
    shutil.rmtree(setting.folder, ignore_errors=True)
    write_notes(judged.notes, setting.vault)
    begun = time.perf_counter()
    with server(setting) as (client, search):
        index_seconds = time.perf_counter() - begun
        _check_vectors(judged, search, setting)
        scores, searches = [], []
        for query in judged.queries:
            paths = [path for path in search(query.text, "hybrid") if path != query.source]
            scores.append(ndcg(paths, query.relevant))
            searches.append(client.seconds)
        return _Measured(index_seconds, scores, searches, until_found(search, setting.vault, saves))


def _check_vectors(judged: JudgedSet, search: Search, setting: Setting) -> None:
    """This warms the server, and shows that it is not being timed with its vectors missing."""
    # Not every server embeds frontmatter, and one ranks long notes down, so the probes are short notes' prose.
    prose = {path: parse(path, text).prose for path, text in judged.notes.items()}
    shortest = sorted(prose, key=lambda path: len(prose[path]))[:10]
    probes = {path: " ".join(re.findall(r"\w+", prose[path])[:80]) for path in shortest}
    if sum(path in search(text, "semantic") for path, text in probes.items() if text) < len(probes) / 2:
        raise BenchmarkError(f"The server of {setting.vault} cannot find notes by their own text. See the log there.")


def _sets(run: Run) -> list[JudgedSet]:
    """Return the sets to rank. The first is the one that is timed."""
    sets = run.sets(run.inputs("cranfield")[0])
    if not sets:
        raise BenchmarkError("This vault has no links to make queries from. Give another, or a judged set.")
    if run.paths:
        return [subset(sets[0], run.queries or 50, run.count(400, 40))]
    held_out = replace(sets[0], queries=[query for query in sets[0].queries if query.is_held_out])
    # A link whose text is its target's name would only test brain's rule for names.
    by_text = untuned_sets(run)[0]
    described = replace(by_text, queries=[query for query in by_text.queries if query.group == DESCRIBED])
    return [subset(held_out, None, run.count(400, 40)), subset(described, 100, run.count(100, 10))]


def peers(run: Run) -> Findings:
    """Beside other note servers"""
    from benchmarks.endpoint import serve

    sets = _sets(run)
    commands = {"brain": ""} | _install_servers(run)
    servers: dict[str, Server] = {"brain": _brain} | {name: server for name, (_, server) in _PEERS.items()}
    saves = run.count(5, 2)
    measured: dict[str, list[_Measured]] = {name: [] for name in servers}
    with run.embedder() as embedder, serve(embedder) as url:
        for judged in sets:
            for name, server in servers.items():
                say(f"  indexing {len(judged.notes)} notes of {judged.name} with {name}")
                # One folder for each server, which outlives the run so that its log can be read.
                setting = Setting(commands[name], run.private("peers") / f"{name}-run", url, embedder)
                measured[name].append(_measure(server, setting, judged, saves if judged is sets[0] else 0))

    findings = Findings()
    searches = {name: median(each[0].searches) for name, each in measured.items()}
    fastest = min(_PEERS, key=searches.__getitem__)
    lead = searches[fastest] / searches["brain"]
    findings.judge(f"Search, times as fast as the fastest peer ({fastest})", lead, "at least", 2, "×")
    findings.table("Speed, and nDCG@10 with brain's lead", [_row(name, measured, sets) for name in servers])
    for judged in sets:
        counts = f"{len(judged.notes)} notes, {len(judged.queries)} queries"
        findings.remarks.append(f"{judged.name}: {counts}; tuned on: {tuned_on(judged)}.")
    versions = " and ".join(f"{name} {requirement.partition('==')[2]}" for name, (requirement, _) in _PEERS.items())
    findings.remarks.append(
        f"{versions}. All three get the model {run.fixed_model} from one loopback endpoint. The times are of "
        f"{sets[0].name}, with {saves} saved notes each."
    )
    return findings


def _row(name: str, measured: dict[str, list[_Measured]], sets: list[JudgedSet]) -> dict[str, Cell]:
    timed = measured[name][0]
    row: dict[str, Cell] = {
        "": name,
        "first index, s": timed.index_seconds,
        "search, ms": 1000 * median(timed.searches),
        "a save is found by meaning, s": median(timed.until_found[1]),
    }
    for judged, own, ours in zip(sets, measured[name], measured["brain"], strict=True):
        lead = "" if own is ours else f" ({interval([differences(ours.scores, own.scores)])})"
        row[judged.name] = f"{fmean(own.scores):.3f}{lead}"
    return row
