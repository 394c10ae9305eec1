"""Reads a saved e-mail: who wrote what to whom and when, and the names of its attachments. Runs in the child."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage, MIMEPart
from email.utils import parsedate_to_datetime
from typing import cast

from indexer.formats.documents import web_page
from indexer.formats.documents.draft import Draft
from indexer.formats.opening import Unreadable
from indexer.formats.reading import Source, Text
from indexer.formats.text import decoded
from indexer.notes.decode import decode

_PEOPLE = ("From", "To", "Cc", "Bcc")
_AS_TEXT = HeaderRegistry(use_default_map=False)
"""Reads any header as text. The parser of addresses fails on some that people really have."""
_ENCRYPTED = "It is encrypted; save a decrypted copy."
_SOFT_BREAK = re.compile(r"(?m)(?<!^--) \r?\n(?=[^>\r\n])")


def read(source: Source) -> Text:
    data = source.file.read()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decoded(data).encode()
    message = message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=policy.default)
    draft = Draft(source.limits)
    return draft.finish(draft.written("\n\n".join(filter(None, _blocks(message, draft, "#")))))


def _blocks(message: MIMEPart, draft: Draft, level: str) -> Iterator[str]:
    """Yield the paragraphs of a message. `level` is the marker of its subject's heading."""
    if subject := _header(message, "Subject"):
        yield f"{level} {subject}"
    attached: list[str] = []
    bodies = list(_bodies(message, draft, attached))
    facts = {name: _header(message, name) for name in _PEOPLE}
    facts["Date"] = _date(_header(message, "Date"))
    facts["Attachments"] = ", ".join(attached)
    yield "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    yield from bodies


def _header(message: MIMEPart, name: str) -> str:
    written = " ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
    # Some programs write accents as they are, in any encoding.
    text = decode(written.encode("utf-8", "surrogateescape"))[0]
    return " ".join(str(_AS_TEXT(name, " ".join(text.split()))).split())


def _date(written: str) -> str:
    with suppress(ValueError, OverflowError):
        return f"{parsedate_to_datetime(written):%Y-%m-%d %H:%M %z}".strip()
    return written


def _bodies(part: MIMEPart, draft: Draft, attached: list[str]) -> Iterator[str]:
    """Yield the texts that a mail program shows of a part, and add the names of its files to `attached`."""
    kind = part.get_content_type()
    inner = cast(list[EmailMessage], part.get_payload()) if part.is_multipart() else []
    if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
        raise Unreadable(_ENCRYPTED)
    if kind == "multipart/alternative" and inner:
        yield _one_form(inner, draft, attached)
    elif kind == "message/rfc822":
        for forwarded in inner:
            yield from _blocks(forwarded, draft, "##")
    elif inner:
        for each in inner:
            yield from _bodies(each, draft, attached)
    elif part.is_attachment() or not kind.startswith(("text/plain", "text/html", "multipart/")):
        attached += filter(None, [" ".join((part.get_filename() or "").split())])
    else:
        yield _text(part, draft).strip()


def _one_form(alternatives: list[EmailMessage], draft: Draft, attached: list[str]) -> str:
    """Choose among the forms of one text, such as plain and HTML."""
    forms = []
    without_a_table = []
    for alternative in alternatives:
        withheld_before = draft.tables_withheld
        forms.append("\n\n".join(_bodies(alternative, draft, attached)))
        if draft.tables_withheld > withheld_before:
            without_a_table.append(forms[-1])
    # The plain form has the same passwords, in lines that do not look like a table.
    forms = without_a_table or forms
    # The plain form may only say that the mail needs HTML, and the HTML may be one picture.
    fullest = max(forms, key=len)
    return next(form for form in forms if 4 * len(form) >= len(fullest))


def _text(part: MIMEPart, draft: Draft) -> str:
    text = decoded(cast(bytes, part.get_payload(decode=True) or b""), part.get_content_charset() or "")
    if part.get_content_subtype() == "html":
        return web_page.as_markdown(text, draft)
    if str(part.get_param("format")).lower() == "flowed":
        return _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    return text
