"""A results folder holds one JSON file for each section. Its tables and plots are drawn from those alone."""

from __future__ import annotations

import json
import os
import platform
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import psutil
from rich.cells import cell_len

from benchmarks.findings import Cell, Findings
from benchmarks.rpc import Json
from benchmarks.sets import BenchmarkError
from brain.base.quoting import one_line
from brain.base.version import VERSION

START, END = "<!-- results: written by python -m benchmarks -->", "<!-- end of results -->"
_QUOTATION = re.compile(r"^(<!-- table: (\w+)(?:, last (\d+))? -->\n)(?:\n(?:\|.*\n)+)?", re.MULTILINE)
_INSTRUCTIONS = {"avx512_vnni": "AVX-512 VNNI", "avx_vnni": "AVX-VNNI", "avx2": "AVX2"}
"""The best of these that a processor has decides how fast it embeds."""
_PACKAGES = ("lancedb", "tantivy", "onnxruntime", "sentence-transformers")


def machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines()
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
        flags = next(line for line in lines if line.startswith("flags")).split()
        processor += next(f" with {name}" for flag, name in _INSTRUCTIONS.items() if flag in flags)
    hardware = f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"
    # An editable install's metadata keeps the version that brain had when it was installed.
    software = ", ".join([f"brain {VERSION}", *(f"{package} {version(package)}" for package in _PACKAGES)])
    return f"{hardware}; {platform.system()} {platform.machine()}, Python {platform.python_version()}; {software}"


def save(folder: Path, name: str, findings: Findings, **facts: object) -> Json:
    """Replace one section's results, and leave the others."""
    result: Json = {"version": 1, "section": name, **facts, "machine": machine(), **asdict(findings)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(result, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    for old in folder.glob(f"{name}-[0-9].png"):
        old.unlink()
    for number, table in enumerate(result["tables"], 1):
        # matplotlib comes with the development dependencies, which a user's own run does not need.
        if table["plot"] and find_spec("matplotlib"):
            _plot(table, folder / f"{name}-{number}.png")
    return result


def publish(folder: Path, page: Path, order: Iterable[str]) -> None:
    """Write every saved section between the page's markers. A page without them gets them at its end."""
    files = [file for name in order if (file := folder / f"{name}.json").exists()]
    if not files:
        raise BenchmarkError(f"{folder} holds no results. Run a benchmark with this --out first.")
    results = [json.loads(file.read_text(encoding="utf-8")) for file in files]
    figures = [figure for result in results for figure in result["figures"]]
    machines = list(dict.fromkeys(result["machine"] for result in results))
    parts = [f"{sum(figure['met'] for figure in figures)} of {len(figures)} targets are met."] if figures else []
    for one in machines:
        names = ", ".join(result["section"] for result in results if result["machine"] == one)
        parts.append(f"Measured on {one}" + (f" ({names})." if len(machines) > 1 else "."))
    parts += [markdown(result, folder, page) for result in results]

    before, _, rest = (page.read_text(encoding="utf-8") if page.exists() else "").partition(START)
    if rest and END not in rest:
        raise BenchmarkError(f"{page} lacks the line {END}. Add it where the results stop.")
    page.parent.mkdir(parents=True, exist_ok=True)
    after = rest.partition(END)[2] or "\n"
    page.write_text(before + "\n\n".join([START, *parts, END]) + after, encoding="utf-8")


def quote(folder: Path, page: Path) -> None:
    """Put a section's first table below each line `<!-- table: SECTION -->` of a page, in place of the one there.

    The name `missed` stands for the missed targets of all sections. `SECTION, last 2` takes only the last two rows.
    """
    results = {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in sorted(folder.glob("*.json"))}
    missed = [
        [name, *_figure_row(figure)[:3]]
        for name, result in results.items()
        for figure in result["figures"]
        if not figure["met"]
    ]
    tables = {name: result["tables"][0] for name, result in results.items() if result["tables"]}
    tables["missed"] = {"columns": ["Section", "Measure", "Figure", "Target"], "rows": missed}

    def present(found: re.Match[str]) -> str:
        table = tables.get(found[2], {"columns": [f"`{found[2]}` has not been measured"], "rows": []})
        rows = table["rows"][-int(found[3]) :] if found[3] else table["rows"]
        return f"{found[1]}\n{_table(table['columns'], rows)}\n"

    page.write_text(_QUOTATION.sub(present, page.read_text(encoding="utf-8")), encoding="utf-8")


def _figure_row(figure: Json) -> list[str]:
    return [
        figure["name"],
        _cell(figure["value"]) + figure["unit"],
        f"{figure['comparison']} {figure['target']:.4g}{figure['unit']}",
        "met" if figure["met"] else "**missed**",
    ]


def markdown(result: Json, folder: Path | None = None, page: Path | None = None) -> str:
    """Write a section for a page, with the plots that `folder` has. With no page it is for a terminal, and aligned."""
    parts = [f"### {result['title']}", verbatim(result["command"])]
    if result["figures"]:
        rows = list(map(_figure_row, result["figures"]))
        parts.append(_table(["Measure", "Figure", "Target", ""], rows, aligned=not page))
    for number, table in enumerate(result["tables"], 1):
        parts += [f"{table['title']}:", _table(table["columns"], table["rows"], aligned=not page)]
        if folder and page and (plot := folder / f"{result['section']}-{number}.png").exists():
            parts.append(f"![{table['title']}](<{Path(os.path.relpath(plot, page.parent)).as_posix()}>)")
    if unmeasured := result.get("unmeasured"):
        parts.append(f"Not measured: {', '.join(map(verbatim, unmeasured))}.")
    return "\n\n".join([*parts, *result["remarks"]])


def verbatim(text: str) -> str:
    """Return a person's text as a code span, so that it stays text on a page and in a terminal."""
    line = one_line(text).replace("<!--", "<!\\--")  # Or it could pass for one of the page's markers.
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _table(columns: Sequence[str], rows: Sequence[Sequence[Cell]], *, aligned: bool = False) -> str:
    lines = [list(map(_cell, line)) for line in (columns, ["---"] * len(columns), *rows)]
    if aligned:
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines = [
            [cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)] for line in lines
        ]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _cell(value: Cell) -> str:
    if isinstance(value, float):
        size = abs(value)
        return f"{value:,.{0 if size >= 100 or not size else 1 if size >= 10 else 2 if size > 1 else 3}f}"
    return f"{value:,}" if isinstance(value, int) else (value or "").replace("|", "\\|")


def _plot(table: Json, file: Path) -> None:
    from matplotlib.figure import Figure

    picture = Figure(figsize=(8, 3.4), layout="constrained")
    axes = picture.subplots()
    across, *series = ([float("nan") if cell is None else cell for cell in c] for c in zip(*table["rows"], strict=True))
    width = 0.8 / len(series)
    for number, (label, values) in enumerate(zip(table["columns"][1:], series, strict=True)):
        if table["plot"] == "bars":
            axes.bar([place - 0.4 + (number + 0.5) * width for place in range(len(across))], values, width, label=label)
        elif table["plot"] == "lines":
            axes.plot(across, values, marker="" if len(set(values)) == 1 else "o", label=label)
        else:
            axes.loglog(across, [value / values[0] for value in values], marker="o", label=label)
    if table["plot"] == "bars":
        axes.set_xticks(range(len(across)), list(map(str, across)), rotation=15, ha="right", parse_math=False)
    elif table["plot"] == "lines":
        axes.set(xlabel=table["columns"][0])
    else:
        axes.loglog(across, [size / across[0] for size in across], "k:", label="as fast as the notes")
        axes.set(xlabel=table["columns"][0], ylabel="times the first size")
    axes.set_title(table["title"], loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    picture.legend(loc="outside right center", frameon=False)
    picture.savefig(file, dpi=100)
