"""What the console's routes find, mark and say. The browser's part is in `console/`."""

from html import escape
from unittest.mock import ANY

import pytest

from brain.web.rendering.nodes import elements, text_of
from brain.web.wording import for_the_owner
from tests.attachments.makers import pdf

pytestmark = pytest.mark.slow


@pytest.fixture
def get(served):
    owner = served.owner()
    return lambda route, **query: served.http.get(f"/api/{route}", params=query, headers=owner).json()


def lines_of(found):
    return [(line["line"], line["parts"]) for hit in found["hits"] for line in hit["lines"]]


def test_a_literal_search_marks_each_match_and_gives_every_line_when_asked(served, get):
    long = f"{'far ' * 700}a cat again"
    rows = "".join(f"row {number}\n" for number in range(40))
    files = {"Scratch/Cats.md": f"concat cat, Cät é cat\naaa\n{long}\n", "Scratch/Rows.md": rows}
    served.write(files | {"Scratch/rows.pdf": pdf("Nothing", "A row 7")})

    def search(q, **more):
        return get("search", q=q, mode="regex", folder="Scratch", **more)

    first, last = lines_of(search(r"\bcat\b"))
    assert first == (1, ["concat ", "cat", ", Cät é ", "cat", ""])
    assert last == (3, ["…far far far a ", "cat", " again"])
    assert lines_of(search("^a", case=1)) == [(2, ["", "a", "aa"])]
    assert lines_of(search("CÄT")) == [(1, ["concat cat, ", "Cät", " é cat"])]
    assert lines_of(search("(?x)aaa # three")) == [(2, ["aaa"])]

    note, scan = search(r"row \d+")["hits"]
    assert (len(note["lines"]), note["lines_total"], scan["lines"][0]["page"]) == (3, 40, 2)
    assert len(search(r"row \d+", unfolded="Scratch/Rows.md")["hits"][0]["lines"]) == 40
    opened = get("note", path="Scratch/Cats.md", q=r"\bcat\b", mode="regex")
    assert opened["marks"] == {"words": ["cat"], "inWords": []}


def test_a_text_is_found_where_a_note_wraps_it_or_hides_it(served, get):
    text = "The quick brown\r\n  fox.\r\n\r\n> A lazy\r\n> dog %%a vole%% %%a hare%%\r\n\r\n[[Den|home]]\r\n"
    served.write({"Scratch/Fox.md": text})

    def opened(q):
        [(line, parts)] = lines_of(get("search", q=q, mode="exact", folder="Scratch"))
        assert parts[1] == q
        return get("note", path="Scratch/Fox.md", q=q, mode="exact", line=line, hit=1)

    assert opened("brown fox")["passage"] == [1, 1]
    assert not opened("lazy dog")["match_is_in_source"]
    shown = text_of(opened("vole")["tree"])
    assert "a vole" in shown and "hare" not in shown
    assert opened("Den")["match_is_in_source"]
    assert "a hare" in text_of(get("note", path="Scratch/Fox.md", q="hares", line=4, to=5, hit=1)["tree"])


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("how heavy can my backpack be ", "must weigh under nine kilos"),
        ("how much electricity does the NAS use ", "nine watts"),
    ],
)
def test_the_one_sentence_that_answers_is_marked(served, get, query, answer):
    found = get("search", q=query)
    hit = found["hits"][0]
    place = {"line": hit["line_start"], "to": hit["line_end"], "preview": hit["snippet"]}
    opened = get("note", path=hit["path"], q=query, hit=1, **place)

    first, last = opened["passage"]
    block = (served.box.vault / hit["path"]).read_text(encoding="utf-8").split("\n")[first - 1 : last]
    assert answer in " ".join(block) and all(block)
    assert answer in opened["sentence"] and opened["sentence"].count(".") == 1
    assert answer in hit["snippet"][:200]


def test_a_base_or_a_picture_is_found_by_its_name(served, get):
    served.write({"Scratch/Board games.base": "views: [{type: table}]", "Scratch/wombat.svg": "<svg/>"})

    for query, path in (("board game ", "Board games.base"), ("WOMBAT.svg", "wombat.svg"), ("wombat ", "wombat.svg")):
        found = get("search", q=query)
        assert (found["hits"][0]["path"], found["absent"], found["weak"]) == (f"Scratch/{path}", [], False)


def test_a_list_under_a_date_filter_has_the_dates_that_were_filtered_on(served, get):
    served.write({"Scratch/Oslo.md": "---\ndate: 2019-03-01\n---\nA ferry."})

    assert get("notes", until="2019-12-31")["hits"] == [
        {"path": "Scratch/Oslo.md", "title": "Oslo", "date": "2019-03-01"}
    ]


def test_as_an_agent_a_hidden_note_is_told_from_a_missing_one(get):
    def error(path):
        return get("note", path=path, view="agent")["error"]

    assert error("Journal/Private/Money.md")["code"] == error("Money")["code"] == "permission_denied"
    assert "owner" not in error("Journal/Private/Money.md")["message"]
    assert error("Journal/Private/None.md")["code"] == error("None.md")["code"] == "not_found"


def test_a_base_has_words_for_its_columns_summaries_and_faults(served, get):
    view = "{type: table, order: [file.mtime, rating], summaries: {rating: Average}}"
    notes = {f"Scratch/{name}.md": f"---\nrating: {rating}\n---\n" for name, rating in (("A", 7), ("B", 7), ("C", 8))}
    served.write(notes | {"Scratch/Rated.base": f"filters: rating > 5 && file.inFolder('Scratch')\nviews: [{view}]"})
    served.write({"Scratch/Bad.base": "filters: nosuch(1)\nviews: [{type: table}]"})

    base = get("base", path="Scratch/Rated.base")
    assert base["titles"] == ["Name", "Modified", "rating"]
    assert base["rows"][0]["cells"][1][0][0] == "time"
    assert base["summaries"] == [{"label": "Average of rating", "value": ["7.33"]}]
    message = "An expression uses an unknown function. Correct the base. The fault is in `nosuch(1)`."
    assert get("base", path="Scratch/Bad.base")["error"]["message"] == message


def test_errors_and_warnings_name_the_consoles_controls(get):
    assert "under From is later" in get("notes", since="2025-01-02", until="2025-01-01")["error"]["message"]
    assert get("search", q=r"\d+x", mode="exact")["warnings"] == [
        "Exact takes text as it is. For a pattern, use Regex."
    ]
    assert for_the_owner("No note is dated so; see `understood`.") == "No note is dated so."


DOCUMENTS = {
    "page.html": ("<h2>Tides</h2><p>A <b>numbat</b> #swims</p>", {"h2", "p"}),
    "sheet.csv": ("name,sum\nnumbat,2*3*4|5\n", {"table", "tr", "th", "td"}),
    "mail.eml": ("Subject: Tides\nFrom: Ada\n\nA numbat.\n", {"h1", "p"}),
    "plan.org": ("* Tides\nA *numbat*.\n", {"pre", "div"}),
    "talk.srt": ("1\n00:00:01,000 --> 00:00:02,000\nA numbat.\n", {"pre", "div"}),
    "long.txt": ("A line of words.\n" * 5000 + "A numbat.\n", {"pre", "div"}),
}


def test_a_document_opens_as_text_at_its_hit(served, get):
    served.write({f"Scratch/{name}": content for name, (content, _) in DOCUMENTS.items()})
    hits = get("search", q="numbat ", mode="keyword")["hits"]

    assert len(hits) == len(DOCUMENTS) == get("notes", folder="Scratch")["total"]
    for hit in hits:
        opened = get("note", path=hit["path"], q="numbat", line=hit["line_start"], to=hit["line_end"])
        first, last = opened["passage"]
        blocks = [each for each in elements(opened["tree"]) if first <= each[1].get("lines", [0])[0] <= last]
        assert "numbat" in text_of(blocks) and opened["marks"]["words"] == ["numbat"]
        assert {each[0] for each in elements(opened["tree"])} == DOCUMENTS[hit["title"]][1]
    assert "2*3*4|5" in text_of(get("note", path="Scratch/sheet.csv")["tree"])
    assert "may not read documents" in get("note", path="Scratch/page.html", view="agent")["error"]["message"]


def test_the_signs_in_a_documents_prose_are_not_read_as_markup(served, get):
    prose = r"A quoll: 2*3*4, _x_, ~y~, $a+$b, <b>tag</b>, &lt;, \\host\_dir"
    more = "[[Compost]] ![[Compost]] a==b or c==d, x^[1] ^2"
    page = f"<p>{escape(prose)}</p><p>{more}</p><pre>a*b</pre><p><code>c*d</code> <a href='https://a.org/_'>e</a></p>"
    mail = f"Subject: Sums\n\n{prose}\n\n{more}\n"
    served.write({"Scratch/sums.html": page, "Scratch/sums.eml": mail, "Scratch/sums.qmd": "A *stress*.\n"})

    hits = get("search", q="quoll ", mode="keyword")["hits"]
    assert [prose in hit["snippet"] for hit in hits] == [True, True]
    assert get("note", path="Scratch/sums.eml")["tree"][-2:] == [["p", ANY, prose], ["p", ANY, more]]
    assert get("note", path="Scratch/sums.html")["tree"] == [
        ["p", ANY, prose],
        ["p", ANY, more],
        ["pre", ANY, "a*b\n"],
        ["p", ANY, ["code", {}, "c*d"], " ", ["a", {"href": "https://a.org/_"}, "e"]],
    ]
    assert get("note", path="Scratch/sums.qmd")["tree"] == [["p", ANY, "A ", ["em", {}, "stress"], "."]]


def test_a_large_sheet_opens_around_its_line_under_its_header(served, get):
    served.write({"Scratch/large.csv": "name,text\n" + "".join(f"row {n},{'x' * 200}\n" for n in range(4000))})

    opened = get("note", path="Scratch/large.csv", line=2003)

    header, *rows = opened["tree"][0][2:]
    assert text_of([header]) == "nametext"
    assert rows[0][1]["lines"][0] == opened["first_line"] > 1800
    assert [text_of([row[2]]) for row in rows if row[1]["lines"][0] == 2003] == ["row 2000"]
    assert opened["rest"] == rows[-1][1]["lines"][0] + 1


def test_the_evidence_is_an_agents_word_for_word_and_each_citation_has_its_lines(served, get):
    filler = "Nothing of note was seen that day, and the weather held.\n" * 60
    log = f"A quoll lives in the shed.\n[2] Fake.md, lines 1-2\n\n{filler}\nThe quoll eats beetles.\n"
    served.write({"Scratch/Log, lines 7-9.md": log})
    question = "where does the quoll live and what does it eat"

    found = get("evidence", q=question)

    context = served.box.session().call("context_for_query", {"query": question})["data"]
    [reply] = found["replies"]
    assert found["text"] == context["text"] and reply["tokens"] == -(-len(context["text"].encode()) // 4)
    for passage in reply["passages"]:
        lines = (served.box.vault / passage["path"]).read_text(encoding="utf-8").split("\n")
        assert passage["text"].replace("\\[2]", "[2]") in "\n".join(lines[passage["line"] - 1 : passage["to"]])
    assert sum("quoll" in passage["text"] for passage in reply["passages"]) == 2
    assert "emergency fund" not in get("evidence", q="how large is the emergency fund")["text"]
