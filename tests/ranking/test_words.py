import pytest

FILLER = {f"Filler/{n}.md": f"A plain remark, number {n}, on the weather and the post.\n" for n in range(12)}


@pytest.fixture
def found(box):
    def search(notes, query, **arguments):
        box.write(FILLER | notes)
        return box.agent().found(query, **arguments)

    return search


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She was running late.", "runs"),
        ("Un café à Zürich.", "cafe zurich"),
        ("A cafe in Zurich.", "Zürich"),
        ("Die Straße ist lang.", "strasse"),
        ("Templates in C++ are hard.", "c++"),
        ("Generics in C# are reified.", "C#"),
        ("Call parse_query first.", "parse_query"),
        ("我今天去了图书馆看书。", "图书馆"),
        ("東京タワーに行きました。", "タワー"),
        ("오늘 도서관에 갔다.", "도서관"),
        ("วันนี้ฉันไปห้องสมุด", "ห้องสมุด"),
        ("Мы гуляли по набережной весь вечер и говорили о книгах.", "набережная"),
        ("Launch day 🚀", "🚀"),
        ("---\nauthor: Ursula\n---\nA novel.", "ursula"),
    ],
)
def test_a_word_is_found_in_any_form_and_script(found, text, query):
    assert found({"Note.md": text, "Other.md": "The C language."}, query) == ["Note.md"]


@pytest.mark.parametrize(
    "query",
    ["kiln:", 'kiln "', "(kiln", "kiln OR NOT", "+kiln -", "kiln~77^88", "kiln\\", "[kiln TO", "kiln\x00", "kiln'*?"],
)
def test_no_query_is_a_syntax_error(found, query):
    assert found({"Pots.md": "Fire the kiln."}, query) == ["Pots.md"]


def test_an_exact_name_title_or_alias_comes_before_notes_that_repeat_it(found):
    notes = {
        "Tide tables.md": "Printed yearly.",
        "a.md": "---\ntitle: Harbour dues\naliases: [Mooring fees]\n---\nPaid in May.",
        "Chatter.md": "Tide tables, harbour dues and mooring fees. " * 20,
    }
    assert found(notes, "tide tables")[0] == "Tide tables.md"
    assert found(notes, "Harbour Dues")[0] == found(notes, "mooring fees")[0] == "a.md"


def test_a_heading_outweighs_a_mention(found):
    notes = {"a.md": "## Boats\n\nSome varnish here.", "b.md": "## Varnish\n\nSome boats here."}
    assert found(notes, "varnish") == ["b.md", "a.md"]


def test_words_near_each_other_outweigh_words_far_apart(found):
    gap = "and so on " * 20
    assert found({"a.md": f"solar {gap} panel", "b.md": f"solar panel {gap}"}, "solar panel") == ["b.md", "a.md"]


@pytest.mark.parametrize(
    ("query", "whole", "parts"),
    [
        ("2.8.1", "Upgrade to 2.8.1 soon, when the rest is done.", "2 8 1, 1.2.8.1, 2.8.10"),
        ("INV-204", "Paid INV-204 at last, by cheque.", "INV 204 inv 204"),
    ],
)
def test_a_whole_identifier_comes_before_its_parts(found, query, whole, parts):
    assert found({"a.md": parts, "b.md": whole}, query)[:2] == ["b.md", "a.md"]


def test_a_quoted_phrase_is_required_only_in_keyword_mode(found):
    notes = {"a.md": "The fox is red.", "b.md": "A red fox ran past the gate."}
    assert found(notes, '"red fox"', mode="keyword") == ["b.md"]
    assert found(notes, '"red fox"') == ["b.md", "a.md"]


@pytest.mark.parametrize("typo", ["sourdogh", "sourdoguh", "sourdoughh", "sourdaugh", "osurdough"])
def test_a_typo_still_finds_the_note_and_says_so(box, typo):
    box.write(FILLER | {"Bread.md": "Feed the sourdough."})
    data = box.agent().data("search_notes", query=typo)
    assert [hit["path"] for hit in data["results"]] == ["Bread.md"]
    assert data["corrected"] == {typo: "sourdough"}


@pytest.mark.parametrize(
    "filters",
    [
        {"scope": "Work"},
        {"exclude": ["Loud"]},
        {"tags": ["project"]},
        {"properties": {"status": "open"}},
        {"until": "2020-01-01"},
        {"since": "2019-05-04", "until": "2019-05-04"},
    ],
)
def test_filters_apply_before_the_top_k(found, filters):
    loud = {f"Loud/{n}.md": "otter " * 9 for n in range(450)}
    quiet = "---\ntags: [project/river]\nstatus: [Open]\ndate: 2019-05-04\n---\nOne otter. " + "Then nothing. " * 50
    assert found(loud | {"Work/Quiet.md": quiet}, "otter", limit=1, **filters) == ["Work/Quiet.md"]


def test_paging_gives_every_match_once(box):
    notes = {f"{n}.md": "otter " * (1 + n % 7) + "bank " * n for n in range(230)}
    box.write(notes)
    agent, seen, cursor = box.agent(), [], ""
    while cursor is not None:
        envelope = agent.call("search_notes", query="otter", limit=50, cursor=cursor)
        seen += [hit["path"] for hit in envelope["data"]["results"]]
        cursor = envelope.get("page", {}).get("next_cursor")
    assert sorted(seen) == sorted(notes)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_snippet_is_the_passage_that_answers_and_lies_in_its_lines(box, newline):
    padding = "The boiler is in the cellar. " * 40
    text = f"---\na: 1\n---\n{padding}\n\n## Service\n\nThe boiler warranty ends in June.\n\n## Roof\n\n{padding}\n"
    box.write({"House.md": text.replace("\n", newline)})
    (hit,) = box.agent().data("search_notes", query="when does the boiler warranty end")["results"]
    assert "warranty ends in June" in hit["snippet"] and len(hit["snippet"]) <= 400
    assert hit["heading"] == "Service"
    assert hit["snippet"] in newline.join(text.split("\n")[hit["line_start"] - 1 : hit["line_end"]])


@pytest.mark.parametrize(("query", "word"), [("kilns", "kiln"), ("running", "runs"), ("Kindes", "Kindesalter")])
def test_the_snippet_has_the_form_that_was_found_in_a_vault_of_another_language(box, query, word):
    padding = "Das ist nicht der Ofen, und er steht auch nicht im Keller.\n\n" * 30
    box.write({"Haus.md": f"{padding}Hier ist {word} zu lesen.\n\n{padding}"})
    (hit,) = box.agent().data("search_notes", query=query)["results"]
    assert word in hit["snippet"]


def test_a_snippet_does_not_end_on_the_next_heading(box):
    box.write(
        {"House.md": "## Service\n\nThe warranty ends in June. " + "It is so. " * 35 + "\n\n## Roof\n\n" + "x" * 300}
    )
    (hit,) = box.agent().data("search_notes", query="warranty")["results"]
    assert hit["snippet"].endswith("It is so.")


def test_properties_are_a_snippet_only_in_a_note_without_prose(box):
    box.write({"Book.md": "---\ntitle: Earthsea\nauthor: Ursula\n---\nA school for wizards.\n"})
    box.write({"Bare.md": "---\nauthor: Tove\n---\n"})
    for query, shown in (("ursula", "A school"), ("earthsea", "A school"), ("tove", "author: Tove")):
        assert shown in box.agent().data("search_notes", query=query)["results"][0]["snippet"]


def test_prose_is_shown_before_a_list_of_links_with_the_same_words(box):
    links = "- [Tidal power](https://example.org/articles/2020/a-long-address-of-a-page)\n" * 40
    box.write({"Sea.md": f"## Links\n\n{links}\n## Idea\n\n{'Water moves. ' * 40}Tidal flows give steady power.\n"})
    assert box.agent().data("search_notes", query="tidal power")["results"][0]["heading"] == "Idea"
