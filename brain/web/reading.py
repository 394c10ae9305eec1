"""The console's routes for showing one file: a note, a part that another embeds, a base, or an attachment."""

from __future__ import annotations

from collections.abc import Iterable

from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json
from brain.base.replies import calls
from brain.base.replies.listing import ListedNote
from brain.web.browsing import matched_words
from brain.web.rendering.blocks import render
from brain.web.rendering.nodes import Element, Node, elements
from brain.web.rendering.prose import value_nodes
from brain.web.viewpoint import Viewpoint
from indexer.apps.known import unpack_dialect
from indexer.formats.table import format_of
from indexer.notes.anchors import parts_named
from indexer.notes.dialect import Dialect
from indexer.notes.inline_fields import page_properties_span
from indexer.notes.lines import Lines, with_newlines
from indexer.notes.names import NOTE_SUFFIX
from indexer.notes.parse import Note, parse

_AT_ONCE = 300_000
"""How many characters are shown beyond the place that is asked for."""
_HIGHLIGHTED_CHARS = 30_000
"""How far into a note the query's words are looked for."""
_ROWS = 50


def note(asked: Viewpoint) -> Json:
    """Return a note or an attachment, as a tree of elements.

    `part` gives the lines of `heading`; with `only`, the tree has no others. A long note is cut short, and `rest` is
    then the first line that was left out.
    """
    file = asked.ask(calls.WHOLE_FILE, path=asked["path"], revision=asked["revision"])
    if "text" not in file:
        return {**file, **_attachment(asked, file["path"])}
    text = file.pop("text")
    parsed = parse(file["path"], text, unpack_dialect(*file.pop("dialect")))
    lines = Lines(text)
    part = next(iter(parts_named(parsed, asked["heading"])), None) if asked["heading"] else None
    if asked["heading"] and not part and asked["only"]:
        raise BrainError(Code.NOT_FOUND, "That note has no such heading or block.")
    start, stop = part if part and asked["only"] else (0, len(text))
    through = min(asked.number("through", 1), len(lines))
    wanted_offset, _ = lines.span(through, through)
    if part:
        wanted_offset = max(wanted_offset, part[0])
    line_break = text.find("\n", wanted_offset + _AT_ONCE)
    end = stop if line_break < 0 else min(stop, line_break + 1)
    tree = _source(text[:end]) if asked["source"] else _body(parsed, start, end, flowing=file["flowing"])
    properties = {} if asked["source"] or asked["only"] else parsed.frontmatter.properties
    values = [(name, value_nodes(name, value, parsed.dialect)) for name, value in properties.items()]
    trees = [tree, *(nodes for _, nodes in values)]
    _resolve(asked, [(file["path"], nodes) for nodes in trees])
    return {
        **file,
        "tree": tree,
        "properties": values,
        "part": lines.around(part) if part else None,
        "rest": lines.at(end) if end < stop else None,
        "words": matched_words(asked["q"], text[:_HIGHLIGHTED_CHARS]) if asked["q"] else [],
    }


def base(asked: Viewpoint) -> Json:
    """Show one view of the base that the file at `path` is, holds or embeds."""
    if not asked["path"]:
        raise BrainError(Code.INVALID_REQUEST, "Give the `path` of a base, or of a note that holds one.")
    envelope = asked.rows(
        calls.LIST_NOTES, "notes", asked.number("shown", _ROWS), base=asked["path"], view=asked["name"], limit=_ROWS
    )
    data = calls.LIST_NOTES.data(envelope)
    dialect = asked.dialect()
    rows = [_base_row(row, dialect) for row in data["notes"]]
    trees = []
    for row in rows:
        trees += [(row["path"], nodes) for nodes in row["cells"].values()]
        trees.append((row["path"], row["group"] or []))
    _resolve(asked, trees)
    about = {key: data.get(key) for key in ("view", "views", "total", "labels", "summaries")}
    return about | {"rows": rows, "more": envelope["more"], "warnings": envelope.get("warnings", [])}


def picture(asked: Viewpoint) -> Json:
    """Return a picture as a data URI, which the engine has scaled down and encoded anew.

    An SVG comes as it is, since in an `img` it can run and load nothing.
    """
    if format_of(asked["path"]).browser_type:
        images: list[Json] = [dict(asked.ask(calls.SVG, path=asked["path"]))]
    else:
        arguments = {"path": asked["path"], "page": asked.number("page", 1)}
        envelope, images = asked.session.call_with_images(calls.PREVIEW_FILE, arguments)
        unwrap(envelope)
    if not images:
        raise BrainError(Code.NOT_FOUND, "There is no picture of that file. Open it in its own program.")
    return {"src": f"data:{images[0]['mimeType']};base64,{images[0]['data']}"}


def _body(parsed: Note, start: int, end: int, *, flowing: bool) -> list[Node]:
    """Return the tree of a note's text from `start` to `end`.

    Properties that could not be read are shown as written.
    """
    frontmatter = parsed.frontmatter
    hidden = [(0, max(start, frontmatter.body_start)), *parsed.comments]
    # A page's properties are shown above it, as frontmatter is.
    if fields := page_properties_span(with_newlines(parsed.text), frontmatter.body_start, parsed.dialect):
        hidden.append(fields)
    tree = render(parsed.text[:end], parsed.dialect, hidden, flowing=flowing)
    lines = Lines(parsed.text)
    bases = {lines.at(fence.start): f"block {count}" for count, fence in enumerate(parsed.layout.fenced("base"), 1)}
    for block in [element for element in elements(tree) if element[0] == "pre" and "lines" in element[1]]:
        if name := bases.get(block[1]["lines"][0]):
            block[:] = ["base", {"name": name, "lines": block[1]["lines"]}]
    if frontmatter.problem and not start and frontmatter.body_start:
        return [*_source(parsed.text[: frontmatter.body_start]), *tree]
    return tree


def _source(text: str) -> list[Node]:
    """Return the tree that shows a text as it was written, line by line."""
    lines = with_newlines(text).removesuffix("\n").split("\n")
    rows = (["div", {"lines": [number, number]}, f"{line}\n"] for number, line in enumerate(lines, 1))
    return [["pre", {"class": "source"}, *rows]]


def _attachment(asked: Viewpoint, path: str) -> Json:
    if format_of(path).is_query:
        return {"tree": [["base", {"name": asked["heading"]}]]}
    if format_of(path).browser_type:
        return {"tree": [["img", {"path": path}]]}
    envelope = asked.session.call(calls.PREVIEW_FILE, {"path": path, "page": asked.number("page", 1)})
    file = calls.PREVIEW_FILE.data(envelope)
    tree: list[Node] = []
    if "image" in file:
        tree.append(["img", {"path": path, "page": file.get("page"), "mtime": file["mtime"]}])
    if file["text"]:
        tree.append(["pre", {"class": "html"}, file["text"]])
    if envelope.get("page", {}).get("has_more"):
        tree.append(["p", {"class": "about"}, "The text goes on. Search finds all of it; its own program shows it."])
    return {
        "tree": tree,
        "properties": [[key, [file.get(key)]] for key in ("kind", "origin") if key in file],
        "page": file.get("page"),
        "pages": file.get("pages"),
    }


def _base_row(row: ListedNote, dialect: Dialect) -> Json:
    """Return a row of a base, with its values as trees. `group` is false if the view has no groups."""
    group: list[Node] | bool = False
    if "group" in row:
        group = value_nodes("", row["group"], dialect) or ["None"]
    cells = {name: _cell(row, name, value, dialect) for name, value in row["properties"].items()}
    return {"path": row["path"], "group": group, "cells": cells}


def _cell(row: ListedNote, name: str, value: object, dialect: Dialect) -> list[Node]:
    if name in ("file.name", "file.basename", "file.path"):
        label = str(value).removesuffix(NOTE_SUFFIX) if name == "file.name" else str(value)
        return [["a", {"path": row["path"]}, label]]
    return value_nodes(name, value, dialect)


def _resolve(asked: Viewpoint, trees: Iterable[tuple[str, list[Node]]]) -> None:
    """Give each link the `path` that it leads to from its source, among the files that this viewpoint may read."""
    links: dict[tuple[str, str, str], list[Element]] = {}
    for source, tree in trees:
        for element in elements(tree):
            attributes = element[1]
            if attributes.get("target") == "":
                attributes["path"] = source
            elif "target" in attributes:
                style = attributes.pop("style")
                links.setdefault((attributes["target"], source, style), []).append(element)
    files = asked.ask(calls.LINK_TARGETS, links=list(links))["files"] if links else []
    for alike, file in zip(links.values(), files, strict=True):
        if not file:
            continue
        for tag, attributes, *_ in alike:
            attributes["path"] = file[0]
            if tag == "img":
                # With its mtime, a picture that was saved again is another node, and is fetched again.
                attributes["mtime"] = file[1]
