"""Times in a query: how they are read, and what they favour."""

import random
from datetime import date, timedelta

import pytest

from indexer.text.recency import find_recency
from indexer.text.times import find_time
from indexer.text.words import simplify

TODAY = date(2026, 3, 18)  # a Wednesday
DENTIST = {
    "2025-03-04.md": "Dentist: a filling. The dentist was late.",
    "2025-06-03.md": "Dentist: a check-up, and then a long walk home through the park.",
    "2025-09-09.md": "Dentist again, and a walk.",
    "2025-12-01.md": "Bought stamps, after a walk.",
}


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("what did I do yesterday?", "2026-03-17", ""),
        ("the day before yesterday", "2026-03-16", ""),
        ("three days ago", "2026-03-15", ""),
        ("2 weeks ago", "2026-03-02", "2026-03-08"),
        ("last week", "2026-03-09", "2026-03-15"),
        ("in the last 10 days", "2026-03-08", "2026-03-18"),
        ("over the past month", "2026-02-15", "2026-03-18"),
        ("last Friday", "2026-03-13", ""),
        ("last Wednesday", "2026-03-11", ""),
        ("last weekend", "2026-03-14", "2026-03-15"),
        ("this year", "2026-01-01", "2026-12-31"),
        ("last summer", "2025-06-01", "2025-08-31"),
        ("in October", "2025-10-01", "2025-10-31"),
        ("in May", "2025-05-01", "2025-05-31"),
        ("last March", "2025-03-01", "2025-03-31"),
        ("Sept. 2024", "2024-09-01", "2024-09-30"),
        ("on 3 June 2023", "2023-06-03", ""),
        ("June 3rd, 2023", "2023-06-03", ""),
        ("the 3rd of June", "2025-06-03", ""),
        ("on Monday, 2 March", "2026-03-02", ""),
        ("am 3. März 2024", "2024-03-03", ""),
        ("2023/6/3", "2023-06-03", ""),
        ("2023-06", "2023-06-01", "2023-06-30"),
        ("25.12.2024", "2024-12-25", ""),
        ("12/25/24", "2024-12-25", ""),
        ("during 2023", "2023-01-01", "2023-12-31"),
        ("Q3 2024", "2024-07-01", "2024-09-30"),
        ("mid-August 2023", "2023-08-11", "2023-08-21"),
        ("the last week of October 2023", "2023-10-25", "2023-10-31"),
        ("between June 3 and July 5, 2023", "2023-06-03", "2023-07-05"),
        ("from January to March", "2026-01-01", "2026-03-31"),
        ("in October two years ago", "2024-10-01", "2024-10-31"),
        ("in February last year", "2025-02-01", "2025-02-28"),
        ("last year in early February", "2025-02-01", "2025-02-10"),
        ("on March 3 of last year", "2025-03-03", ""),
        ("in 2023, on June 3", "2023-06-03", ""),
        ("from January to March last year", "2025-01-01", "2025-03-31"),
        ("since February last year", "2025-02-01", "2026-03-18"),
        ("on Monday last week", "2026-03-09", ""),
        ("two weeks ago on Tuesday", "2026-03-03", ""),
        ("the March 3rd meeting", "2026-03-03", ""),
        ("3rd of May", "2025-05-03", ""),
        ("2023-06-03T10:00:00Z", "2023-06-03", ""),
        ("after June 3 and before July 5", "2025-06-03", "2025-07-05"),
        ("June 3-5, 2023", "2023-06-03", "2023-06-05"),
        ("February 1-29", "2024-02-01", "2024-02-29"),
        ("between 20 and 29 February", "2024-02-20", "2024-02-29"),
        ("February 1-29, 2023", "2023-02-01", "2023-02-28"),
        ("June 1-31", "2025-06-01", "2025-06-30"),
        ("June 3rd to 5th", "2025-06-03", "2025-06-05"),
        ("from June 3 to 5", "2025-06-03", "2025-06-05"),
        ("sent on June 3 to 20 people", "2025-06-03", ""),
        ("from June 3 until 10:30", "2025-06-03", ""),
        ("June 3-5 may be free", "2025-06-03", "2025-06-05"),
        ("from 3 to 5 June", "2025-06-03", "2025-06-05"),
        ("3-5 May 2023", "2023-05-03", "2023-05-05"),
        ("between the 3rd and 5th of June", "2025-06-03", "2025-06-05"),
        ("between June 3 and 5, 2023", "2023-06-03", "2023-06-05"),
        ("from 3 June to 5 July", "2025-06-03", "2025-07-05"),
        ("the first weekend of June 2026", "2026-06-06", "2026-06-07"),
        ("the first weekend of June 2025", "2025-06-07", "2025-06-08"),
        ("the last weekend of October 2023", "2023-10-28", "2023-10-29"),
        ("Dec 3 standup", "2025-12-03", ""),
        ("a year ago today", "2025-03-18", ""),
        ("since February", "2026-02-01", "2026-03-18"),
        ("the week before 9 June 2023", "2023-06-02", "2023-06-08"),
        ("im Mai", "2025-05-01", "2025-05-31"),
        ("Okt. 2024", "2024-10-01", "2024-10-31"),
        ("le 3 février", "2026-02-03", ""),
        ("3 de marzo de 2024", "2024-03-03", ""),
        ("cena 5 maggio 2024", "2024-05-05", ""),
        ("встреча 5 марта 2024", "2024-03-05", ""),
        ("seit Februar", "2026-02-01", "2026-03-18"),
        ("avant-hier", "2026-03-16", ""),
        ("2024年5月开会", "2024-05-01", "2024-05-31"),
        ("２０２４年５月１４日の会議", "2024-05-14", ""),
        ("二〇二四年十二月二十五日", "2024-12-25", ""),
        ("令和6年5月", "2024-05-01", "2024-05-31"),
        ("2024년 5월 14일 회의", "2024-05-14", ""),
        ("2023年的旅行", "2023-01-01", "2023-12-31"),
        ("我五月开会", "2025-05-01", "2025-05-31"),
        ("5月14号开会", "2025-05-14", ""),
        ("2024年5月1日到5日", "2024-05-01", "2024-05-05"),
        ("2024年3月到2024年5月", "2024-03-01", "2024-05-31"),
        ("去年の2月の会議", "2025-02-01", "2025-02-28"),
        ("2024年5月下旬", "2024-05-21", "2024-05-31"),
        ("2月以来", "2026-02-01", "2026-03-18"),
        ("前天吃了什么", "2026-03-16", ""),
        ("一昨日の昼食", "2026-03-16", ""),
        ("어제 점심", "2026-03-17", ""),
        ("三天前", "2026-03-15", ""),
        ("2ヶ月前", "2026-01-01", "2026-01-31"),
        ("上周一开会", "2026-03-09", ""),
        ("先週の月曜日", "2026-03-09", ""),
        ("最近10天", "2026-03-08", "2026-03-18"),
    ],
)
def test_a_time_is_read_as_people_type_it(text, since, until):
    period = find_time(simplify(text), TODAY).readings[0]

    assert (str(period.since), str(period.until)) == (since, until or since)


@pytest.mark.parametrize(
    "text",
    [
        "may I see the plan", "the long march home", "what 3 may mean", "ask April and June", "how to march",
        "trip to Mars", "version 2.10.24", "INV-2024", "port 2020", "C2065 error", "31.02.2024",
        'the song "Yesterday"', "a second chance", "in 2000 words", "email from Jan", "last Friday of term",
        "in the fall of Rome", "192.168.1.2020", "the last week of term",
        "life on Mars", "the 3 Mars missions", "long ago 2024", "iPad 11 Pro 2024", "目前天气", "每周一次", "租了3个月",
    ],
)  # fmt: skip
def test_no_date_is_seen_where_none_is_meant(text):
    assert find_time(simplify(text), TODAY) is None


def test_any_run_of_such_words_is_read_without_failing():
    words = (
        "in on last next the of since before to and - early week 29 feb 0 999 years ago 1900 2099 1.1.2000 q4 winter"
    )
    chance = random.Random(1)
    times = [find_time(" ".join(chance.choices(words.split(), k=6)), TODAY) for _ in range(3000)]

    assert sum(map(bool, times)) > 500
    assert all(period.since <= period.until for time in filter(None, times) for period in time.readings)


def test_two_months_are_no_range_without_between():
    assert [str(period.since) for period in find_time("in june and september", TODAY).readings] == [
        "2025-06-01",
        "2025-09-01",
    ]
    assert find_time("until june 2025", TODAY).readings[0].holds(date(2024, 1, 1))


INTENTS = {
    "newest": [
        "my latest weight", "where do i live now", "is anna still at acme?", "anna's current job",
        "current status of the roof", "what is the current wifi password", "when did we last meet",
    ],
    "oldest": [
        "when did i first swim", "when did anna first travel to tokyo?", "first meeting with anna",
        "our original route", "which pet did she adopt first?", "how did they initially meet",
    ],
    None: [
        "the earliest and the latest", "last name", "my last name", "first aid kit",
        "where is my first aid kit?", "alternating current", "what is the current through a resistor", "still life",
        "what is a still life", "whisky still", "apocalypse now", "what does date.now() return", "mobile first design",
        "first-child selector", "node:latest", "least recently used cache", "original sin", "initial value problem",
        "how to get the current directory", "newton's first law", "ocean current map", "depth first search",
    ],
}  # fmt: skip


@pytest.mark.parametrize("prefers", INTENTS)
def test_a_recency_intent_is_read_only_where_a_word_is_about_time(prefers):
    read = {text: intent.prefers if (intent := find_recency(text)) else None for text in INTENTS[prefers]}

    assert read == dict.fromkeys(INTENTS[prefers], prefers)


def test_an_ordinary_word_does_not_reorder_notes_by_date(box):
    trip = "Packed the tent, the stove and a first aid kit, and drove north for the whole day."
    box.write({"2019-07-01.md": trip, "2025-02-02.md": "First aid kit: plasters. Restock the first aid kit."})

    data = box.agent().data("search_notes", query="first aid kit")

    assert [row["path"] for row in data["results"]] == ["2025-02-02.md", "2019-07-01.md"]
    assert "understood" not in data


def test_a_time_favours_its_notes_and_filters_nothing_out(box):
    box.write(DENTIST)

    data = box.agent().data("search_notes", query="dentist in June")

    assert (data["results"][0]["path"], data["results"][0]["date"]) == ("2025-06-03.md", "2025-06-03")
    assert len(data["results"]) == 3 and "absent" not in data
    assert data["understood"] == {"since": "2025-06-01", "until": "2025-06-30"}


@pytest.mark.parametrize("model", ["none", "mini"])
def test_yesterdays_note_is_found_by_no_word_and_ahead_of_one_that_says_yesterday(box, model):
    day = f"{date.today() - timedelta(1)}.md"
    box.write({day: "Repotted the fig, then saw the dentist.", "2020-01-01.md": "Saw the dentist yesterday, I did."})
    agent = box.agent(model=model)

    assert agent.found("what did I do yesterday")[0] == agent.found("dentist yesterday")[0] == day
    assert agent.data("context_for_query", query="what did I do yesterday")["sources"][0]["path"] == day


@pytest.mark.parametrize("query", ["lunch the day before yesterday", "lunch 2 days ago", "lunch 前天"])
def test_a_days_own_note_comes_before_a_shorter_one_of_the_next_day(box, query):
    lunches = {1: "Lunch was soup.", 2: "Lunch was rice." + " Then a long walk." * 9, 9: "Lunch was fish."}
    box.write({f"{date.today() - timedelta(ago)}.md": text for ago, text in lunches.items()})

    assert box.agent().found(query)[0] == f"{date.today() - timedelta(2)}.md"


def test_a_note_that_spells_the_date_is_of_that_time_too(box):
    box.write({"2025-01-05.md": "The wedding is on 14 June 2025.", "2025-06-14.md": "Rain.", "2025-06-15.md": "Sun."})

    assert box.agent().found("wedding on 14 June 2025") == ["2025-01-05.md", "2025-06-14.md", "2025-06-15.md"]


def test_a_day_is_found_under_its_heading_in_one_long_journal(box):
    days = [date(2025, 5, 1) + timedelta(number) for number in range(60)]
    entries = (f"## {day}\n\nSwam {number} lengths. {'It may rain at 8. ' * 20}" for number, day in enumerate(days))
    box.write({"Journal.md": "\n\n".join(entries)})

    data = box.agent().data("context_for_query", query="what happened on 8 June 2025?", budget_tokens=150)

    assert "## 2025-06-08\n\nSwam 38 lengths." in data["text"]
    assert box.agent().found("8 June 2025", sort="newest") == ["Journal.md"]


def test_day_and_month_are_settled_by_the_vault_and_else_both_count(box):
    box.write({"2024-10-01.md": "Autumn."})
    agent = box.agent()
    assert agent.data("search_notes", query="10.01.2024")["understood"] == {
        "since": "2024-10-01",
        "until": "2024-10-01",
    }

    box.write({"2024-01-10.md": "Winter."})

    data = agent.data("search_notes", query="10.01.2024")
    assert (data["understood"]["since"], data["understood"]["or"]["since"]) == ("2024-01-10", "2024-10-01")
    assert len(data["results"]) == 2


def test_a_time_that_no_readable_note_is_of_is_said(box):
    box.write({"P/2019-05-05.md": "Secret.", "2025-01-01.md": "A walk."})
    box.rules({"P": {"read": False}})

    reply = box.agent().call("search_notes", query="walk in May 2019")

    assert [hit["path"] for hit in reply["data"]["results"]] == ["2025-01-01.md"]
    assert "No note is dated" in reply["warnings"][0]


@pytest.mark.parametrize("model", ["none", "mini"])
def test_sort_orders_only_the_notes_that_really_match(box, model):
    box.write(DENTIST)
    agent, days = box.agent(model=model), list(DENTIST)

    assert agent.found("dentist", sort="newest") == days[2::-1]
    assert agent.found("dentist in June 2025", sort="newest") == [days[1], days[2], days[0]]
    assert agent.found("dentist walk", sort="oldest") == days[1:3]
    sources = agent.data("context_for_query", query="dentist", sort="oldest")["sources"]
    assert [source["path"] for source in sources] == days[:3]


def test_the_newest_and_the_oldest_are_found_among_more_matches_than_are_fused(box):
    days = [date(2024, 1, 1) + timedelta(number) for number in range(150)]
    box.write({f"{day}.md": "Weight 70 kg." + " Also a walk." * (day in (days[0], days[-1])) for day in days})
    agent = box.agent()

    assert agent.found("weight", sort="newest")[0] == agent.found("my latest weight")[0] == f"{days[-1]}.md"
    assert agent.found("weight", sort="oldest")[0] == agent.found("my first weight")[0] == f"{days[0]}.md"


def test_this_winter_is_the_one_that_holds_today():
    assert find_time("this winter", date(2027, 1, 15)).readings == [(date(2026, 12, 1), date(2027, 2, 28))]


@pytest.mark.parametrize(
    ("today", "query", "since"),
    [
        (date(2027, 1, 2), "this autumn", date(2026, 9, 1)),
        (date(2027, 3, 20), "this winter", date(2026, 12, 1)),
        (date(2027, 3, 20), "this summer", date(2027, 6, 1)),
        (date(2027, 6, 1), "this autumn", date(2027, 9, 1)),
    ],
)
def test_this_season_is_the_one_that_has_just_ended_or_else_this_years(today, query, since):
    assert [period.since for period in find_time(query, today).readings] == [since]


def test_an_order_by_date_keeps_a_match_by_another_languages_stem(box):
    box.write({"2025-03-04.md": "Die Häuser sind nicht groß und wir wohnen mit den Kindern auf dem Land."})
    hits = box.agent().data("search_notes", query="Kind", sort="newest", mode="keyword")["results"]
    assert [hit["path"] for hit in hits] == ["2025-03-04.md"]
