import io

from indexer.attachments import pdf
from tests.attachments import makers


def test_what_was_typed_into_a_form_is_found_and_shown(box):
    form = makers.pdf("Name:", field="Ada Lovelace")
    box.write({"Form.pdf": form})
    assert box.agent().found("lovelace") == ["Form.pdf"]
    with pdf.document(io.BytesIO(form)) as opened:
        field = pdf.render(opened, 1, 612).convert("L").crop((101, 72, 397, 98))
    assert field.getextrema()[0] < 100
