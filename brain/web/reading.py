"""The console's routes for showing one file: a note, a part that another embeds, a document or an attachment."""

from __future__ import annotations

from collections.abc import Iterable

from brain.access.paths import denied
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json
from brain.base.replies import calls
from brain.base.replies.console import WholeFile
from brain.web import marking
from brain.web.browsing import LITERAL_MODES
from brain.web.marking import LineRange, Marks
from brain.web.rendering import documents
from brain.web.rendering.blocks import render
from brain.web.rendering.nodes import Element, Node, elements
from brain.web.rendering.prose import value_nodes
from brain.web.viewpoint import Viewpoint
from indexer.apps.known import unpack_dialect
from indexer.formats.table import format_of
from indexer.notes.anchors import parts_named
from indexer.notes.inline_fields import page_properties_span
from indexer.notes.lines import Lines, Span, end_of_line, line_start, with_newlines
from indexer.notes.parse import Note, parse

_AT_ONCE = 300_000
"""How many characters are shown beyond the place that is asked for."""
_BEFORE = 30_000
"""Of a sheet or a plain text, so many are shown before a place that lies further in than that."""
_HIDDEN = "You can read it, and agents cannot. The page Folders shows what they may read."


def note(asked: Viewpoint) -> Json:
    """Return a file as a tree of elements, with what to mark in it.

    It opens at `heading`, or at the lines from `line` to `to`, which are a hit's snippet if `hit` is set. `passage`
    gives the lines to mark, and `sentence` any part of them that answers. A long text is cut short, and `rest` is then
    the first line that was left out.
    """
    file = _whole_file(asked)
    about = {"path": file["path"], "title": file["title"], "mtime": file["mtime"], "problem": file["problem"]}
    if "text" not in file:
        return about | _attachment(asked, file["path"])
    if "revision" not in file:
        warnings = [warning for warning in file.get("warnings", []) if warning != file["problem"]]
        return about | _document(asked, file["path"], file["text"]) | {"warnings": warnings}
    return about | _note(asked, file)


def _whole_file(asked: Viewpoint) -> WholeFile:
    """An agent is not told whether a hidden file exists, but the owner who looks as one is."""
    try:
        return asked.ask(calls.WHOLE_FILE, path=asked["path"], revision=asked["revision"])
    except BrainError as error:
        if asked.session.grant.owner or not (error.code == Code.NOT_FOUND or error.message == denied().message):
            raise
    asked.session.ask(calls.WHOLE_FILE, path=asked["path"])
    raise BrainError(Code.PERMISSION_DENIED, _HIDDEN)


def _note(asked: Viewpoint, file: WholeFile) -> Json:
    """With `only`, the tree has nothing but the part that `heading` names."""
    text = file["text"]
    parsed = parse(file["path"], text, unpack_dialect(*file["dialect"]))
    lines = Lines(text)
    part = next(iter(parts_named(parsed, asked["heading"])), None) if asked["heading"] else None
    if asked["heading"] and not part and asked["only"]:
        raise BrainError(Code.NOT_FOUND, "That note has no such heading or block.")
    wanted = _wanted_lines(asked, lines)
    if part:
        first, last = lines.around(part)
        wanted = (first, last if asked["heading"].startswith("^") else first)
    start, stop = part if part and asked["only"] else (0, len(text))
    end = min(stop, _end(asked, text, lines, wanted))
    marks = marking.marks_in(asked, file["path"], text, _offset(lines, wanted))
    if asked["source"]:
        tree = documents.as_written(text[:end])
    else:
        comments = marking.hidden_comments(text, list(parsed.comments), marks, wanted)
        tree = _body(parsed, (start, end), comments, flowing=file["flowing"])
    properties = {} if asked["source"] or asked["only"] else parsed.frontmatter.properties
    values = [(name, value_nodes(name, value, parsed.dialect)) for name, value in properties.items()]
    resolve_links(asked, [(file["path"], nodes) for nodes in [tree, *(nodes for _, nodes in values)]])
    return _shown(asked, tree, marks, wanted) | {
        "revision": file["revision"],
        "properties": values,
        "has_source": True,
        "lacks_heading": bool(asked["heading"]) and not part,
        "rest": lines.at(end) if end < stop else None,
    }


def _document(asked: Viewpoint, path: str, text: str) -> Json:
    """Return a file's text as agents read it, with its headings and tables if it marks them as Markdown does."""
    markup = None if asked["source"] else format_of(path).markup
    lines = Lines(text)
    wanted = _wanted_lines(asked, lines)
    offset = _offset(lines, wanted)
    end = _end(asked, text, lines, wanted)
    first_line = 1
    if markup in ("markdown", "mail"):
        show = documents.as_markdown if format_of(path).is_written_in_markdown else documents.as_converted
        tree = show(text[:end])
        resolve_links(asked, [(path, tree)])
    else:
        # A sheet may have more rows than a browser can hold.
        first_line = lines.at(offset - _BEFORE) if offset > _AT_ONCE else 1
        start, _ = lines.span(first_line, first_line)
        if markup == "grids":
            tree = documents.as_grids(text[start:end], first_line, _header_above(text, start))
        else:
            tree = documents.as_written(text[start:end], first_line)
    return _shown(asked, tree if text else [], marking.marks_in(asked, path, text, offset), wanted) | {
        "is_converted": format_of(path).origin == "document",
        "has_source": format_of(path).markup in ("markdown", "mail", "grids"),
        "first_line": first_line,
        "rest": lines.at(end) if end < len(text) else None,
    }


def _header_above(text: str, offset: int) -> str:
    """Return the header of the grid in whose rows the line at the offset lies, or ""."""
    rule = text.rfind("\n| --- |", 0, end_of_line(text, offset))
    is_in_rows = rule >= 0 and text.find("\n\n", rule, offset + 1) < 0
    return text[line_start(text, rule) : rule] if is_in_rows else ""


def _wanted_lines(asked: Viewpoint, lines: Lines) -> LineRange | None:
    if not asked["line"]:
        return None
    first = min(asked.number("line", 1), len(lines))
    return first, min(max(asked.number("to", first), first), len(lines))


def _offset(lines: Lines, wanted: LineRange | None) -> int:
    return lines.span(*wanted)[0] if wanted else 0


def _end(asked: Viewpoint, text: str, lines: Lines, wanted: LineRange | None) -> int:
    """Return where the shown text ends: well beyond the wanted lines, and the line `through` which it has been read."""
    last = min(max(asked.number("through", 1), wanted[1] if wanted else 1), len(lines))
    return text.find("\n", lines.span(last, last)[0] + _AT_ONCE) + 1 or len(text)


def _shown(asked: Viewpoint, tree: list[Node], marks: Marks, wanted: LineRange | None) -> Json:
    passage = wanted
    sentence = ""
    if wanted and asked["hit"] and asked["mode"] not in LITERAL_MODES:
        passage, sentence = marking.answer_in(asked, tree, wanted) or (None, "")
    return {
        "tree": tree,
        "marks": marks.to_json(),
        "passage": passage,
        "sentence": sentence,
        "match_is_in_source": bool(wanted and marking.is_out_of_sight(tree, wanted[0], marks)),
    }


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


def _body(parsed: Note, shown: Span, comments: list[Span], *, flowing: bool) -> list[Node]:
    """Return the tree of a span of a note, without those comments.

    Properties that could not be read are shown as written.
    """
    start, end = shown
    frontmatter = parsed.frontmatter
    hidden = [(0, max(start, frontmatter.body_start)), *comments]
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
        return [*documents.as_written(parsed.text[: frontmatter.body_start]), *tree]
    return tree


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
        tree.append(["pre", {"class": "source"}, file["text"]])
    if envelope.get("page", {}).get("has_more"):
        tree.append(["p", {"class": "about"}, "The text goes on. Search finds all of it; its own program shows it."])
    return {
        "tree": tree,
        "marks": marking.marks_in(asked, path, file["text"]).to_json(),
        "page": file.get("page"),
        "pages": file.get("pages"),
        # A picture without text lacks nothing.
        "warnings": [] if "image" in file else envelope.get("warnings", []),
    }


def resolve_links(asked: Viewpoint, trees: Iterable[tuple[str, list[Node]]]) -> None:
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
