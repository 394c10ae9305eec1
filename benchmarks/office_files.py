"""Makes the office files and e-books that the benchmarks and the tests read."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Container, Mapping, Sequence
from xml.sax.saxutils import escape

Rows = Sequence[Sequence[str]]

OOXML = "http://schemas.openxmlformats.org"
RELATION = f"{OOXML}/officeDocument/2006/relationships"
ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {"office": "office", "text": "text", "table": "table", "draw": "drawing"}.items()
)


def zipped(parts: Mapping[str, str]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _relations(kind: str, *targets: str) -> str:
    each = (f'<Relationship Id="r{n}" Type="{RELATION}/{kind}" Target="{to}"/>' for n, to in enumerate(targets))
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{"".join(each)}</Relationships>'


def _word_block(block: str | Rows) -> str:
    if not isinstance(block, str):
        rows = ("".join(f"<w:tc>{_word_block(cell)}</w:tc>" for cell in row) for row in block)
        return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    style = '<w:pPr><w:outlineLvl w:val="0"/></w:pPr>' if block.startswith("! ") else ""
    runs = (
        f'<w:r>{"<w:rPr><w:b/></w:rPr>" if n % 2 else ""}<w:t xml:space="preserve">{escape(run)}</w:t></w:r>'
        for n, run in enumerate(block.removeprefix("! ").split("^"))
    )
    return f"<w:p>{style}{''.join(runs)}</w:p>"


def docx(*blocks: str | Rows) -> bytes:
    """A block is a list of rows, a heading after `! `, or a paragraph in which `^` turns bold on and off."""
    body = "".join(map(_word_block, blocks))
    document = f'<w:document xmlns:w="{OOXML}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    return zipped({"_rels/.rels": _relations("officeDocument", "word/document.xml"), "word/document.xml": document})


def _shape(text: str, placeholder: str = "") -> str:
    about = f"<p:nvSpPr><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr>"
    return f"<p:sp>{about}<p:txBody><a:p><a:r><a:t>{escape(text)}</a:t></a:r></a:p></p:txBody></p:sp>"


def pptx(*slides: tuple[str, str] | None) -> bytes:
    """A slide is its title and its text, or None for a part that is missing. The parts are numbered backwards."""
    spaces = f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:a="{OOXML}/drawingml/2006/main" xmlns:r="{RELATION}"'
    names = [f"slides/slide{len(slides) - n}.xml" for n in range(len(slides))]
    ids = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    parts = {
        "_rels/.rels": _relations("officeDocument", "ppt/presentation.xml"),
        "ppt/presentation.xml": f"<p:presentation {spaces}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>",
        "ppt/_rels/presentation.xml.rels": _relations("slide", *names),
    }
    for name, slide in zip(names, slides, strict=True):
        if slide:
            shapes = _shape(slide[0], '<p:ph type="title"/>') + _shape(slide[1])
            parts[f"ppt/{name}"] = f"<p:sld {spaces}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>"
    return zipped(parts)


def xlsx(sheets: Mapping[str, Rows], filtered_out: Container[int] = ()) -> bytes:
    """`sheets` has the rows by each sheet's name, and `filtered_out` the places of the rows that are hidden."""
    spaces = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    names = [f"worksheets/sheet{n}.xml" for n in range(len(sheets))]
    listed = "".join(f'<sheet name="{escape(name)}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(sheets))
    parts = {
        "_rels/.rels": _relations("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f"<workbook {spaces}><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations("worksheet", *names),
    }
    for name, rows in zip(names, sheets.values(), strict=True):
        cells = ("".join(f'<c t="inlineStr"><is><t>{escape(cell)}</t></is></c>' for cell in row) for row in rows)
        data = "".join(f'<row hidden="{int(n in filtered_out)}">{row}</row>' for n, row in enumerate(cells))
        parts[f"xl/{name}"] = f"<worksheet {spaces}><sheetData>{data}</sheetData></worksheet>"
    return zipped(parts)


def _open_document(kind: str, body: str, more: dict[str, str] | None = None) -> bytes:
    content = f"<office:document-content {ODF}><office:body><office:{kind}>{body}</office:{kind}></office:body>"
    parts = {"mimetype": f"application/vnd.oasis.opendocument.{kind}"}
    return zipped(parts | {"content.xml": f"{content}</office:document-content>"} | (more or {}))


def odt(heading: str, text: str, *, encrypted: bool = False) -> bytes:
    manifest = (
        '<m:manifest xmlns:m="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"><m:encryption-data/></m:manifest>'
    )
    body = f'<text:h text:outline-level="1">{heading}</text:h><text:p>{text}</text:p>'
    return _open_document("text", body, {"META-INF/manifest.xml": manifest} if encrypted else None)


def odp(*texts: str) -> bytes:
    frames = (f"<draw:frame><draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>" for text in texts)
    pages = (
        f'<draw:page draw:name="a/b">{frame}</draw:page>' if text else "<draw:page/>"
        for text, frame in zip(texts, frames, strict=True)
    )
    return _open_document("presentation", "".join(pages))


def ods(name: str, rows: Rows) -> bytes:
    cells = ("".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in row) for row in rows)
    data = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    return _open_document("spreadsheet", f'<table:table table:name="{name}">{data}</table:table>')


def epub(heading: str, text: str) -> bytes:
    container = '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
    package = '<package xmlns="http://www.idpf.org/2007/opf"><metadata/><manifest>'
    item = '<item id="one" href="one.xhtml" media-type="application/xhtml+xml"/>'
    body = f'<h1 id="top">{heading}</h1><p><a href="#top">{text}</a></p>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": f'{container}<rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": f'{package}{item}</manifest><spine><itemref idref="one"/></spine></package>',
            "one.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>',
        }
    )
