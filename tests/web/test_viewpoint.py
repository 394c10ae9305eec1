"""The console's routes that read notes, under the agents' rules and with bad input."""

import pytest

pytestmark = pytest.mark.slow
FILES = {
    "Scratch/Zanzibar/Plan.md": "---\ntags: [zanzibar]\n---\nThe zanzibar of [[Open]].\n",
    "Scratch/Zanzibar/mark.svg": "<svg/>",
    "Scratch/Open.md": "![[Plan]] ![[mark.svg]]\n\n```base\nviews: [{type: table}]\n```\n",
}
OPEN = {"path": "Scratch/Open.md"}
ASKED = [
    ("outline", {}),
    ("notes", {"folder": "Scratch"}),
    ("search", {"q": "zanzib"}),
    ("search", {"q": "The .* of", "mode": "regex", "folder": "Scratch"}),
    ("neighbours", OPEN),
    ("note", OPEN),
    ("note", {"path": "Plan"}),
    ("base", OPEN | {"name": "block 1", "shown": 200}),
]


def test_no_route_shows_an_agents_view_what_it_may_not_read(served):
    def get(route, query):
        return served.http.get(f"/api/{route}", params=query, headers=owner)

    served.box.rules({"Scratch/Zanzibar": {"read": False}})
    served.write(FILES)
    owner = served.owner()
    moved = {"path": "Gone.md", "revision": get("note", {"path": "Plan"}).json()["revision"]}

    for route, query in [*ASKED, ("note", moved)]:
        assert "zanzibar" in get(route, query).text.lower(), (route, query)
        assert "zanzibar" not in get(route, query | {"view": "agent"}).text.lower(), (route, query)
    picture = {"path": "Scratch/Zanzibar/mark.svg"}
    assert [get("picture", picture | view).status_code for view in ({}, {"view": "agent"})] == [200, 403]

    for wrong in ({"shown": "-1"}, {"sort": "up"}, {"since": "soon"}):
        assert get("notes", wrong).json()["error"]["code"] == "invalid_request"


def test_a_long_text_file_says_that_it_goes_on(served):
    served.write({"Scratch/long.txt": "A line of words.\n" * 5000, "Scratch/short.txt": "A line."})
    owner = served.owner()
    for name, goes_on in (("long", True), ("short", False)):
        shown = served.http.get("/api/note", params={"path": f"Scratch/{name}.txt"}, headers=owner).text
        assert "A line" in shown and ("The text goes on" in shown) == goes_on
