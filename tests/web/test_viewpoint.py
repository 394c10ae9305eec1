"""The console's routes that read notes, under the agents' rules and with bad input."""

import pytest

pytestmark = pytest.mark.slow
FILES = {
    "Scratch/Zanzibar/Plan.md": "---\ntags: [zanzibar]\n---\nThe zanzibar of [[Open]].\n",
    "Scratch/Zanzibar/mark.svg": "<svg/>",
    "Scratch/Zanzibar/ports.csv": "port,days\nZanzibar,3\n",
    "Scratch/Open.md": "![[Plan]] ![[mark.svg]]\n\n```base\nviews: [{type: table}]\n```\n",
}
OPEN = {"path": "Scratch/Open.md"}
ASKED = [
    ("outline", {}),
    ("notes", {"folder": "Scratch"}),
    ("search", {"q": "zanzib"}),
    ("search", {"q": "The .* of", "mode": "regex", "folder": "Scratch"}),
    ("search", {"q": "mark.svg"}),
    ("neighbours", OPEN),
    ("note", OPEN),
    ("note", {"path": "Plan"}),
    ("note", {"path": "ports.csv"}),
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
    assert "zanzibar" not in get("evidence", {"q": "where does the plan lead"}).text.lower()
    picture = {"path": "Scratch/Zanzibar/mark.svg"}
    assert [get("picture", picture | view).status_code for view in ({}, {"view": "agent"})] == [200, 403]

    for wrong in ({"shown": "-1"}, {"sort": "up"}, {"since": "soon"}):
        assert get("notes", wrong).json()["error"]["code"] == "invalid_request"


def test_an_agents_view_has_the_documents_that_the_server_gives_its_agents(box, serve):
    box.write({"ports.csv": "port,days\nZanzibar,3\n"})
    served = serve("serve", "--documents")
    served.write({})
    owner = served.owner()

    for route, query in [("note", {"path": "ports.csv"}), ("search", {"q": "zanzibar", "mode": "exact"})]:
        assert "Zanzibar" in served.http.get(f"/api/{route}", params=query | {"view": "agent"}, headers=owner).text
