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
