"""Measure brain's ranking, speed and scale, each figure against its target. See benchmarks/README.md."""

from __future__ import annotations

import argparse
import io
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import platformdirs

from benchmarks import (
    ablation,
    batches,
    bilingual,
    contexts,
    documents,
    embedders,
    evidence,
    exact,
    first_index,
    first_minute,
    indexing,
    latency,
    lookups,
    memory,
    models,
    moves,
    peers,
    quality,
    replies,
    report,
    scale,
    templates,
    tools,
)
from benchmarks.faults.sections import FAULTS, ON_REQUEST
from benchmarks.findings import Findings
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError, set_name
from indexer.embedding.base import EmbeddingError, UnknownModel
from indexer.embedding.models import check_name, listed, named

EXAMPLE_VAULT = Path(__file__).parents[1] / "examples" / "vault"
PUBLISHED = Path(__file__).parent / "results"
MANUAL = Path(__file__).parents[1] / "docs" / "benchmarks.md"


@dataclass(frozen=True)
class Section:
    """One measure. It is named after its function, and titled by that function's docstring."""

    command: str
    measure: Callable[[Run], Findings]
    on_request: bool = False
    needs_notes: bool = True


SECTIONS = {
    section.measure.__name__: section
    for section in (
        Section("quality", models.models, on_request=True),
        Section("quality", quality.retrieval),
        Section("quality", quality.languages),
        Section("quality", bilingual.bilingual),
        Section("quality", quality.links),
        Section("quality", templates.templates),
        Section("quality", lookups.lookups),
        Section("quality", evidence.evidence),
        Section("quality", contexts.unanswerable),
        Section("quality", replies.replies),
        Section("quality", documents.beside, on_request=True),
        Section("quality", ablation.ablation, on_request=True),
        Section("speed", first_index.minutes),
        Section("speed", first_minute.first_minute),
        Section("speed", first_index.openings),
        Section("speed", first_index.shared, on_request=True),
        Section("speed", indexing.embedding),
        Section("speed", embedders.embedders, on_request=True),
        Section("speed", embedders.gpu, on_request=True),
        Section("speed", indexing.unchanged),
        Section("speed", indexing.words),
        Section("speed", documents.documents),
        Section("speed", latency.search),
        Section("speed", contexts.contexts),
        Section("speed", memory.feedback),
        Section("speed", latency.busy),
        Section("speed", latency.start),
        Section("speed", latency.freshness),
        Section("speed", peers.peers, on_request=True),
        Section("scale", scale.cold),
        Section("scale", scale.sizes),
        Section("scale", scale.vaults),
        Section("scale", tools.tools),
        Section("scale", exact.exact),
        Section("scale", moves.moves),
        Section("scale", batches.batches),
        Section("scale", memory.briefing),
        Section("scale", memory.imports),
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
    parser.add_argument("--out", type=_path, help="the results folder (default: results in the work folder)")
    parser.add_argument("--page", type=_path, help="the Markdown page for the tables (default: results.md in --out)")
    parser.add_argument("--publish", action="store_true", help="write to benchmarks/results and docs/benchmarks.md")
    work = Path(platformdirs.user_cache_dir("brain-benchmarks"))
    parser.add_argument("--work", type=_path, default=work, help="where indexes are kept (default: %(default)s)")


def _add_measuring(parser: argparse.ArgumentParser, names: list[str]) -> None:
    add = parser.add_argument
    comparing = "; repeat it to compare models" if "models" in names else ""
    if comparing:
        add(
            "--questions", type=_path, help="your own questions about the vault: CSV or JSON Lines, with text and notes"
        )
    add("paths", nargs="*", type=_path, help="judged sets or vaults, in place of the standard ones")
    add("--data", type=_path, help="the folder with the standard inputs, in retrieval/, questions/ and vaults/")
    add("--quick", action="store_true", help="a few queries on the example vault, with the model mini")
    add("--only", action="append", choices=names, help="run just this section; may be repeated")
    for name in names:
        # --models would be one letter away from --model, which chooses that section when it is repeated.
        if SECTIONS[name].on_request and name != "models":
            add(f"--{name}", action="append_const", const=name, dest="also", help=f"run the section {name} too")
    add("--model", action="append", type=_model, default=[], help="as BRAIN_MODEL (default: auto)" + comparing)
    add("--split", default="", help="use this split of each judged set, such as train or dev")
    add("--queries", type=_positive, help="sample this many queries from each set")
    add("--sizes", type=_positive, nargs="+", default=[], help="numbers of notes (default: 1000 10000 100000)")
    add("--peer-python", default=sys.executable, help="a Python 3.12 or later, for the peers' environments")
    add("--other-brain", type=_path, help="the `brain` command of another version, which `words` times too")
    _add_places(parser)
    parser.set_defaults(action=partial(_measure, names), also=[], questions=None)


def _path(text: str) -> Path:
    """make and some shells leave `~` as it is."""
    return Path(os.path.expanduser(text))


def _model(text: str) -> str:
    """Return the name in a form that means the same in every process."""
    known = ("auto", "none", *(spec.name for spec in listed()))
    name = text.lower() if text.lower() in known else text
    try:
        check_name(name)
    except UnknownModel as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name if name in known else named(name).folder or name


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _measure(names: list[str], options: argparse.Namespace) -> int:
    """A missed target is a result. The exit status is 1 only if something could not be measured."""
    run = _run(options)
    chosen = _chosen(names, options)
    for path in run.inputs() if any(SECTIONS[name].needs_notes for name in names) else ():
        if not path.exists():
            raise BenchmarkError(f"There is no {path}. Give a BEIR-layout folder or a vault.")
        _check_apart(path, run.work)
    failed = []
    printed = []
    for name in chosen:
        say(f"{name}...")
        section, begun = SECTIONS[name], time.perf_counter()
        try:
            findings = section.measure(run)
        except (BenchmarkError, EmbeddingError) as error:
            say(f"{name} failed: {error}")
            failed.append(name)
            continue
        failed += findings.unmeasured
        if findings.figures or findings.tables:
            facts = {"title": section.measure.__doc__, "command": _command(name, options)}
            taken = round(time.perf_counter() - begun)
            out = options.out or run.private("results")
            printed.append(report.markdown(report.save(out, name, findings, **facts, seconds=taken)))
            print(printed[-1] + "\n", flush=True)
            say(f"{name} took {taken} s")
    if printed:
        _keep(run, printed)
        _publish(options)
    if failed:
        raise BenchmarkError(f"Not measured: {', '.join(failed)}.")
    if not printed:
        raise BenchmarkError("No chosen section applies to these inputs. A vault without links needs --questions.")
    return 0


def _run(options: argparse.Namespace) -> Run:
    example = [EXAMPLE_VAULT] if options.quick and not options.data else []
    paths = tuple(options.paths or example)
    if options.questions and len(paths) != 1:
        raise BenchmarkError(
            "--questions are about one vault. Give its folder, as in: quality ~/Notes --questions FILE"
        )
    given = tuple(dict.fromkeys(options.model))
    usual = "mini" if options.quick else "auto"
    return Run(
        work=options.work.resolve(),
        data=options.data,
        paths=paths,
        model=given[0] if given else usual,
        models=given or (models.USUAL_MODELS if options.questions and not options.quick else ()),
        questions=options.questions,
        split=options.split,
        queries=options.queries or (10 if options.quick else None),
        sizes=tuple(sorted(set(options.sizes))),
        peer_python=options.peer_python,
        other_brain=options.other_brain and options.other_brain.absolute(),
        quick=options.quick,
    )


def _chosen(names: list[str], options: argparse.Namespace) -> list[str]:
    """Return the sections to run."""
    if options.questions or len(set(options.model)) > 1:
        if "models" not in names or {*(options.only or ()), *options.also} - {"models"}:
            raise BenchmarkError("--questions and a second --model are for `quality` with no other section. Drop one.")
        return ["models"]
    usual = [name for name in names if not SECTIONS[name].on_request]
    return list(dict.fromkeys([*(options.only or usual), *options.also]))


def _check_apart(vault: Path, work: Path) -> None:
    if work.is_relative_to(vault.resolve()):
        is_hidden = any(name.startswith(".") for name in work.relative_to(vault.resolve()).parts)
        if not is_hidden:
            raise BenchmarkError(f"The work folder {work} is in the vault, and would be indexed. Give another --work.")


def _keep(run: Run, printed: list[str]) -> None:
    """The results folder has each section's last run, so every run's own output is kept too."""
    moment = time.strftime("%Y-%m-%d-%H%M%S-")
    with tempfile.NamedTemporaryFile(dir=run.private("runs"), prefix=moment, suffix=".md", delete=False) as file:
        file.write("\n\n".join([*printed, f"Measured on {report.machine()}.\n"]).encode())
    say(f"Kept this run as {file.name}")


def _command(name: str, options: argparse.Namespace) -> str:
    """How to take this measure again, without the paths of this machine."""
    words = ["python", "-m", "benchmarks", SECTIONS[name].command, *map(set_name, options.paths), "--only", name]
    if options.data and not options.paths:
        words += ["--data", "DATA"]
    if options.quick:
        words.append("--quick")
    if options.questions:
        words += ["--questions", options.questions.name]
    for model in options.model:
        words += ["--model", model]
    for option in ("split", "queries"):
        if value := getattr(options, option):
            words += [f"--{option}", str(value)]
    if options.other_brain and name == "words":
        words += ["--other-brain", "COMMAND"]
    if options.sizes:
        words += ["--sizes", *map(str, options.sizes)]
    return shlex.join(words)


def _out(options: argparse.Namespace) -> Path:
    return Path(options.out or options.work / "results")


def _publish(options: argparse.Namespace) -> int:
    page = options.page or _out(options) / "results.md"
    report.publish(_out(options), page, SECTIONS)
    say(f"Wrote {page}")
    if options.publish:
        report.quote(PUBLISHED, MANUAL)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if options.publish:
        options.out = options.out or PUBLISHED
        options.page = options.page or PUBLISHED / "README.md"
    try:
        return int(options.action(options))
    except (BenchmarkError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("Stopped. What was embedded is kept for the next run.")
        return 130


if __name__ == "__main__":
    os.environ.setdefault("LANCEDB_LOG", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe's encoding may lack the letters of a question.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main())
