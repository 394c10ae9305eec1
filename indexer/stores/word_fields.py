"""The fields of the word index, and how a file fills them."""

from __future__ import annotations

from collections.abc import Sequence

import tantivy
from tantivy import Query

from indexer.notes.names import lineage
from indexer.records import Entry, Fields, FieldTexts
from indexer.text.forms import other_forms
from indexer.text.language import Language
from indexer.text.stemmers import COMPOUNDING, SHORTEST_COMPOUND, language_prefix, stemmer_for, stems_in, words_of
from indexer.text.tokens import separated
from indexer.text.words import roots, simplify, spaced

# No word of a text or a query has an underscore, so none can be taken for these two.
PRESENT = "_present_"
"""A word in every file's names, whose frequency tells how many files there are."""
PADDING = "_padding_"
_NOTE_WORDS = 300
_NAME_WORDS = 3


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_text_field("marker", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("places", tokenizer_name="raw", index_option="basic")
    for name, detail in (("names", "freq"), ("headings", "freq"), ("body", "position")):
        builder.add_text_field(name, tokenizer_name="stemmed", index_option=detail)
    builder.add_text_field("written", tokenizer_name="written", index_option="position")
    builder.add_text_field("forms", tokenizer_name="stemmed", index_option="freq")
    builder.add_text_field("boilerplate", tokenizer_name="stemmed", index_option="freq")
    for name in ("roots", "stems", "compounds"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    return builder.build()


SCHEMA = _schema()


def places_of(path: str) -> list[str]:
    """Return a file's own path, and then those of its folders below the root, nearest first."""
    return lineage(path)[:-1]


def document_of(entry: Entry, texts: FieldTexts) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("id", entry.id)
    for place in places_of(entry.path):
        document.add_text("places", place)
    for name, text in texts.items():
        document.add_text(name, text)
    return document


def padding_for(entry: Entry, texts: FieldTexts) -> list[tantivy.Document]:
    """Return empty documents that keep the mean length beside a long file at that of a usual note.

    BM25 then holds a book's length against it as it does a long note's. They share its id, and so go when it goes.
    """
    empty = tantivy.Document(names=" ".join([PADDING] * _NAME_WORDS))
    empty.add_integer("id", entry.id)
    return [empty] * (len(texts["body"].split()) // _NOTE_WORDS)


def field_texts(entry: Entry, fields: Fields) -> FieldTexts:
    """Return the words of each field, with spaces between them."""
    simple = simplify(fields.body)
    body = separated(spaced(simple))
    texts = {
        "names": _words("\n".join(fields.names)) + f" {PRESENT}",
        "headings": _words(fields.headings),
        "body": body,
        "written": body,
        "forms": separated(other_forms(fields.body, simple)),
    }
    if fields.boilerplate:
        texts["boilerplate"] = _words(fields.boilerplate)
    if entry.language == Language.OTHER:
        texts["roots"] = " ".join(roots(simple))
    if entry.language != Language.ENGLISH and (language := stemmer_for(fields.body)):
        words = words_of(fields.body)
        texts["stems"] = " ".join([language_prefix(language), *stems_in(language, words)])
        if language in COMPOUNDING:
            long_words = {word for word in words if len(word) >= SHORTEST_COMPOUND}
            texts["compounds"] = simplify(" ".join(long_words))
    return texts


def _words(text: str) -> str:
    return separated(spaced(simplify(text)))


def term_query(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, "freq")


def phrase_query(field: str, words: Sequence[str], slop: int = 0) -> Query:
    """Return the query for those words in a row, or at most `slop` words apart."""
    return Query.phrase_query(SCHEMA, field, list(words), slop) if len(words) > 1 else term_query(field, words[0])
