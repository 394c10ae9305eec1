"""The links that some apps read into a tag, a mention or a block's id, which name no file in so many words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from indexer.notes.dialect import Dialect
from indexer.notes.links import Link
from indexer.notes.names import fold

_TAGS_PROPERTY = re.compile(r"""(?im)^(?:[ \t]*+(?:- )?tags?::|["']?tags?["']?[ \t]*+[:=])""")
_EMBED = "{{embed "
_MOST_STATED_TAGS = 1000


def tag_links(tags: Iterable[re.Match[str]], dialect: Dialect) -> Iterator[Link]:
    """Yield a link for each tag or mention in the body that leads to a page. It is rewritten whole, with its sign."""
    for tag in tags:
        if page := dialect.page_of_tag(tag[0]):
            yield Link(page, "", False, "tag", tag.span(), tag.span())


def stated_tag_links(source: str, tags: list[str], dialect: Dialect) -> Iterator[Link]:
    """Yield a link for each tag in the `tags` property, unless it is written as a link, or as a tag of the body is."""
    are_links = tags and dialect.page_of_tag(f"#{tags[0]}")
    key = _TAGS_PROPERTY.search(source) if are_links else None
    if key is None:
        return
    offset = key.end()
    for tag in filter(None, tags[:_MOST_STATED_TAGS]):
        start = source.find(tag, offset)
        if start < 0:
            return
        offset = start + len(tag)
        is_wikilink = source.endswith("[[", 0, start)
        is_body_tag = source.endswith("#", 0, start) and key[0].endswith("::")
        if is_wikilink or is_body_tag:
            continue
        span = (start, offset)
        yield Link(dialect.page_of_tag(f"#{tag}"), "", False, "stated tag", span, span)


def block_references(text: str, dialect: Dialect) -> Iterator[Link]:
    """Yield each `((id))` in text from which code has been blanked."""
    for found in dialect.block_reference.finditer(text) if dialect.block_reference else ():
        embed = text.endswith(_EMBED, 0, found.start())
        yield Link(found[0], "", embed, "block", found.span(), found.span())


def referable_blocks(text: str, dialect: Dialect) -> list[str]:
    """Return the target, such as `((id))`, by which a block reference names each block that has an id."""
    ids = dialect.block_id_property.findall(text) if dialect.block_id_property else []
    return list(dict.fromkeys(f"(({fold(block_id)}))" for block_id in ids))
