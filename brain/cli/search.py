"""The owner's search, over every note."""

import os
import shutil
import sys
import textwrap
from enum import StrEnum
from typing import Annotated

import typer

from brain.base.envelope import unwrap
from brain.base.errors import Code, Json
from brain.base.replies import calls
from brain.base.replies.similar import Like
from brain.base.wording import count
from brain.cli.app import USE, JsonOption, VaultOption, app, owner_session
from brain.cli.drafts import check_not_a_missing_file, read_draft, typed_file
from brain.cli.filters import with_filters
from brain.cli.output import end_without_match, print_json, print_paths, print_places, remark, safe
from brain.client.session import Session
from indexer.notes.names import is_note

_NO_SUCH_NOTE = (Code.NOT_FOUND, Code.INVALID_REQUEST, Code.PERMISSION_DENIED)


class Ranking(StrEnum):
    HYBRID = "hybrid"
    KEYWORD = "keyword"
    SEMANTIC = "semantic"
    EXACT = "exact"
    REGEX = "regex"


class Sort(StrEnum):
    RELEVANCE = "relevance"
    NEWEST = "newest"
    OLDEST = "oldest"


Limit = Annotated[int | None, typer.Option("--limit", "-n", min=1, max=50, help="How many notes to show.")]


@app.command(rich_help_panel=USE)
@with_filters
def search(
    query: Annotated[list[str], typer.Argument(help="Plain words or a question.")],
    vault: VaultOption = None,
    mode: Annotated[
        Ranking, typer.Option(case_sensitive=False, help="By words, by meaning, or both.")
    ] = Ranking.HYBRID,
    exact: Annotated[
        bool, typer.Option("--exact", "-F", help="Lines that hold this very text, up to 20 of a note.")
    ] = False,
    regex: Annotated[bool, typer.Option("--regex", help="Lines that match this pattern, up to 20 of a note.")] = False,
    case_sensitive: Annotated[bool, typer.Option("--case-sensitive", help="With --exact or --regex.")] = False,
    paths_only: Annotated[bool, typer.Option("--files-with-matches", "-l", help="Print only the paths.")] = False,
    null: Annotated[bool, typer.Option("--null", "-0", help="With -l: end each path with NUL, for xargs -0.")] = False,
    lines: Annotated[
        bool, typer.Option("--lines", help="Print path:line:text for every match, of the very text unless --regex.")
    ] = False,
    without: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Not notes with this word.")] = None,
    sort: Annotated[Sort, typer.Option(case_sensitive=False, help="The order of the matches.")] = Sort.RELEVANCE,
    limit: Limit = None,
    *,
    filters: Json,
    as_json: JsonOption = False,
) -> None:
    """Search your notes by words and meaning."""
    text = " ".join(query)
    modes = {mode} - {Ranking.HYBRID}
    if exact:
        modes.add(Ranking.EXACT)
    if regex:
        modes.add(Ranking.REGEX)
    if len(modes) > 1:
        raise typer.BadParameter("Give only one of --mode, --exact and --regex.")
    mode = next(iter(modes), Ranking.EXACT if lines else mode)
    is_exact = mode in (Ranking.EXACT, Ranking.REGEX)
    if lines and (paths_only or not is_exact):
        raise typer.BadParameter("--lines finds a text or a pattern. Give it without -l and --mode.")
    if as_json and (lines or paths_only):
        raise typer.BadParameter("Give --json without -l and --lines.")
    if null and not paths_only:
        raise typer.BadParameter("--null ends the paths of -l. Give that too.")
    arguments = {"query": text, "mode": mode.value, "sort": sort.value, "without": without, "limit": limit, **filters}
    arguments["case_sensitive"] = case_sensitive
    with owner_session(vault) as session:
        if lines or paths_only:
            session.ask(calls.SYNCED)
        if is_exact and (lines or paths_only):
            _pipe_matches(session, arguments, with_lines=lines, null=null)
            return
        if is_exact:
            _show_lines(every_page(session, calls.SEARCH_NOTES, arguments, "results", limit, 50), as_json)
            return
        if mode != Ranking.KEYWORD:
            session.ask(calls.READY)
        if paths_only:
            _pipe_ranking(session.call(calls.SEARCH_NOTES, arguments | {"detail": "paths"}), null=null)
        else:
            _show(session, session.call(calls.SEARCH_NOTES, arguments), text, as_json)


def _pipe_matches(session: Session, arguments: Json, *, with_lines: bool, null: bool) -> None:
    wanted = {name: value for name, value in arguments.items() if name not in ("mode", "limit")}
    is_regex = arguments["mode"] == Ranking.REGEX
    found = session.ask(calls.MATCHES, **wanted, regex=is_regex, most=arguments["limit"], with_lines=with_lines)
    files = found["files"]
    if with_lines:
        print_places((file["path"], line, text) for file in files for line, text in file["lines"])
        for file in files:
            if not file["lines"]:
                remark(f"The text of {file['path']} matches across a line end.")
    else:
        print_paths((file["path"] for file in files), null=null)
    for warning in found.get("warnings", ()):
        remark(warning)
    _remark_on_unread(found["unread"])
    if len(files) < found["total"]:
        remark(f"That is {len(files)} of {count(found['total'], 'file')}.")
    if not files:
        end_without_match("No note matches.")


def _pipe_ranking(envelope: Json, *, null: bool) -> None:
    paths = [hit["path"] for hit in calls.SEARCH_NOTES.data(envelope)["results"]]
    print_paths(paths, null=null)
    remark_on(envelope)
    if envelope["page"].get("has_more"):
        remark(f"Those are the best {len(paths)}. --limit gives more, and --exact every note with that very text.")
    if not paths:
        end_without_match("No note matches.")


def _remark_on_unread(unread: int) -> None:
    if unread:
        remark(f"Not searched: {count(unread, 'file')} whose text brain lacks, such as pictures or other kinds.")


def remark_on(envelope: Json) -> None:
    """Tell what an agent is told beside an answer: the words that are in no note, what may be missing, and warnings."""
    _remark_on_unread(envelope["data"].get("unread", 0))
    if absent := envelope["data"].get("absent"):
        remark(f"No note has the {'words' if absent[1:] else 'word'} {', '.join(absent)}.")
    for notice in filter(None, [envelope.get("coverage", {}).get("reason"), *envelope.get("warnings", [])]):
        remark(notice)


@app.command(rich_help_panel=USE)
@with_filters
def similar(
    query: Annotated[
        list[str],
        typer.Argument(
            metavar="QUERY-OR-PATH", help="A note's path or name, any text, a file outside the vault, or - for stdin."
        ),
    ],
    vault: VaultOption = None,
    heading: Annotated[str | None, typer.Option(help="Only this section of the note.")] = None,
    also: Annotated[list[str] | None, typer.Option(metavar="NOTE", help="Like this note too.")] = None,
    unlike: Annotated[list[str] | None, typer.Option(metavar="NOTE", help="Not notes of this one's kind.")] = None,
    limit: Limit = None,
    *,
    filters: Json,
    as_json: JsonOption = False,
) -> None:
    """Find notes like a note, a section or a draft."""
    text = " ".join(query)
    arguments = {"heading": heading, "also": also, "unlike": unlike, "limit": limit, **filters}
    with owner_session(vault) as session:
        session.ask(calls.READY)
        draft = read_draft(sys.stdin.buffer) if text == "-" else None
        file = typed_file(text)
        has_folder = os.path.basename(text) != text
        if file and file.is_relative_to(session.vault):
            # The shell completes a path from the working folder, which need not be the vault's root.
            if has_folder and not (session.vault / text).is_file():
                text = str(file)
            file = None
        # A bare name may be that of a note, whatever lies in the working folder.
        if draft is None and not (file and has_folder):
            envelope = session.call(calls.SIMILAR_NOTES, {"path": text, **arguments})
            is_no_note = envelope.get("error", {}).get("code") in _NO_SUCH_NOTE
            can_only_be_a_note = heading or (not file and (is_note(text) or text.endswith("]]")))
            if can_only_be_a_note or not is_no_note:
                _show(session, envelope, "", as_json)
                return
            check_not_a_missing_file(text)
        if draft is None and file:
            with file.open("rb") as source:
                draft = read_draft(source)
        envelope = session.call(calls.SIMILAR_NOTES, {"query": draft or text, **arguments})
        _show(session, envelope, "" if draft else text, as_json)


def every_page(session: Session, tool: str, arguments: Json, rows: str, limit: int | None, page_size: int) -> Json:
    """Call a tool page by page, and return one envelope with the `rows` of all, up to `limit`."""
    envelope = session.call(tool, arguments | {"limit": min(limit or page_size, page_size)})
    data = unwrap(envelope)
    while envelope["page"].get("next_cursor") and len(data[rows]) != limit:
        cursor = envelope["page"]["next_cursor"]
        wanted = min(limit - len(data[rows]) if limit else page_size, page_size)
        following = session.call(tool, arguments | {"limit": wanted, "cursor": cursor})
        for name, more in unwrap(following).items():
            if name in (rows, "folders"):
                data[name] = data[name] | more if isinstance(more, dict) else data[name] + more
        if warnings := list(dict.fromkeys([*envelope.get("warnings", []), *following.get("warnings", [])])):
            envelope["warnings"] = warnings
        envelope["page"] = following["page"]
    return envelope


def _show_lines(envelope: Json, as_json: bool) -> None:
    if as_json:
        print_json(envelope)
        return
    data = calls.SEARCH_NOTES.data(envelope)
    for hit in data["results"]:
        path = typer.style(safe(hit["path"]), fg="cyan")
        for line in hit["lines"]:
            typer.echo(f"{path}:{line['line']}: {safe(line['text'].expandtabs(4))}")
        if "lines_total" in hit:
            remark(f"{hit['path']} has {count(hit['lines_total'] - len(hit['lines']), 'more line')} with a match.")
    shown = {hit["path"] for hit in data["results"]}
    notices = [f"The text of {path} matches too." for path in data.get("attachments", ()) if path not in shown]
    if len(data["results"]) < data["total"]:
        notices.append(f"That is {len(data['results'])} of {count(data['total'], 'note')}.")
    if not data["total"]:
        notices.append("No note matches.")
    if any("lines_total" in hit for hit in data["results"]):
        notices.append("--lines prints every match.")
    for notice in notices:
        remark(notice)
    remark_on(envelope)


def _show(session: Session, envelope: Json, query: str, as_json: bool) -> None:
    data = calls.SIMILAR_NOTES.data(envelope)
    if as_json:
        print_json(envelope)
        return
    corrected = data.get("corrected", {})
    if corrected:
        typer.secho(f"Also searched for: {safe(', '.join(corrected.values()))}\n", dim=True)
    searched = " ".join([query, *corrected.values()])
    passages = [(hit["path"], hit["line_start"], hit["snippet"]) for hit in data["results"]]
    previews = session.ask(calls.PREVIEWS, passages=passages, query=searched)["previews"]
    for number, (hit, preview) in enumerate(zip(data["results"], previews, strict=True), 1):
        place = f"page {hit['page']}" if "page" in hit else f"line {hit['line_start']}"
        facts = [place, hit["place"]] if "place" in hit else [place]
        if "date" in hit:
            facts.append(hit["date"])
        facts.append("words and meaning" if hit["matched"] == "both" else hit["matched"])
        if hit["similarity"] is not None:
            facts.append(f"similarity {hit['similarity']:.2f}")
        section = f" › {hit['heading']}" if hit["heading"] not in ("", hit["title"]) else ""
        typer.echo(f"{number:>2}. {typer.style(safe(hit['title']), bold=True)}{safe(section)}")
        typer.echo(f"    {typer.style(safe(hit['path']), fg='cyan')}  {typer.style(' · '.join(facts), dim=True)}")
        if "like" in hit:
            typer.secho(f"    like {safe(_part(hit['like']))}", dim=True)
        for line in _wrapped(safe(preview)):
            typer.echo(f"    {_highlighted(line, searched)}")
        typer.echo()
    if not data["results"]:
        typer.echo("No note matches. Try other words, or fewer filters.")
    remark_on(envelope)


def _part(like: Like) -> str:
    first = like["line_start"]
    last = like["line_end"]
    lines = f"your line {first}" if first == last else f"your lines {first}-{last}"
    return f"{lines}, under {like['heading']}" if like["heading"] else lines


def _wrapped(preview: str) -> list[str]:
    """A pipe gets a preview on one line, and a terminal wrapped."""
    if not sys.stdout.isatty():
        return [preview]
    return textwrap.wrap(preview, max(min(shutil.get_terminal_size().columns, 110) - 4, 20))


def _highlighted(line: str, query: str) -> str:
    if not sys.stdout.isatty():
        return line
    from indexer.text.tokens import highlights  # Tantivy is loaded only where the colours will be seen.

    for start, end in reversed(highlights(query, line)):
        line = line[:start] + typer.style(line[start:end], fg="yellow", bold=True) + line[end:]
    return line
