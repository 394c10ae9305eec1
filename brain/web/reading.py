"""Showing one file in the console: a note, a part that another embeds, a base, or an attachment."""

from __future__ import annotations

from collections.abc import Iterable

from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json
from brain.web.browsing import matched_words
from brain.web.rendering.blocks import render
from brain.web.rendering.nodes import Element, Node, elements
from brain.web.rendering.prose import value_nodes
from brain.web.viewpoint import Viewpoint
from indexer.apps.known import unpack_dialect
from indexer.attachments.formats.table import format_of
from indexer.notes.anchors import parts_named
from indexer.notes.lines import Lines, with_newlines
from indexer.notes.parse import Note, parse

_AT_ONCE, _MARKED_CHARS, _ROWS = 300_000, 30_000, 50
"""In characters: what is shown beyond the place that is asked for, and how far the query's words are looked for."""


def note(asked: Viewpoint) -> Json:
    """`part` is the lines of `heading`; with `only`, the tree has no others. `rest` is the first line left out."""
    file = asked.ask("whole_file", path=asked["path"], revision=asked["revision"])
    if "text" not in file:
        return file | _attachment(asked, file["path"])
    text = file.pop("text")
    parsed, lines = parse(file["path"], text, unpack_dialect(*file.pop("dialect"))), Lines(text)
    part = next(iter(parts_named(parsed, asked["heading"])), None) if asked["heading"] else None
    if asked["heading"] and not part and asked["only"]:
        raise BrainError(Code.NOT_FOUND, "That note has no such heading or block.")
    start, stop = part if part and asked["only"] else (0, len(text))
    reach = max(lines.span(*[min(asked.number("through", 1), len(lines))] * 2)[0], part[0] if part else 0)
    end = min(stop, text.find("\n", reach + _AT_ONCE) + 1 or stop)
    tree = _source(text[:end]) if asked["source"] else _body(parsed, start, end, flowing=file["flowing"])
    properties = {} if asked["source"] or asked["only"] else parsed.frontmatter.properties
    values = [(name, value_nodes(name, value)) for name, value in properties.items()]
    _resolve(asked, [(file["path"], tree), *((file["path"], nodes) for _, nodes in values)])
    return file | {
        "tree": tree,
        "properties": values,
        "part": part and lines.around(part),
        "rest": lines.at(end) if end < stop else None,
        "words": matched_words(asked["q"], text[:_MARKED_CHARS]) if asked["q"] else [],
    }


def base(asked: Viewpoint) -> Json:
    """One view of the base that the file at `path` is, holds or embeds."""
    if not asked["path"]:
        raise BrainError(Code.INVALID_REQUEST, "Give the `path` of a base, or of a note that holds one.")
    envelope = asked.rows(
        "list_notes", "notes", asked.number("shown", _ROWS), base=asked["path"], view=asked["name"], limit=_ROWS
    )
    data = envelope["data"]
    rows: list[Json] = [
        {"path": row["path"], "group": "group" in row and (value_nodes("", row["group"]) or ["None"])}
        | {"cells": {name: _cell(row, name, value) for name, value in row["properties"].items()}}
        for row in data["notes"]
    ]
    _resolve(asked, [(row["path"], nodes) for row in rows for nodes in (*row["cells"].values(), row["group"] or [])])
    about = {key: data.get(key) for key in ("view", "views", "total", "labels", "summaries")}
    return about | {"rows": rows, "more": envelope["more"], "warnings": envelope.get("warnings", [])}


def picture(asked: Viewpoint) -> Json:
    """The engine scales it down and encodes it anew. An SVG comes as it is: in an `img` it can run and load nothing."""
    if format_of(asked["path"]).browser_type:
        images = [asked.ask("svg", path=asked["path"])]
    else:
        arguments = {"path": asked["path"], "page": asked.number("page", 1)}
        envelope, images = asked.session.call_with_images("preview_file", arguments)
        unwrap(envelope)
    if not images:
        raise BrainError(Code.NOT_FOUND, "There is no picture of that file. Open it in its own program.")
    return {"src": f"data:{images[0]['mimeType']};base64,{images[0]['data']}"}


def _body(parsed: Note, start: int, end: int, *, flowing: bool) -> list[Node]:
    """Properties that could not be read are shown as they were written."""
    frontmatter, before = parsed.frontmatter, max(start, parsed.frontmatter.body_start)
    tree = render(parsed.text[:end], [(0, before), *parsed.comments], flowing=flowing)
    blocks = (element for element in elements(tree) if element[:1] == ["pre"] and element[1].get("class") == "base")
    earlier = sum(
        first < before and parsed.text[first:last].partition("\n")[0].strip("`~ \r") == "base"
        for first, last in parsed.code_blocks
    )
    for number, block in enumerate(list(blocks), earlier + 1):
        block[:] = ["base", {"name": f"block {number}", "lines": block[1]["lines"]}]
    if frontmatter.problem and not start and frontmatter.body_start:
        return [*_source(parsed.text[: frontmatter.body_start]), *tree]
    return tree


def _source(text: str) -> list[Node]:
    lines = with_newlines(text).removesuffix("\n").split("\n")
    return [["pre", {"class": "source"}, *(["div", {"lines": [n, n]}, f"{line}\n"] for n, line in enumerate(lines, 1))]]


def _attachment(asked: Viewpoint, path: str) -> Json:
    if format_of(path).is_query:
        return {"tree": [["base", {"name": asked["heading"]}]]}
    if format_of(path).browser_type:
        return {"tree": [["img", {"path": path}]]}
    envelope = asked.session.call("preview_file", {"path": path, "page": asked.number("page", 1)})
    file = unwrap(envelope)
    shown = [["img", {"path": path, "page": file.get("page"), "mtime": file["mtime"]}]] if "image" in file else []
    text: list[Node] = [["pre", {"class": "html"}, file["text"]]] if file["text"] else []
    if envelope.get("page", {}).get("has_more"):
        text.append(["p", {"class": "about"}, "The text goes on. Search finds all of it; its own program shows it."])
    return {
        "tree": [*shown, *text],
        "properties": [[key, [file[key]]] for key in ("kind", "origin") if key in file],
        "page": file.get("page"),
        "pages": file.get("pages"),
    }


def _cell(row: Json, name: str, value: object) -> list[Node]:
    if name in ("file.name", "file.basename", "file.path"):
        return [["a", {"path": row["path"]}, str(value).removesuffix(".md" if name == "file.name" else "")]]
    return value_nodes(name, value)


def _resolve(asked: Viewpoint, trees: Iterable[tuple[str, list[Node]]]) -> None:
    """Give each link the `path` that it leads to from its source, among the files that this viewpoint may read."""
    links: dict[tuple[str, str, str], list[Element]] = {}
    for source, tree in trees:
        for element in elements(tree):
            if (attributes := element[1]).get("target") == "":
                attributes["path"] = source
            elif "target" in attributes:
                links.setdefault((attributes["target"], source, attributes.pop("style")), []).append(element)
    files = asked.ask("link_targets", links=list(links))["files"] if links else []
    for alike, file in zip(links.values(), files, strict=True):
        for tag, attributes, *_ in alike if file else ():
            # With its mtime, a picture that was saved again is another node, and is fetched again.
            attributes |= {"path": file[0]} | ({"mtime": file[1]} if tag == "img" else {})
