"""The same reads and edits, in each app's own spelling. Every app must give the same answers."""

from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Spelling:
    config: dict
    file: str
    """The path of a page, whose levels stand for `{}`."""
    file_level: str
    link_level: str
    tag_level: str
    labelled_link: str
    head: str
    block: str
    task: str
    day: str
    plan: str
    """The path of the page that `plan_link` leads to."""
    plan_link: str
    indent: str = ""
    """It stands before a list item below a heading."""
    has_percent_comments: bool = False

    def path(self, page):
        return self.file.format(page.replace("/", self.file_level))

    def link(self, page, label=""):
        target = page.replace("/", self.link_level)
        return self.labelled_link.format(target=target, label=label) if label else f"[[{target}]]"

    def tag(self, name):
        return name.replace("/", self.tag_level)

    def page(self, status, *lines):
        return self.head.format(status) + "".join(self.block.format(line) for line in lines)


APPS = {
    "Obsidian": Spelling(
        config={".obsidian/daily-notes.json": {"folder": "Days"}},
        file="Notes/{}.md",
        file_level="/",
        link_level="/",
        tag_level="/",
        labelled_link="[[{target}|{label}]]",
        head="---\nstatus: {}\n---\n",
        block="{}\n\n",
        task="- [ ] order seeds 📅 2026-03-01\n",
        day="Days/2026-03-02.md",
        plan="proj/plan.md",
        plan_link="[[proj/plan|the plan]]",
        has_percent_comments=True,
    ),
    "Logseq": Spelling(
        config={"logseq/config.edn": "{}"},
        file="pages/{}.md",
        file_level="___",
        link_level="/",
        tag_level="/",
        labelled_link="[{label}]([[{target}]])",
        head="status:: {}\n\n",
        block="- {}\n",
        task="- TODO order seeds\n  DEADLINE: <2026-03-01 Sun>\n",
        day="journals/2026_03_02.md",
        plan="pages/proj___plan.md",
        plan_link="[[proj/plan]]",
        indent="\t",
    ),
    "Dendron": Spelling(
        config={"dendron.yml": ""},
        file="{}.md",
        file_level=".",
        link_level=".",
        tag_level=".",
        labelled_link="[[{label}|{target}]]",
        head="---\nid: x\nstatus: {}\n---\n",
        block="{}\n\n",
        task="- [ ] order seeds 📅 2026-03-01\n",
        day="daily.journal.2026.03.02.md",
        plan="proj.plan.md",
        plan_link="[[the plan|proj.plan]]",
    ),
}


@pytest.fixture(params=APPS)
def app(request, box):
    app = APPS[request.param]
    box.write(app.config)
    return app


def paths(rows):
    return sorted({row["path"] for row in rows})


def test_reads_and_edits_mean_the_same_in_every_app(box, approved, contents, app):
    garden, beds, index = map(app.path, ("garden", "garden/beds", "index"))

    def index_page(top, tag):
        links = f"See {app.link(top)} and {app.link(f'{top}/beds', 'the beds')}."
        return app.page("done", links, f"Filed under #{app.tag(tag)} today.", "`[[garden]] #home` is code.")

    box.write({garden: app.page("active", "## Soil", "Compost feeds the rhubarb.") + app.task})
    box.write({beds: app.page("active", "Four raised beds."), index: index_page("garden", "home/yard")})
    at_first = contents(box.vault)
    agent = box.agent("write")

    assert agent.found("rhubarb") == [garden]
    assert "Compost feeds the rhubarb." in agent.data("context_for_query", query="rhubarb compost")["text"]
    assert agent.data("read_note", path=app.link("garden/beds"))["path"] == beds
    assert "rhubarb" in agent.data("read_note", path=garden, heading="Soil")["content"]
    assert paths(agent.data("list_notes", properties={"status": "active"})["notes"]) == sorted([garden, beds])
    assert paths(agent.data("list_notes", tags=["home"])["notes"]) == [index]
    assert paths(agent.data("get_backlinks", path=beds)["backlinks"]) == [index]
    assert [(task["path"], task["due"]) for task in agent.data("get_tasks")["tasks"]] == [(garden, "2026-03-01")]
    assert agent.data("find_broken_links")["total"] == 0
    assert agent.data("delete_note", path=beds, dry_run=True)["broken"] == [index]

    changes = []

    def change(tool, /, **arguments):
        reply = agent.data(tool, **arguments)
        assert not reply.get("skipped") and not reply.get("broken")
        changes.append(reply["change_id"])
        return reply

    change("edit_note", path=garden, old_text="rhubarb", new_text="quince")
    assert (agent.found("quince"), agent.found("rhubarb")) == ([garden], [])
    change("update_properties", path=beds, set={"status": "done"})
    assert (box.vault / beds).read_text() == app.page("done", "Four raised beds.")
    assert change("append_note", daily="2026-03-02", content=f"Dug {app.link('garden/beds')}.")["path"] == app.day
    assert paths(agent.data("list_notes", since="2026-03-02", until="2026-03-02")["notes"]) == [app.day]

    change("rename_tag", tag="home", to="house")
    change("move_note", path=garden, to=app.path("plot"))
    assert (box.vault / index).read_text() == index_page("plot", "house/yard")
    assert paths(agent.data("get_backlinks", path=app.path("plot/beds"))["backlinks"]) == sorted([index, app.day])
    assert agent.data("find_broken_links")["total"] == 0

    change("delete_note", **approved(agent, "delete_note", path=app.path("plot/beds"), redirect_to=app.path("plot")))
    assert paths(agent.data("get_backlinks", path=app.path("plot"))["backlinks"]) == sorted([index, app.day])
    assert agent.data("find_broken_links")["total"] == 0

    for change_id in reversed(changes):
        agent.data("undo_change", change_id=change_id)
    assert contents(box.vault) == at_first


def test_a_page_is_read_by_its_link_and_edited_in_its_own_form(box, app):
    steps = f"## Steps\n{app.indent}- [ ] draw #{app.tag('work/deep')}\n{app.indent}- pour ^pour\n"
    box.write({app.plan: f"{steps}## Costs\n", "Home.md": f"- see {app.plan_link}\n"})
    agent = box.agent("write")
    assert agent.data("read_note", path=app.plan_link)["path"] == app.plan
    assert agent.data("read_note", path=app.plan, heading="^pour")["content"].strip() == "- pour ^pour"
    assert [link["path"] for link in agent.data("get_backlinks", path=app.plan)["backlinks"]] == ["Home.md"]

    agent.data("append_note", path=app.plan, heading="Steps", content="- [ ] cure")
    assert (box.vault / app.plan).read_text() == f"{steps}{app.indent}- [ ] cure\n## Costs\n"
    assert [task["text"].split()[0] for task in agent.data("get_tasks")["tasks"]] == ["draw", "cure"]

    agent.data("update_properties", path=app.plan, set={"status": "open"})
    agent.data("rename_tag", tag="work", to="job")
    listed = agent.data("list_notes", tags="job", properties={"status": "open"})["notes"]
    assert [note["path"] for note in listed] == [app.plan]


@pytest.mark.parametrize("opening", ["- ", "1. ", "> - "])
def test_a_fence_that_opens_a_list_item_ends_where_it_closes(box, app, opening):
    margin = app.indent + opening.replace("-", " ").replace("1.", "  ")
    code = f"{app.indent}{opening}```sh\n{margin}make all\n{margin}```\n\n"
    filler = "".join(f"- Line {count} says that the weather was mild, and little else.\n" for count in range(40))
    box.write({app.plan: f"- Build\n{code}{filler}- Prune the quince in winter.\n"})
    text = box.agent().data("context_for_query", query="prune quince", budget_tokens=150)["text"]
    assert "Prune the quince" in text and "```" not in text


def test_a_part_of_long_code_in_a_list_item_is_quoted_between_its_fences(box, app):
    lines = [f"step_{count} = wait_for_the_weather({count})" for count in range(60)]
    lines[30] = "prune(quince)"
    code = "".join(f"{app.indent}  {line}\n" for line in lines)
    box.write({app.plan: f"- Build\n{app.indent}- ```py\n{code}{app.indent}  ```\n- After\n"})
    text = box.agent().data("context_for_query", query="prune quince", budget_tokens=150)["text"]
    assert text.index("- ```py") < text.index("prune(quince)") < text.rindex("  ```")


def test_percent_signs_keep_an_edit_out_only_where_they_open_a_comment(box, app):
    box.write({app.plan: "%% never closed\n\n- a\n"})
    envelope = box.agent("write").call("append_note", path=app.plan, content="- b")
    assert ("error" in envelope) == app.has_percent_comments


def test_a_link_in_a_property_is_counted_by_its_target(box, app):
    box.write({app.plan: "- x\n", "Home.md": f'---\nsee: "{app.plan_link}"\n---\n'})
    agent = box.agent()
    assert [link["path"] for link in agent.data("get_backlinks", path=app.plan)["backlinks"]] == ["Home.md"]
    (value,) = agent.data("list_notes", count_by="see")["counts"]
    assert "the plan" not in value and value.endswith("plan]]")
