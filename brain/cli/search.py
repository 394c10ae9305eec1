"""The owner's search, over every note."""

import shutil
import sys
import textwrap
from enum import StrEnum
from typing import Annotated

import typer

from brain.base.envelope import unwrap
from brain.base.errors import Code, Json
from brain.base.replies import calls
from brain.cli.app import USE, JsonOption, VaultOption, app, owner_session
from brain.cli.output import count, print_json, remark, safe
from brain.client.session import Session
from indexer.notes.names import is_note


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
Scope = Annotated[list[str] | None, typer.Option(metavar="FOLDER", help="Only in this folder.")]
Exclude = Annotated[list[str] | None, typer.Option(metavar="FOLDER", help="Not in this folder.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Only notes with this tag.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="From this date on: 2026-03-31, or 7d.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to this date.")]


@app.command(rich_help_panel=USE)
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
    without: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Not notes with this word.")] = None,
    sort: Annotated[Sort, typer.Option(case_sensitive=False, help="The order of the matches.")] = Sort.RELEVANCE,
    limit: Limit = None,
    scope: Scope = None,
    exclude: Exclude = None,
    tags: Tags = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonOption = False,
) -> None:
    """Search your notes by words and meaning."""
    text = " ".join(query)
    filters = {"scope": scope, "exclude": exclude, "tags": tags, "since": since, "until": until, "limit": limit}
    modes = {mode} - {Ranking.HYBRID}
    if exact:
        modes.add(Ranking.EXACT)
    if regex:
        modes.add(Ranking.REGEX)
    if len(modes) > 1:
        raise typer.BadParameter("Give only one of --mode, --exact and --regex.")
    mode = next(iter(modes), mode)
    arguments = {"query": text, "mode": mode.value, "sort": sort.value, "without": without, **filters}
    arguments["case_sensitive"] = case_sensitive
    with owner_session(vault) as session:
        if mode in (Ranking.EXACT, Ranking.REGEX):
            _show_lines(every_page(session, calls.SEARCH_NOTES, arguments, "results", limit, 50), as_json)
            return
        if mode != Ranking.KEYWORD:
            session.ask(calls.READY)
        _show(session.call(calls.SEARCH_NOTES, arguments), text, as_json)


@app.command(rich_help_panel=USE)
def similar(
    query: Annotated[list[str], typer.Argument(metavar="QUERY-OR-PATH", help="A note's path or name, or any text.")],
    vault: VaultOption = None,
    limit: Limit = None,
    scope: Scope = None,
    exclude: Exclude = None,
    tags: Tags = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonOption = False,
) -> None:
    """Find notes like a note, or like a text."""
    text = " ".join(query)
    filters = {"scope": scope, "exclude": exclude, "tags": tags, "since": since, "until": until, "limit": limit}
    with owner_session(vault) as session:
        session.ask(calls.READY)
        envelope = session.call(calls.SIMILAR_NOTES, {"path": text, **filters})
        highlighted = ""
        no_note = envelope.get("error", {}).get("code") in (
            Code.NOT_FOUND,
            Code.INVALID_REQUEST,
            Code.PERMISSION_DENIED,
        )
        if no_note and not (is_note(text) or text.endswith("]]")):
            envelope = session.call(calls.SIMILAR_NOTES, {"query": text, **filters})
            highlighted = text
        _show(envelope, highlighted, as_json)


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
    notices = [f"The text of {path} matches too." for path in data.get("attachments", ())]
    if len(data["results"]) < data["total"]:
        notices.append(f"That is {len(data['results'])} of {count(data['total'], 'note')}.")
    if not data["total"]:
        notices.append("No note matches.")
    for notice in filter(None, [*notices, envelope["coverage"].get("reason"), *envelope.get("warnings", [])]):
        remark(notice)


def _show(envelope: Json, query: str, as_json: bool) -> None:
    data = calls.SEARCH_NOTES.data(envelope)
    if as_json:
        print_json(envelope)
        return
    corrected = data.get("corrected", {})
    if corrected:
        typer.secho(f"Also searched for: {safe(', '.join(corrected.values()))}\n", dim=True)
    searched = " ".join([query, *corrected.values()])
    width = min(shutil.get_terminal_size().columns, 110) - 4
    for number, hit in enumerate(data["results"], 1):
        place = f"page {hit['page']}" if "page" in hit else f"line {hit['line_start']}"
        facts = [place]
        if "date" in hit:
            facts.append(hit["date"])
        facts.append("words and meaning" if hit["matched"] == "both" else hit["matched"])
        if hit["similarity"] is not None:
            facts.append(f"similarity {hit['similarity']:.2f}")
        section = f" › {hit['heading']}" if hit["heading"] not in ("", hit["title"]) else ""
        typer.echo(f"{number:>2}. {typer.style(safe(hit['title']), bold=True)}{safe(section)}")
        typer.echo(f"    {typer.style(safe(hit['path']), fg='cyan')}  {typer.style(' · '.join(facts), dim=True)}")
        for line in textwrap.wrap(safe(" ".join(hit["snippet"].split())), max(width, 20)):
            typer.echo(f"    {_highlighted(line, searched)}")
        typer.echo()
    if not data["results"]:
        typer.echo("No note matches. Try other words, or fewer filters.")
    for notice in filter(None, [envelope["coverage"].get("reason"), *envelope.get("warnings", [])]):
        remark(notice)


def _highlighted(line: str, query: str) -> str:
    if not sys.stdout.isatty():
        return line
    from indexer.text.tokens import highlights  # Tantivy is loaded only where the colours will be seen.

    for start, end in reversed(highlights(query, line)):
        line = line[:start] + typer.style(line[start:end], fg="yellow", bold=True) + line[end:]
    return line
