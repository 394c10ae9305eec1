"""Measure brain's ranking, speed and scale, each figure against its target. See benchmarks/README.md."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import platformdirs

from benchmarks import (
    ablation,
    embedders,
    evidence,
    exact,
    first_index,
    indexing,
    latency,
    lookups,
    moves,
    peers,
    quality,
    report,
    scale,
)
from benchmarks.faults.sections import FAULTS, ON_REQUEST
from benchmarks.findings import Findings
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError, set_name
from indexer.embedding.base import EmbeddingError

EXAMPLE_VAULT = Path(__file__).parents[1] / "examples" / "vault"


@dataclass(frozen=True)
class Section:
    """One measure. It is named after its function, and titled by that function's docstring."""

    command: str
    measure: Callable[[Run], Findings]
    on_request: bool = False
    needs_torch: bool = False
    needs_notes: bool = True


SECTIONS = {
    section.measure.__name__: section
    for section in (
        Section("quality", quality.retrieval),
        Section("quality", quality.languages),
        Section("quality", quality.links),
        Section("quality", lookups.lookups),
        Section("quality", evidence.evidence),
        Section("quality", ablation.ablation, on_request=True),
        Section("speed", first_index.minutes),
        Section("speed", first_index.openings),
        Section("speed", first_index.shared, on_request=True),
        Section("speed", indexing.embedding, needs_torch=True),
        Section("speed", embedders.embedders, on_request=True),
        Section("speed", embedders.gpu, on_request=True),
        Section("speed", indexing.unchanged),
        Section("speed", indexing.words),
        Section("speed", latency.search),
        Section("speed", latency.start),
        Section("speed", latency.freshness),
        Section("speed", peers.peers, on_request=True),
        Section("scale", scale.cold),
        Section("scale", scale.sizes),
        Section("scale", scale.vaults),
        Section("scale", scale.tools),
        Section("scale", exact.exact),
        Section("scale", moves.moves),
        Section("scale", scale.recall),
        *(Section("faults", measure, needs_notes=False) for measure in FAULTS),
        *(Section("faults", measure, on_request=True, needs_notes=False) for measure in ON_REQUEST),
    )
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in dict.fromkeys(section.command for section in SECTIONS.values()):
        names = [name for name, section in SECTIONS.items() if section.command == command]
        _add_measuring(commands.add_parser(command, help=", ".join(names)), names)
    redraw = commands.add_parser("report", help="write the tables of a results folder again")
    _add_places(redraw)
    redraw.set_defaults(action=_publish)
    return parser


def _add_places(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="the results folder (default: results in the work folder)")
    parser.add_argument("--page", type=Path, help="the Markdown page for the tables (default: results.md in --out)")
    work = Path(platformdirs.user_cache_dir("brain-benchmarks"))
    parser.add_argument("--work", type=Path, default=work, help="where indexes are kept (default: %(default)s)")


def _add_measuring(parser: argparse.ArgumentParser, names: list[str]) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, help="judged sets or vaults, in place of the standard ones")
    add("--data", type=Path, help="the folder with the standard inputs, in retrieval/, questions/ and vaults/")
    add("--quick", action="store_true", help="a few queries on the example vault, with the model mini")
    add("--only", action="append", choices=names, help="run just this section; may be repeated")
    for name in names:
        if SECTIONS[name].on_request:
            add(f"--{name}", action="append_const", const=name, dest="also", help=f"run the section {name} too")
    add("--model", help="as BRAIN_MODEL (default: auto)")
    add("--split", default="", help="use this split of each judged set, such as train or dev")
    add("--queries", type=_positive, help="sample this many queries from each set")
    add("--sizes", type=_positive, nargs="+", default=[], help="numbers of notes (default: 1000 10000 100000)")
    add("--peer-python", default=sys.executable, help="a Python 3.12 or later, for the peers' environments")
    _add_places(parser)
    parser.set_defaults(action=partial(_measure, names), also=[])


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _measure(names: list[str], options: argparse.Namespace) -> int:
    """A missed target is a result. The exit status is 1 only if something could not be measured."""
    example = [EXAMPLE_VAULT] if options.quick and not options.data else []
    run = Run(
        work=options.work.resolve(),
        data=options.data,
        paths=tuple(options.paths or example),
        model=options.model or ("mini" if options.quick else "auto"),
        split=options.split,
        queries=options.queries or (10 if options.quick else None),
        sizes=tuple(sorted(set(options.sizes))),
        peer_python=options.peer_python,
        quick=options.quick,
    )
    for path in run.inputs() if any(SECTIONS[name].needs_notes for name in names) else ():
        if not path.exists():
            raise BenchmarkError(f"There is no {path}. Give a BEIR-layout folder or a vault.")
    usual = [n for n in names if not (SECTIONS[n].on_request or (options.quick and SECTIONS[n].needs_torch))]
    failed, saved = [], False
    for name in dict.fromkeys([*(options.only or usual), *options.also]):
        say(f"{name}...")
        section, begun = SECTIONS[name], time.perf_counter()
        try:
            findings = section.measure(run)
        except (BenchmarkError, EmbeddingError) as error:
            say(f"{name} failed: {error}")
            failed.append(name)
            continue
        if findings.figures or findings.tables:
            facts = {"title": section.measure.__doc__, "command": _command(name, options)}
            taken = round(time.perf_counter() - begun)
            print(
                report.markdown(report.save(_out(options), name, findings, **facts, seconds=taken)) + "\n", flush=True
            )
            say(f"{name} took {taken} s")
            saved = True
    if saved:
        _publish(options)
    if failed or not saved:
        raise BenchmarkError(f"Not measured: {', '.join(failed) or 'no chosen section applies to these inputs'}.")
    return 0


def _command(name: str, options: argparse.Namespace) -> str:
    """How to take this measure again, without the paths of this machine."""
    words = ["python -m benchmarks", SECTIONS[name].command, *map(set_name, options.paths), "--only", name]
    words += ["--data DATA"] * bool(options.data and not options.paths) + ["--quick"] * options.quick
    words += [f"--{option} {value}" for option in ("model", "split", "queries") if (value := getattr(options, option))]
    return " ".join([*words, *(["--sizes", *map(str, options.sizes)] if options.sizes else [])])


def _out(options: argparse.Namespace) -> Path:
    return Path(options.out or options.work / "results")


def _publish(options: argparse.Namespace) -> int:
    page = options.page or _out(options) / "results.md"
    report.publish(_out(options), page, SECTIONS)
    say(f"Wrote {page}")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.action(options))
    except (BenchmarkError, OSError) as error:
        say(str(error))
        return 1


if __name__ == "__main__":
    os.environ.setdefault("LANCEDB_LOG", "error")
    sys.exit(main())
