"""What is marked, kept and drawn in an open note, and the evidence for a question."""

import re
import unicodedata

import pytest
from playwright.sync_api import expect

from tests.web.console.steps import open_note, resize, visit

pytestmark = pytest.mark.slow
FILLER = "".join(f"Paragraph {number} of the log.\n\n" for number in range(60))


def test_each_matching_line_opens_and_its_mark_follows_its_text(page, served):
    text = "".join(f"Entry {number}: the numbat came at {number}:15.\n\n" for number in range(20))
    served.write({"Scratch/Log.md": text, "Scratch/Den.md": "See [[Log]], and [[Burrow 1:15|a place]].\n"})
    page.goto("/#/search?q=%5Cd%2B%3A15&mode=regex&folder=Scratch")
    note, lines = page.get_by_role("article"), page.locator(".hits li", has_text="came at").locator(".line")
    expect(lines.locator("mark")).to_have_text(["0:15", "1:15", "2:15"])
    expect(note).to_contain_text("The match is in markup")
    page.get_by_role("button", name="Show 17 more lines").click()
    lines.nth(18).click()
    expect(note.locator(".passage mark")).to_have_text("18:15")

    served.write({"Scratch/Log.md": FILLER + text})
    expect(note).to_contain_text("Paragraph 59")
    expect(note.locator(".passage")).to_have_text("Entry 18: the numbat came at 18:15.")
    page.reload()
    expect(lines).to_have_count(20)
    expect(note.locator(".passage")).to_have_text("Entry 18: the numbat came at 18:15.")

    page.locator(".hit", has_text="Den").click()
    note.locator(".prose").get_by_role("link", name="Log").click()
    expect(note.get_by_text("Paragraph 0 of")).to_be_in_viewport()
    expect(note.locator(".passage")).to_have_count(0)


def test_maths_footnotes_tasks_folds_and_properties_lose_nothing(page, served):
    text = r"""---
trip: {from: Oslo, legs: [{to: Rome}]}
---
$$\textbf{F} = m\textit{a} \texttt{b} \textsf{c} \emph{d} \boxed{e} \pmb{g}' \label{toast} \tag{7}$$

Water is $\ce{H2O}$, see $\eqref{x}$, not $\nosuch{x}$ or $\href{https://example.org}{x}$.[^n]

- [-] Called off
  - [ ] Still open

<details><summary>More</summary>

Within.

</details>

[^n]: One.

    Two.
"""
    served.write({"Scratch/All.md": text})
    note = open_note(page, "Scratch/All.md")
    drawn = note.locator("math").first.text_content()
    assert "".join(unicodedata.normalize("NFKC", drawn).split()) == "F=mabcdeg′(7)"
    expect(note.locator("math").nth(1)).to_have_text(re.compile(r"H.*2.*O"))
    expect(note.locator(".prose code")).to_have_text([r"$\nosuch{x}$", r"$\href{https://example.org}{x}$"])
    expect(note.locator(".prose [id], math [href]")).to_have_count(0)
    one, two = (note.locator(".footnote p").nth(at).bounding_box() for at in (0, 1))
    assert one["x"] == two["x"] and one["y"] < two["y"]
    expect(note.locator(".cancelled > ul")).to_have_css("display", "inline-block")
    expect(note.locator(".properties")).to_have_text("tripfrom Oslolegs to Rome")
    expect(note.get_by_text("Within.")).to_be_hidden()
    note.get_by_text("More").click()
    expect(note.get_by_text("Within.")).to_be_visible()


def test_back_and_reload_keep_a_fold_a_bases_view_and_its_rows(page, served):
    views = "[{type: table, name: Few, limit: 2}, {type: table, name: All}]"
    base = f"```base\nfilters: file.inFolder('Scratch/Rows')\nviews: {views}\n```"
    rows = {f"Scratch/Rows/R{number:02}.md": "" for number in range(60)}
    served.write(rows | {"Scratch/Hub.md": f"> [!tip]- Folded\n> Within.\n\n{base}\n"})
    note = open_note(page, "Scratch/Hub.md")
    note.get_by_text("Folded").click()
    note.get_by_label("View of the base").select_option("All")
    note.get_by_role("button", name="Show more rows").click()
    note.get_by_role("link", name="R59").click()
    expect(page).to_have_title("R59 · brain")

    for come_back in (page.go_back, page.reload):
        come_back()
        expect(note.get_by_role("link", name="R59")).to_be_in_viewport()
        expect(note.get_by_text("Within.")).to_be_visible()
        expect(note.get_by_label("View of the base")).to_have_value("block 1#All")


def test_the_page_opens_no_note_on_another_subject_and_its_address_names_the_open_one(page):
    note, box = page.get_by_role("article"), page.get_by_role("searchbox")
    assert "note=" in page.url
    page.get_by_role("button", name="Filters").click()
    since = page.get_by_label("From", exact=True)
    since.fill("2026-03-05")
    expect(page.locator(".chips a")).to_have_count(1)
    page.go_back()
    expect(since).to_have_value("")

    box.fill("philosophy ")
    expect(page.locator(".summary")).to_contain_text("Nothing fits well")
    expect(note).to_contain_text("No note is open")


def test_a_save_swallows_neither_a_click_nor_the_focus(page, served):
    served.write({"Scratch/One.md": "A numbat, see [[Two]].\n", "Scratch/Two.md": "A numbat too.\n"})
    note = open_note(page, "Scratch/One.md", q="numbat ", mode="keyword")
    row = page.locator(".hit", has_text="One")
    row.focus()
    served.write({"Scratch/One.md": "A numbat, again see [[Two]].\n"})
    expect(row).to_contain_text("again")
    expect(row).to_be_focused()
    expect(note.locator(".prose")).to_contain_text("again")

    held = []
    page.route("**/api/note?*", lambda route: held.append(route))
    with page.expect_request("**/api/note?*"):
        served.write({"Scratch/One.md": "A numbat, again see [[Two]]. Or not.\n"})
    note.locator(".prose a").hover()
    # The clock stands, as a press of more than a second is no click.
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.mouse.down()
    with page.expect_event("requestfinished", lambda request: "/api/note?" in request.url):
        page.unroute("**/api/note?*")
    page.mouse.up()
    page.clock.resume()
    expect(page).to_have_title("Two · brain")


def test_ask_shows_an_agents_evidence_and_a_citation_opens_its_lines(page, served):
    served.write({"Scratch/Shed.md": f"{FILLER}The quoll sleeps under the mower.\n\n{FILLER}"})
    resize(page, 360)
    visit(page, "Ask")
    note, box, evidence = page.get_by_role("article"), page.get_by_role("searchbox"), page.locator(".evidence")
    expect(box).to_be_focused()
    page.keyboard.type("where does the quoll sleep\n")
    expect(page.locator(".summary")).to_contain_text(re.compile(r"About \d+ tokens"))
    citation = page.locator(".quotation", has_text="under the mower").get_by_role("link")
    citation.click()
    expect(note.locator(".passage", has_text="under the mower")).to_be_visible()
    expect(note.locator(".passage").first).to_be_in_viewport()
    expect(page.get_by_role("link", name="Evidence")).to_be_in_viewport()
    page.get_by_role("link", name="Evidence").click()
    expect(citation).to_be_focused()

    box.fill("what is the interest on the mortgage")
    page.keyboard.press("Enter")
    expect(evidence).to_contain_text(re.compile("The evidence is weak|No evidence"))
    expect(evidence).not_to_contain_text("Money")
    served.write({"Scratch/Binary.md": b"\0\0\1\2" * 99})
    expect(evidence).to_contain_text("The evidence is partial")
    served.box.access(enabled=False)
    expect(evidence).to_contain_text("Agents see nothing")
