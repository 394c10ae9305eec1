"""What each kind of document reads as, however it was saved."""

import io
import json
import random
from email.message import EmailMessage
from importlib import import_module

import pytest

from benchmarks import office_files
from indexer.formats import table
from indexer.formats.documents import packages
from indexer.formats.documents.outline import outlined
from indexer.formats.limits import Limits
from indexer.formats.opening import Unreadable
from indexer.formats.reading import Source

ROWS = [["day", "payee", "cost"], ["2026-01-02", "Café Zebra", "4,50"], ["2026-01-03", "Mill", "12,00"]]
TABLE = (
    "| day | payee | cost |\n| --- | --- | --- |\n| 2026-01-02 | Café Zebra | 4,50 |\n| 2026-01-03 | Mill | 12,00 |\n"
)
CSV = 'day,payee,cost\n2026-01-02,Café Zebra,"4,50"\n2026-01-03,Mill,"12,00"\n'
SEMICOLONS = "".join(";".join(row) + "\r\n" for row in ROWS)


def format_for(suffix):
    return next(row for row in table.DOCUMENTS if suffix in row.suffixes.split())


def read(suffix, content, **limits):
    data = content.encode() if isinstance(content, str) else content
    return import_module(format_for(suffix).reader).read(Source(io.BytesIO(data), Limits(**limits), suffix=suffix))


def text_of(suffix, content):
    text = read(suffix, content)
    assert (text.shortfall, text.withheld) == ("", "")
    return text.pages[0]


@pytest.mark.parametrize(
    "saved",
    [
        CSV,
        SEMICOLONS,
        SEMICOLONS.replace("Café ", "Café\0"),
        SEMICOLONS.encode("windows-1252"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        SEMICOLONS.replace(";", " | ").replace("\r\n", "\r"),
        f"\ufeffsep=;\r\n{SEMICOLONS}",
        "\n,,\n" + CSV.replace("\n", "\n\n,,\n"),
        "".join(f",{line},,\n" for line in CSV.splitlines()),
        CSV.replace("Café Zebra", '"Café\nZebra"').replace(',"4', ', "4').rstrip(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert text_of(".csv", saved) == text_of(".tsv", saved) == TABLE


@pytest.mark.parametrize(
    ("above", "shown"),
    [
        ("Spending, by day\n", "Spending, by day"),
        ("Spending;;\n;;\n", "Spending"),
        ("Account;DE12\nOwner;Ann\n", "Account DE12\n\nOwner Ann"),
        ("Details;;Values\n", "Details Values"),
        ("Statement\n\nAccount:;DE12;EUR\nPeriod:;May;2026\n\n", "Statement\n\nAccount: DE12 EUR\n\nPeriod: May 2026"),
        ("# Exported\n", "\\# Exported"),
    ],
)
def test_what_stands_above_a_header_is_text_above_the_table(above, shown):
    assert text_of(".csv", above + SEMICOLONS) == f"{shown}\n\n{TABLE}"


def test_odd_tables_lose_no_cell():
    assert text_of(".csv", ",Q1\nRent,4\n") == "|  | Q1 |\n| --- | --- |\n| Rent | 4 |\n"
    assert text_of(".csv", "name\nAnn|Bo\n") != text_of(".csv", "name\nAnn\n") == "| name |\n| --- |\n| Ann |\n"
    assert text_of(".csv", "a,b\nx|y,2\n").endswith("| x\\|y | 2 |\n")
    assert text_of(".tsv", 'a\tb\n"open\t1\nnext\t2\n').endswith("\n| next | 2 |\n")
    assert text_of(".csv", "") == text_of(".csv", ",,\n") == ""


@pytest.mark.parametrize("rest", ["", "Clay,mud\n"])
def test_a_comma_that_was_not_quoted_does_not_make_its_row_the_header(rest):
    text = text_of(".csv", f"term,meaning\nGlaze,glass\nKiln,an oven, for pots, mostly\n{rest}")
    assert text.startswith("| term | meaning |") and "| Kiln | an oven | for pots | mostly |" in text


def test_a_list_of_one_column_keeps_its_commas():
    assert text_of(".csv", "name\nLee, Ann\nBo\n") == "| name |\n| --- |\n| Lee, Ann |\n| Bo |\n"


@pytest.mark.parametrize("suffix", [".csv", ".html", ".eml", ".srt", ".ipynb", ".org"])
@pytest.mark.parametrize("size", [300, 30_000])
def test_encrypted_bytes_under_the_suffix_of_a_text_are_a_problem(suffix, size):
    with pytest.raises(Unreadable, match="encrypted"):
        read(suffix, random.Random(1).randbytes(size).replace(b"\0", b"x"))


def test_a_text_with_many_of_a_few_control_characters_is_read():
    assert "otter" in text_of(".org", "\x1b[1mo\bo\x1b[0m\x01otter\x1f\x0c\r\n" * 100)


def test_typeset_spaces_hyphens_and_ligatures_read_as_they_are_typed():
    assert text_of(".html", "10&#x202f;000 non&#x2011;stop Brot&shy;korb ﬁnal") == "10 000 non-stop Brotkorb final\n"


def test_a_notebook_needs_no_kernel():
    cells = [{"cell_type": "markdown", "source": "Otter"}]
    assert "Otter" in text_of(".ipynb", json.dumps({"cells": cells, "metadata": {"language_info": None}}))


def test_a_table_past_the_limit_keeps_its_first_whole_rows_and_says_so():
    text = read(".csv", "n,word\n" + "".join(f"{n},otter\n" for n in range(1000)), characters=500)
    assert text.pages[0].endswith(" | otter |\n") and 400 < len(text.pages[0]) <= 500
    assert "first 500 characters" in text.shortfall
    assert read(".csv", f"a,{' ' * 50}b{' ' * 50}\n" * 20, characters=500).shortfall


@pytest.mark.parametrize(
    "header",
    [
        "name,url,username,password,note",
        "folder,name,login_uri,login_password,login_totp",
        "Title;Website;Login Name;Password (old);Notes",
        "Titel\tAdresse\tName\tPasswort\tNotiz",
        "title,,a,password,b",
        "site;a;user;PW;b",
        "site,a,login,pass,b",
        "Titel,a,b,Passwörter,c",
        "My logins\n\nsite,a,b,MasterPassword,c",
        "day,a,b,c,d\n1,2,3,4,5\n\nsite,user,x,PWD,y",
    ],
)
def test_a_table_with_a_column_for_passwords_is_not_read(header):
    separator = max(",;\t", key=header.count)
    text = read(".csv", f"{header}\n{separator.join(['Bank', 'b', 'ann', 'hunter2', 'n'])}\n")
    assert (text.pages, text.shortfall) == ([""], "")
    assert "column for passwords" in text.withheld


def test_passwords_are_left_out_of_any_document_and_the_rest_is_read():
    logins = [["Site", "Password"], ["Bank", "hunter2"]]
    page = "<p>Mill<table><tr><th>Site<th>Password<tr><td>Bank<td>hunter2</table>"
    made = {
        ".xlsx": office_files.xlsx({"Logins": logins, "Spending": ROWS}),
        ".docx": office_files.docx("Mill", logins),
        ".html": page,
    }
    for suffix, content in made.items():
        text = read(suffix, content)
        assert "Mill" in text.pages[0] and "hunter2" not in text.pages[0] and text.withheld


WRITTEN_TABLES = {
    "org": "| Site | Password |\n|------+----------|\n| Bank | hunter2  |",
    "org without a rule": "  | Site | =Password= |\n  | Bank | hunter2 |",
    "markdown without outer bars": "Site | **Passwort**\n:--- | ---\nBank | hunter2",
    "quoted": "> | Site | Password |\n> | --- | --- |\n> | Bank | hunter2 |",
    "grid": "+------+----------+\n| Site | Password |\n+======+==========+\n| Bank | hunter2  |\n+------+----------+",
    "rst": "====  ========\nSite  Password\n====  ========\nShop  a\n\nBank  hunter2\n====  ========",
    "pandoc": "Site   Password\n-----  --------\nBank   hunter2",
    "pandoc with long rows": "--------------\nSite  Password\n----  --------\nShop  a\n\nBank  hunter2\n--------------",
    "list": ".. list-table:: Logins\n   :header-rows: 1\n\n   * - Site\n     - Password\n   * - Bank\n     - hunter2",
    "csv": '.. csv-table:: Logins\n   :header: "Site", "Password"\n   :widths: 1, 2\n\n   "Bank", "hunter2"',
    "tex": "\\begin{tabular}{|l|l|}\\hline\nSite & \\textbf{Password} \\\\ \\hline\nBank & hunter2\n\\end{tabular}",
    "tex on one line": r"\begin{longtable}{@{}lp{2cm}@{}} Password & Site \\ hunter2 & Bank \end{longtable}",
    "html": "<table>\n<tr><th>Site</th><th><b>Password</b></th></tr>\n<tr><td>Bank<td>hunter2\n</table>",
}


@pytest.mark.parametrize("kind", WRITTEN_TABLES)
@pytest.mark.parametrize("suffix", [".org", ".rst", ".qmd", ".tex"])
def test_a_typed_table_of_passwords_is_left_out_and_other_lines_keep_their_numbers(suffix, kind):
    written = f"Mill\n\n{WRITTEN_TABLES[kind]}\n\nOtter\n"
    text = read(suffix, written.replace("\n", "\r\n"))
    [kept] = text.pages
    assert "hunter2" not in kept and "column for passwords" in text.withheld
    assert kept.startswith("Mill\n") and kept.endswith("\nOtter\n") and kept.count("\n") == written.count("\n")

    harmless = written.replace("Passwor", "Harbour").replace("Mill", "Mill's password")
    assert text_of(suffix, harmless) == harmless


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", WRITTEN_TABLES)
def test_a_typed_table_of_passwords_is_left_out_of_a_notebook_and_a_mail(kind, line_end):
    written = f"Mill\n\n{WRITTEN_TABLES[kind]}\n".replace("\n", line_end)
    notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": written}]})
    for text in (read(".ipynb", notebook), read(".eml", f"From: a@example.org\nSubject: Logins\n\n{written}")):
        assert "Mill" in text.pages[0] and "hunter2" not in text.pages[0] and text.withheld


def test_a_mails_table_of_passwords_is_not_read_from_its_plain_form_either():
    mail = EmailMessage()
    mail["Subject"] = "Logins"
    mail.set_content("Mill\n\nSite Password\nBank hunter2\n")
    mail.add_alternative(f"<p>Mill</p>{WRITTEN_TABLES['html']}", subtype="html")

    text = read(".eml", mail.as_bytes())

    assert text.pages == ["# Logins\n\nMill\n"] and text.withheld


def test_a_table_that_only_speaks_of_passwords_is_read():
    assert "sort" in text_of(".org", "cat logins | passwd\ncat names | sort\n")
    assert "Ann" in text_of(".csv", "student,pass\nAnn,yes\n")
    assert "Reset" in text_of(".csv", "task,password changed\nReset password,May\nPassword,June\nLast,July\n")


def test_a_word_file_reads_as_it_is_seen_with_no_escapes_or_emphasis():
    signs = "*stars* _under_ [a] `b` C:\\new <b> &amp; 2 * 3"
    made = office_files.docx(
        "! Lease", "The ^de^posit is ^my_own^.", signs, "# not a heading", [["a|b", "c"], ["1", "^2^"]]
    )
    grid = "| a\\|b | c |\n| --- | --- |\n| 1 | 2 |"
    assert text_of(".docx", made) == f"# Lease\n\nThe deposit is my_own.\n\n{signs}\n\n\\# not a heading\n\n{grid}\n"


def test_other_texts_keep_their_headings_whatever_their_suffix_says():
    expected = "# Lease\n\nThe deposit\n"
    assert text_of(".odt", office_files.odt("Lease", "The deposit")) == expected
    assert text_of(".docx", office_files.odt("Lease", "The deposit")) == expected
    assert text_of(".epub", office_files.epub("Lease", "The deposit")) == expected
    assert text_of(".rtf", r"{\rtf1\ansi Caf\'e9 {\b au} lait\par}") == "Café au lait\n"


def test_slides_are_numbered_in_the_order_of_the_show_and_empty_ones_count():
    made = office_files.pptx(("Aims", "Grow"), ("", ""), ("Costs", "Seed"))
    expected = "## Slide 1\n\n### Aims\n\nGrow\n\n## Slide 2\n\n## Slide 3\n\n### Costs\n\nSeed\n"
    assert text_of(".pptx", made) == expected
    assert (
        text_of(".odp", office_files.odp("Grow", "", "Seed"))
        == "## Slide 1\n\nGrow\n\n## Slide 2\n\n## Slide 3\n\nSeed\n"
    )
    assert text_of(".pptx", office_files.pptx(("", ""))) == ""
    assert "slides are damaged" in read(".pptx", office_files.pptx(("Aims", "Grow"), None)).shortfall


def test_a_sheet_has_its_name_its_title_and_the_rows_that_a_filter_hides():
    made = office_files.xlsx({"R&D": [["Spending"], [], *ROWS]}, filtered_out=[3])
    assert text_of(".xlsx", made) == f"## R&D\n\nSpending\n\n{TABLE}"
    assert text_of(".xlsx", office_files.xlsx({"May": ROWS, "June": ROWS})) == f"## May\n\n{TABLE}\n## June\n\n{TABLE}"
    assert text_of(".ods", office_files.ods("May", ROWS)) == f"## May\n\n{TABLE}"


def test_a_sheet_that_is_too_large_for_the_converter_keeps_its_first_rows(monkeypatch):
    monkeypatch.setattr(packages, "_SHEET_NODES", 500)
    text = read(".xlsx", office_files.xlsx({"Log": [[f"row {n}"] for n in range(1000)]}))
    assert "| row 50 |" in text.pages[0] and "row 999" not in text.pages[0] and "first rows" in text.shortfall


def test_a_wide_header_over_short_rows_costs_no_more_than_the_file():
    saved = "h," * 2000 + "\n" + "x\n" * 2000
    assert len(text_of(".csv", saved)) < 5 * len(saved)


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".docx", b"not a zip", "damaged"),
        (".docx", office_files.docx("Cut off")[:-40], "damaged"),
        (".xlsx", office_files.zipped({"other.txt": "x"}), "damaged"),
        (".docx", b"%PDF-1.4\n", "rename it"),
        (".odt", office_files.odt("a", "b", encrypted=True), "encrypted"),
        (".epub", office_files.zipped({"a.xhtml": " " * 2_000_000}), "expands by more than 1 MB"),
        (".csv", bytes(range(8)) * 50, "binary"),
        (".ipynb", '{"cells": [', "not a valid notebook"),
        (".ipynb", "[1]", "not a valid notebook"),
        (".eml", "Content-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_its_cause(suffix, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(suffix, content, expanded_bytes=2**20)


def test_a_page_reads_as_a_browser_shows_it():
    page = """<!DOCTYPE html><title>Feed</title><style>p {}</style><script>walrus</script><!-- walrus -->
        <nav><a href="/home">Home</a></nav><header>Farm</header><p hidden>walrus<p style="display: none">walrus
        <p><b>O</b>ats&nbsp;&amp;
        my_barley <img alt="a sack" src="data:image/png;base64,AAAA"><a href="https://example.org/a">prices</a>
        <ol start=3><li>Soak<li>Boil</ol></body></html><p>After the end"""
    expected = "# Feed\n\nHome\n\nFarm\n\nOats & my_barley  a sack [prices](https://example.org/a)\n\n3. Soak\n4. Boil"
    assert text_of(".html", page) == f"{expected}\n\nAfter the end\n"


def test_a_page_keeps_its_tables_of_data_and_drops_those_of_layout():
    inner = "<table><caption>Costs</caption><tr><th>a<th>b<th>c<tr><td rowspan=2>1<td colspan=2>2<tr><td>3<td>4</table>"
    expected = "# Top\n\nCosts\n\n| a | b | c |\n| --- | --- | --- |\n| 1 | 2 |\n|  | 3 | 4 |\n"
    assert text_of(".html", f"<table><tr><td><h1>Top</h1><tr><td>{inner}</table>") == expected


def test_a_page_that_closes_no_tag_is_read_to_its_end():
    assert text_of(".html", "".join(f"<font><u>line {n}<br>" for n in range(600))).endswith("line 599\n")


@pytest.mark.parametrize(
    ("word", "declared", "codec"),
    [
        ("Привет", "windows-1251", "cp1251"),
        ("こんにちは", "Shift_JIS", "shift_jis"),
        ("こんにちは", "iso-2022-jp", "iso-2022-jp"),
        ("“Café”", "iso-8859-1", "cp1252"),
        ("Café", "windows-1251", "utf-8"),
        ("Café", "utf-8", "cp1252"),
        ("Café", "no-such", "cp1252"),
    ],
)
def test_a_page_or_a_mail_is_read_in_the_encoding_that_it_really_has(word, declared, codec):
    assert text_of(".html", f'<meta charset="{declared}"><p>{word}'.encode(codec)) == f"{word}\n"
    assert text_of(".eml", f"Content-Type: text/plain; charset={declared}\n\n{word}".encode(codec)) == f"{word}\n"


def test_a_mail_has_its_people_its_date_one_form_of_its_text_and_what_it_forwards():
    earlier = EmailMessage()
    earlier["Subject"] = "Offer"
    earlier.set_content("<p>Four <b>crates</b>", subtype="html")
    mail = EmailMessage()
    mail["Subject"] = "Äpfel für den Markt"
    mail["From"] = "Jörg <farm@example.org>"
    mail["Date"] = "Mon, 2 Mar 2026 09:30:00 +0100"
    mail.set_content("We deliver on Friday.", cte="base64")
    mail.add_alternative("<p>We deliver on <i>Friday</i>.", subtype="html")
    mail.add_attachment(b"%PDF walrus", "application", "pdf", filename="Bill.pdf")
    mail.add_attachment(earlier)
    facts = "From: Jörg <farm@example.org>\nDate: 2026-03-02 09:30 +0100\nAttachments: Bill.pdf"
    text = text_of(".eml", mail.as_bytes())
    assert text == f"# Äpfel für den Markt\n\n{facts}\n\nWe deliver on Friday.\n\n## Offer\n\nFour crates\n"
    assert str(outlined("a.eml", text, format_for(".eml")).date) == "2026-03-02"


def test_an_untidy_mail_is_read():
    mail = "\ufeffFrom: <<\nSubject: Café\nDate: soon\nContent-Type: text/plain; format=flowed\n\nOne \nline\n"
    assert text_of(".eml", mail) == "# Café\n\nFrom: <<\nDate: soon\n\nOne line\n"


def test_a_notebook_has_its_cells_and_what_they_printed_but_no_pictures():
    outputs = [
        {"text": ["10%\r100%\n"]},
        {"data": {"image/png": "AAAA", "text/plain": ["<Figure size 4x3>"]}},
        {"ename": "KeyError", "evalue": "\x1b[31m'oats'", "traceback": ["long"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Yield\n", "By field"]},
        {"cell_type": "code", "source": []},
        {"cell_type": "code", "source": "# plot\nplot()", "outputs": outputs},
    ]
    text = text_of(".ipynb", json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}}))
    printed = "```output\n100%\n```\n\n```output\nKeyError: 'oats'\n```"
    assert text == f"[cell 1]\n\n# Yield\nBy field\n\n[cell 3]\n\n```python\n# plot\nplot()\n```\n\n{printed}\n"
    assert [heading.text for heading in outlined("a.ipynb", text, format_for(".ipynb")).headings] == ["Yield"]


@pytest.mark.parametrize(
    "saved",
    [
        "1\r\n00:00:05,100 --> 00:00:07,000\r\nAnn: <i>Oats</i> &\r\nrye\r\n\r\n"
        "2\r\n01:02:03,000 --> 01:02:04,000\r\n42",
        "1\n0:0:5,1 --> 0:0:7,0\n{\\an8}Ann: Oats & rye\n2\n1:02:03,000 --> 1:02:04,000\n42\n\n\n",
        "WEBVTT\n\nNOTE walrus\n\n00:05.100 --> 00:07.000 align:start\n<v Ann>Oats &amp; rye</v>\n\n"
        "NOTE a\nwalrus\n\nsecond\n01:02:03.000 --> 01:02:04.000\n42\n",
        "WEBVTT\n\n00:05.100 --> 00:07.000\n \nAnn:<00:05.200><c> Oats & rye</c>\n\n00:07.000 --> 00:07.010\n"
        "Ann: Oats & rye\n \n\n01:02:03.000 --> 01:02:04.000\nAnn: Oats & rye\n42\n",
    ],
)
def test_subtitles_have_a_line_for_each_cue(saved):
    assert text_of(".vtt", saved) == "[00:00:05] Ann: Oats & rye\n[01:02:03] 42\n"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".org", "#+TITLE: x\n* TODO [#A] Farm :work:\n*bold* text\n** Oats\n"),
        (".rst", "====\nFarm\n====\n\nText\n\n----\n\nOats\n----\n"),
        (".tex", "\\part{Farm\\label{a}}\n% \\section{No}\n\\chapter*[O]{\\emph{Oats}}\n"),
        (".qmd", "---\ntitle: x\n---\n# Farm\n```{r}\n# no\n```\n## Oats\n"),
    ],
)
def test_a_file_that_is_read_as_it_stands_has_its_own_kind_of_headings(suffix, text):
    assert text_of(suffix, text) == text
    headings = outlined(f"a{suffix}", text, format_for(suffix)).headings
    assert [(heading.level, heading.text) for heading in headings] == [(1, "Farm"), (2, "Oats")]
