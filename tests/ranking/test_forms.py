NOTES = {
    "code.md": "It is short. " * 60 + "\n\nThen call `parseHTTPHeaders` and fetch_user_profile.\n\n" + "It ends. " * 60,
    "Quarterly tabulation of tides.md": "The tab is on the left.",
    "Quarterly report.md": "The tab is on the right, and the tab is red.",
    "cluster.md": "We moved it to Kubernetes by email.",
    "de.md": "Die Krankenversicherung in München ist nicht für die alten Häuser und das Auto.",
    "de2.md": "Wir sind mit der Bahn nach Duesseldorf gefahren, und die Werkstatt war zu.",
    "fr.md": "Les chevaux sont dans la cour de l'école avec nous.",
    "sv.md": "Det är bilarna som står på gatan och inte hos oss.",
    "ru.md": "Мы говорили о книгах весь вечер.",
    "tr.md": "Bu sabah evlerden çıktık ve ağır bir yağmur başladı.",
    "ko.md": "어제 도서관에서 책을 빌렸다.",
    "roof.md": "It has weather\xadresistant panels.",
    "ar.md": "قرأت والكتاب في المدرسة",
    "he.md": "הלכתי אתמול לספרייה הגדולה",
}


def test_a_word_is_found_in_another_form_by_words_alone(box):
    box.write(NOTES)
    agent = box.agent()
    cases = [
        ("headers", "code.md"),
        ("fetchUserProfile", "code.md"),
        ("kuber", "cluster.md"),
        ("e-mail", "cluster.md"),
        ("quarterly tab", "Quarterly tabulation of tides.md"),
        ("Versicherung", "de.md"),
        ("Haus", "de.md"),
        ("Muenchen", "de.md"),
        ("Düsseldorf", "de2.md"),
        ("Bahnwerkstatt", "de2.md"),
        ("cheval", "fr.md"),
        ("ecole", "fr.md"),
        ("bil", "sv.md"),
        ("книги", "ru.md"),
        ("책이", "ko.md"),
        ("resistant", "roof.md"),
        ("weather-resistant", "roof.md"),
        ("evler", "tr.md"),
        ("كتاب", "ar.md"),
        ("ספרייה", "he.md"),
        ("הספרייה", "he.md"),
    ]
    replies = {query: agent.data("search_notes", query=query, mode="keyword") for query, _ in cases}

    assert [(query, next((hit["path"] for hit in replies[query]["results"]), None)) for query, _ in cases] == cases
    assert [query for query, reply in replies.items() if "absent" in reply] == []
    assert "parseHTTPHeaders" in replies["headers"]["results"][0]["snippet"]
    assert agent.found("ubernet") == []


def test_turkish_capitals_match_in_names_and_tags(box):
    box.write({"İzmir.md": "#İş #ışık", "Isparta.md": "[[izmir]]"})
    agent = box.agent()
    assert agent.data("list_tags")["tags"] == {"iş": 1, "ışık": 1}
    assert agent.data("list_notes", tags=["İŞ", "IŞIK"])["total"] == 1
    assert agent.data("get_backlinks", path="izmir")["total_backlinks"] == 1
    assert agent.data("read_note", path="ısparta")["path"] == "Isparta.md"
