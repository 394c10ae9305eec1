import io

from indexer.formats import pdf
from indexer.formats.limits import Limits
from indexer.formats.reading import Source
from tests.attachments import makers


def test_what_was_typed_into_a_form_is_found_and_shown(box):
    form = makers.pdf("Name:", field="Ada Lovelace")
    box.write({"Form.pdf": form})
    assert box.agent().found("lovelace") == ["Form.pdf"]
    page, _ = pdf.preview(Source(io.BytesIO(form), Limits()), 1)
    field = page.resize((612, 400)).convert("L").crop((101, 72, 397, 98))
    assert field.getextrema()[0] < 100


def test_what_was_typed_onto_a_page_or_into_a_comment_is_read_once():
    kinds = {"FreeText": "Signed by Ada", "Text": "Ask about\\rthe rent", "Highlight": "lower field", "Link": "A link"}
    annotations = [f"<</Subtype/{kind}/Contents({text})/Rect[9 9 99 99]>>" for kind, text in kinds.items()]
    hidden = "<</Subtype/FreeText/F 2/Contents(Withdrawn)/Rect[9 9 99 99]>>"
    lease = makers.pdf("Lease of the lower field", annots="".join([*annotations, hidden]))

    read = pdf.read(Source(io.BytesIO(lease), Limits()))

    assert read.pages == ["Lease of the lower field\n\nSigned by Ada\n\nAsk about\nthe rent"]
