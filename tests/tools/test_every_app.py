"""The same reads and edits in a vault of each app."""

from typing import NamedTuple

import pytest


class Vault(NamedTuple):
    config: str
    page: str
    link: str
    tag: str
    indent: str


APPS = {
    "obsidian": Vault(".obsidian/app.json", "proj/plan.md", "[[proj/plan|the plan]]", "work/deep", ""),
    "logseq": Vault("logseq/config.edn", "pages/proj___plan.md", "[[proj/plan]]", "work/deep", "\t"),
    "dendron": Vault("dendron.yml", "proj.plan.md", "[[the plan|proj.plan]]", "work.deep", ""),
}


@pytest.fixture(params=APPS)
def app(request, box):
    app = APPS[request.param]
    box.write({app.config: "{}"})
    return app


def test_a_page_is_read_by_its_link_and_edited_in_its_own_form(box, app):
    steps = f"## Steps\n{app.indent}- [ ] draw #{app.tag}\n{app.indent}- pour ^pour\n"
    box.write({app.page: f"{steps}## Costs\n", "Home.md": f"- see {app.link}\n"})
    agent = box.agent("write")
    assert agent.data("read_note", path=app.link)["path"] == app.page
    assert agent.data("read_note", path=app.page, heading="^pour")["content"].strip() == "- pour ^pour"
    assert [link["path"] for link in agent.data("get_backlinks", path=app.page)["backlinks"]] == ["Home.md"]

    agent.data("append_note", path=app.page, heading="Steps", content="- [ ] cure")
    assert (box.vault / app.page).read_text() == f"{steps}{app.indent}- [ ] cure\n## Costs\n"
    assert [task["text"].split()[0] for task in agent.data("get_tasks")["tasks"]] == ["draw", "cure"]

    agent.data("update_properties", path=app.page, set={"status": "open"})
    agent.data("rename_tag", tag="work", to="job")
    listed = agent.data("list_notes", tags="job", properties={"status": "open"})["notes"]
    assert [note["path"] for note in listed] == [app.page]


@pytest.mark.parametrize("opening", ["- ", "1. ", "> - "])
def test_a_fence_that_opens_a_list_item_ends_where_it_closes(box, app, opening):
    margin = app.indent + opening.replace("-", " ").replace("1.", "  ")
    code = f"{app.indent}{opening}```sh\n{margin}make all\n{margin}```\n\n"
    filler = "".join(f"- Line {count} says that the weather was mild, and little else.\n" for count in range(40))
    box.write({app.page: f"- Build\n{code}{filler}- Prune the quince in winter.\n"})
    text = box.agent().data("context_for_query", query="prune quince", budget_tokens=150)["text"]
    assert "Prune the quince" in text and "```" not in text


def test_a_part_of_long_code_in_a_list_item_is_quoted_between_its_fences(box, app):
    lines = [f"step_{count} = wait_for_the_weather({count})" for count in range(60)]
    lines[30] = "prune(quince)"
    code = "".join(f"{app.indent}  {line}\n" for line in lines)
    box.write({app.page: f"- Build\n{app.indent}- ```py\n{code}{app.indent}  ```\n- After\n"})
    text = box.agent().data("context_for_query", query="prune quince", budget_tokens=150)["text"]
    assert text.index("- ```py") < text.index("prune(quince)") < text.rindex("  ```")


def test_percent_signs_keep_an_edit_out_only_where_they_open_a_comment(box, app):
    box.write({app.page: "%% never closed\n\n- a\n"})
    envelope = box.agent("write").call("append_note", path=app.page, content="- b")
    assert ("error" in envelope) == app.config.startswith(".obsidian")


def test_a_link_in_a_property_is_counted_by_its_target(box, app):
    box.write({app.page: "- x\n", "Home.md": f'---\nsee: "{app.link}"\n---\n'})
    agent = box.agent()
    assert [link["path"] for link in agent.data("get_backlinks", path=app.page)["backlinks"]] == ["Home.md"]
    (value,) = agent.data("list_notes", count_by="see")["counts"]
    assert "the plan" not in value and value.endswith("plan]]")
