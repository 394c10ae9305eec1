"""Finding and reading notes."""

import re
import socket
import time

import pytest
from playwright.sync_api import expect

from brain.access.audit import read_log
from tests.attachments.makers import pdf, photo, saved
from tests.web.console.steps import open_note, resize, visit

pytestmark = pytest.mark.slow
PARAGRAPHS = "".join(f"Paragraph {number} of the log.\n\n" for number in range(200))


def top_of(locator):
    return locator.bounding_box()["y"]


def stands_at(locator, top):
    deadline = time.monotonic() + 30
    while not (box := locator.bounding_box()) or abs(box["y"] - top) > 2:
        assert time.monotonic() < deadline, (box, top)
        locator.page.wait_for_timeout(100)


def test_a_half_typed_word_finds_its_note_which_opens_with_its_links(page):
    page.keyboard.type("lukew")
    first, note = page.locator(".hit").first, page.get_by_role("article")
    expect(first.locator("mark")).to_have_text("lukewarm")
    expect(first.locator(".chip")).to_contain_text("Words")
    expect(page.locator(".summary")).to_contain_text("searching for lukewarm")
    expect(note.locator("header h2")).to_have_text("Sourdough starter")
    expect(note.locator(".passage mark")).to_have_text("lukewarm")
    answer = page.evaluate("[...CSS.highlights.get('answer')].join()")
    assert answer == "Keep 20 g, then stir in 50 g of flour and 50 g of lukewarm water."
    expect(note.get_by_label("Backlinks")).to_contain_text("Going away")
    expect(note.get_by_label("Related")).to_contain_text("Country loaf")
    expect(note.get_by_label("Related")).to_contain_text("similar · like line")

    note.get_by_role("link", name="thin, crisp biscuits for cheese").click()
    expect(note.locator("header h2")).to_have_text("Discard crackers")
    page.go_back()
    expect(note.locator("header h2")).to_have_text("Sourdough starter")

    page.get_by_role("searchbox").fill("mollusc damage to vegetables ")
    expect(first).to_contain_text("Slugs and snails")
    expect(first.locator(".chip")).to_have_text("Meaning")


def test_the_keyboard_alone_searches_and_reads(page):
    visit(page, "Settings")
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("watering")
    page.keyboard.press("Enter")
    note = page.get_by_role("article")
    expect(note).to_be_focused()
    expect(note.locator("header h2")).to_have_text("Watering")

    page.keyboard.press("/")
    page.keyboard.press("ArrowDown")
    expect(note.locator("header h2")).to_have_text(page.locator(".hits strong").nth(1).inner_text())


def test_folder_tag_date_order_and_exact_search_narrow_the_list_and_live_in_the_address(page, served):
    def dated(day, tags, text):
        return f"---\ndate: {day}\ntags: [{tags}]\n---\n{text}\n"

    served.write(
        {
            "Scratch/Trips/Oslo.md": dated("2024-03-01", "zz/north", "Ferry at 7:45. Zebras."),
            "Scratch/Trips/Rome.md": dated("2024-06-01", "zz/south", "Train at 7:45, then a FERRY. #zz/rail"),
            "Scratch/Lisbon.md": dated("2023-01-01", "zz", "Tram."),
        }
    )
    titles, summary, box = page.locator(".hits strong"), page.locator(".summary"), page.get_by_role("searchbox")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Tags").get_by_role("link", name="zz 3").click()
    page.get_by_label("Order").select_option("oldest")
    expect(titles).to_have_text(["Lisbon", "Oslo", "Rome"])
    page.get_by_role("button", name="Within Scratch").click()
    page.get_by_label("Folders").get_by_role("link", name="Trips 2").click()
    expect(titles).to_have_text(["Oslo", "Rome"])
    page.get_by_label("From", exact=True).fill("2024-04-01")
    expect(titles).to_have_text(["Rome"])
    page.reload()
    expect(titles).to_have_text(["Rome"])
    expect(page.locator(".chips a")).to_have_text(["Scratch/Trips/ ×", "#zz ×", "from 2024-04-01 ×"])
    page.go_back()
    expect(titles).to_have_text(["Oslo", "Rome"])

    page.get_by_label("Exact").click()
    box.fill("Ferr")
    expect(page.locator(".hits .line mark")).to_have_text(["Ferr", "FERR"])
    page.get_by_label("Match case").click()
    expect(titles).to_have_text(["Oslo"])
    page.get_by_label("Regex").click()
    box.fill("(")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    box.fill(r"\d:45, ")
    expect(titles).to_have_text(["Rome"])
    page.get_by_role("article").get_by_role("link", name="#zz/rail").click()
    expect(page.locator(".chips a")).to_have_text(["#zz/rail ×"])

    page.goto("/#/search?q=ferry+in+June+2024+xylophagous+")
    expect(summary).to_contain_text("notes of Jun 1, 2024 to Jun 30, 2024")
    expect(summary).to_contain_text("In no note: xylophagous")
    page.goto("/#/search?q=zebr&mode=keyword&folder=Scratch")
    expect(titles).to_have_text(["Oslo"])
    box.fill("zeb")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    summary.get_by_role("link", name="zebras").click()
    expect(titles).to_have_text(["Oslo"])


def test_the_agents_view_holds_in_embeds_and_bases_outlasts_back_and_is_not_logged(page, served):
    base = "```base\nfilters: file.name.contains('Mone')\nviews: [{type: table, name: All}]\n```"
    served.write({"Scratch/Outer.md": "![[Inner]]\n", "Scratch/Inner.md": f"Inside.\n\n![[Money]]\n\n{base}\n"})
    page.keyboard.type("mortga")
    expect(page.locator(".hits")).to_contain_text("mortgage")
    page.wait_for_url("**q=mortga*")
    page.locator(".hit", has_text="mortgage").click()
    note = page.get_by_role("article")
    expect(note).to_contain_text("emergency fund")
    open_note(page, "Scratch/Outer.md")
    expect(note).to_contain_text("emergency fund")
    expect(note.locator(".base td")).to_have_text(["Money"])

    page.get_by_label("As an agent").check()
    expect(note.locator(".base")).to_contain_text("0 results")
    expect(note).not_to_contain_text("emergency fund")
    page.go_back()
    expect(note).to_contain_text("Hidden from agents")
    expect(page.locator(".hits")).not_to_contain_text("mortgage")
    visit(page, "Folders")
    visit(page, "Search")
    page.reload()
    expect(page.get_by_label("As an agent")).to_be_checked()
    expect(note).to_contain_text("Hidden from agents")
    assert "view=agent" in page.url and read_log(served.box.places) == []

    open_note(page, "Scratch/Outer.md")
    expect(note).to_contain_text("Inside.")
    served.box.rules({"Scratch": {"read": False}})
    expect(note).to_contain_text("Hidden from agents")


def test_notes_names_and_logged_queries_stay_text(page, served):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        remote = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/pixel.png"
        markup, path = "<img src=x onerror=alert(1)>", "Scratch/&lt;b&gt; 100% #1 & 'co'.md"
        body = (
            f'---\ntitle: "{markup}"\n---\n<script>alert(2)</script>\n\n[go](javascript:alert(3)) ![pixel]({remote})\n'
        )
        agent = served.box.session()
        assert agent.call("write_note", {"path": "Scratch/Written.md", "content": body}, caller=markup)["ok"]
        agent.call("search_notes", {"query": markup})
        served.write({path: body})

        note = open_note(page, path)
        expect(note.locator("header h2")).to_have_text(markup)
        expect(note).to_contain_text(path)
        expect(note).to_contain_text("<script>alert(2)</script>")
        assert [link.get_attribute("href") for link in note.locator(".prose a").all()] == [remote]
        expect(page.locator("main img, main script")).to_have_count(0)
        visit(page, "Activity")
        expect(page.locator(".calls li").first).to_contain_text(markup)
        visit(page, "Changes")
        page.locator(".change summary").first.click()
        expect(page.locator(".diff")).to_contain_text(markup)
        expect(page.locator("main img, main script")).to_have_count(0)

        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_note_reads_as_in_a_notes_app_and_loads_nothing_from_elsewhere(page, served):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        remote = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/"
        svg = f'<image href="{remote}"/><script>fetch("{remote}")</script><circle r="9"/>'
        served.write(
            {
                "Scratch/dot.svg": f'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">{svg}</svg>',
                "Scratch/Part.md": "---\nrating: 7\n---\nFirst.\n\n## Two\nSecond. ![[All]]\n\nA block. ^here\n",
                "Scratch/Rated.base": "filters: rating > 5\nviews: [{type: table, order: [file.name, rating]}]",
                "Scratch/All.md": (
                    '---\nsee: "[[Part|the part]]"\n---\n'
                    "Price $20/$30, $\\frac{a}{b}$ and <kbd>Esc</kbd>.[^n] %%unseen%%\n\n"
                    "$$\\begin{aligned}a&=b\\end{aligned}$$\n\n![[Part#Two]]\n\n![[dot.svg|80]]\n\n![[Rated.base]]\n\n"
                    f"> [!warning]- Folded\n> Within.\n\n[[Part#^here]]\n\n{PARAGRAPHS}[^n]: The footnote.\n"
                ),
            }
        )
        note = open_note(page, "Scratch/All.md")
        expect(page).to_have_title("All · brain")
        expect(note.locator(".prose > p").first).to_have_text("Price $20/$30, ab and Esc.1")
        assert top_of(note.locator("mfrac > mi").first) < top_of(note.locator("mfrac > mi").last)
        expect(note.locator("mtd").first).to_have_css("text-align", "-webkit-right")
        expect(note.locator(".embed .body").first).to_have_text(re.compile(r"^TwoSecond. AllA block.$"))
        expect(note.locator("img")).to_have_js_property("naturalWidth", 40)
        expect(note.locator("img")).to_have_js_property("width", 80)
        expect(note.locator(".base td")).to_have_text(["Part", "7"])
        expect(note.get_by_text("Within.")).to_be_hidden()
        note.get_by_text("Folded").click()
        expect(note.get_by_text("Within.")).to_be_visible()

        note.locator("sup a").click()
        expect(note.get_by_text("The footnote.")).to_be_in_viewport()
        page.go_back()
        note.get_by_role("link", name="Part#^here").click()
        expect(note.locator(".passage")).to_have_text("A block.")
        page.go_back()
        expect(page).to_have_title("All · brain")
        note.get_by_role("link", name="Source").click()
        expect(note).to_contain_text("%%unseen%%")
        page.go_back()
        expect(note).not_to_contain_text("%%unseen%%")
        note.get_by_role("link", name="the part").click()
        expect(page).to_have_title("Part · brain")
        expect(open_note(page, "Scratch/Rated.base").locator("td")).to_have_text(["Part", "7"])
        expect(open_note(page, "Scratch/dot.svg").locator("img")).to_have_js_property("naturalWidth", 40)

        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_the_readers_place_outlasts_back_reload_a_save_from_outside_and_a_rename(page, served):
    served.write({"Scratch/Log.md": f"{PARAGRAPHS}See [[Side]].\n\n![[Side]]\n", "Scratch/Side.md": "Aside.\n"})
    note = open_note(page, "Scratch/Log.md")
    link, mark = note.locator(".prose > p > a"), note.get_by_text("Paragraph 195 of")
    expect(link).to_have_text("Side")
    # Until the reader scrolls by hand, the page goes back to its place whenever its height changes.
    expect(note.get_by_label("Backlinks")).to_be_attached()
    note.dispatch_event("wheel")
    link.scroll_into_view_if_needed()
    expect(note.locator(".embed")).to_contain_text("Aside.")
    top = top_of(mark)
    link.click()
    expect(page).to_have_title("Side · brain")
    page.go_back()
    stands_at(mark, top)
    page.reload()
    stands_at(mark, top)
    page.get_by_role("searchbox").fill("sourdough ")
    expect(page).not_to_have_title("Log · brain")
    page.go_back()
    stands_at(mark, top)

    # As an editor saves: nothing tells the engine or the page.
    log, saving = (served.box.vault / "Scratch" / name for name in ("Log.md", ".Log.md.tmp"))
    saving.write_text("New at the top.\n\n" * 30 + log.read_text())
    saving.replace(log)
    log.with_name("Side.md").write_text("Aside, anew.\n")
    expect(note).to_contain_text("New at the top.")
    expect(note.locator(".embed")).to_contain_text("Aside, anew.")
    stands_at(mark, top)
    log.rename(log.with_name("Journal.md"))
    expect(page).to_have_title("Journal · brain")
    stands_at(mark, top)
    assert "Journal.md" in page.url


def test_the_list_follows_the_vault_and_a_failure_is_tried_again(page, served):
    page.goto("/#/search?q=wombat+&mode=keyword")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    served.box.write({f"Scratch/W{number:02}.md": "A wombat.\n\nLast.\n" for number in range(25)})
    hits, note = page.locator(".hit"), page.get_by_role("article")
    expect(page.locator(".summary")).to_contain_text("The best 20")
    page.locator(".hit", has_text="W07").click()
    served.write({"Scratch/W07.md": "Before.\n\n" * 120 + "A wombat wombat.\n", "Scratch/W25.md": "A wombat.\n"})
    page.get_by_role("button", name="Show more").click()
    expect(hits).to_have_count(26)
    expect(note.locator(".passage").last).to_have_text("A wombat wombat.")

    page.route("**/api/neighbours?*", lambda route: route.abort())
    page.route("**/api/note?*", lambda route: route.abort())
    hits.filter(has_text="W03").click()
    expect(note.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/note?*")
    hits.filter(has_text="W03").click()
    expect(note).to_contain_text("Its links cannot be shown")
    expect(note.locator(".prose")).to_contain_text("A wombat.")


def test_a_hit_is_in_sight_below_many_pictures_and_at_the_end_of_a_long_note(page, served):
    long = f"```\n{'.' * 999}\n```\n\n" * 440 + "The last numbat.\n"
    album = "![[view.png]]\n\n" * 35 + "A bilby at last.\n\n![[view.png]]\n"
    served.write({"Scratch/Long.md": long, "Scratch/Album.md": album, "Scratch/view.png": saved(photo())})
    note = open_note(page, "Scratch/Album.md", q="bilby", mode="exact")
    expect(note.locator(".passage + p img")).to_have_js_property("naturalWidth", 320)
    expect(note.locator("p:has(+ .passage) img")).to_have_js_property("naturalWidth", 320)
    expect(note.locator(".passage mark")).to_be_in_viewport()
    page.get_by_role("searchbox").fill("numbat")
    expect(note.locator(".passage", has_text="numbat")).to_be_in_viewport()

    visit(page, "Settings")
    open_note(page, "Scratch/Long.md").get_by_role("button", name="Show more of this note").click()
    expect(note.locator(".prose > :last-child")).to_have_text("The last numbat.")


def test_a_narrowed_window_shows_the_search_unless_the_reader_chose_the_note(page):
    note, box = page.get_by_role("article"), page.get_by_role("searchbox")
    resize(page, 360)
    expect(page).to_have_title("Results · brain")
    expect(box).to_be_focused()

    resize(page, 1280)
    expect(note.get_by_label("Backlinks")).to_be_attached()
    page.locator(".hit").first.click()
    resize(page, 360)
    expect(box).to_be_hidden()
    expect(note.locator("header h2")).to_be_visible()


def test_on_a_phone_the_keys_work_and_the_focus_returns(page):
    # The search below then replaces a list whose note is open.
    page.locator(".hit").first.click()
    resize(page, 360)
    page.goto("/#/search?q=sourdough+")
    hits, note, box = page.locator(".hit"), page.get_by_role("article"), page.get_by_role("searchbox")
    expect(hits.locator(".why").first).to_be_visible()
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    expect(hits.nth(1)).to_be_focused()
    page.keyboard.press("Enter")
    expect(note).to_be_focused()
    page.get_by_role("link", name="Results").click()
    expect(hits.nth(1)).to_be_focused()
    page.keyboard.press("Enter")
    expect(note).to_be_focused()
    page.keyboard.press("Control+k")
    expect(box).to_be_focused()


def test_pictures_and_the_pages_of_a_pdf_are_shown(page, served):
    files = {"Scratch/view.png": saved(photo()), "Scratch/lease.pdf": pdf("Rent is due monthly", "Pets are welcome")}
    served.write(files | {"Scratch/Flat.md": "![[view.png]]\n\nSee [[lease.pdf]].\n"})
    note = open_note(page, "Scratch/Flat.md")
    expect(note.locator("img")).to_have_js_property("naturalWidth", 320)
    note.locator(".prose").get_by_role("link", name="lease.pdf").click()
    note.get_by_role("link", name="Next").click()
    expect(note).to_contain_text("Pets are welcome")
    expect(note.get_by_label("Backlinks")).to_contain_text("Flat")
