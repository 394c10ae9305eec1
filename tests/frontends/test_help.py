import re

import pytest
import typer

from brain.cli import main
from brain.cli.app import app
from brain.cli.plain_values import PlainValues


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        main([*words, "--help"])
    return capsys.readouterr().out


def test_help_shows_every_option_whole_and_no_python_type(capsys):
    overview = help_of(capsys)
    commands = re.findall(r"(?m)^  ([a-z]+)  ", overview)
    assert {"search", "setup", "undo"} <= set(commands)
    assert "\nChanges:\n" in overview
    for text in (overview, help_of(capsys, "skills", "install"), *(help_of(capsys, name) for name in commands)):
        assert not re.search(r"<[a-z]|…|\[\[", text), text
    assert "--vault, --vault-dir, --notes-dir DIR" in help_of(capsys, "search")


def converted(parameter, value, context):
    try:
        return parameter.get_runtime_param().coerce(value, param=parameter, ctx=context)
    except typer.BadParameter as error:
        return f"refused: {error}"


def test_a_plain_value_gives_what_typer_would_make_of_it(capsys):
    help_of(capsys)
    texts = ["7", "007", "0", "51", "99999", "-1", "٧", "1_0", "", " x", "keyword", "KEYWORD", "read", "\udcff"]
    for command in typer.main.get_command(app).commands.values():
        context = typer.Context(command)
        for parameter in command.params:
            is_list = parameter.multiple or parameter.nargs == -1
            values = [None, parameter.default, *([(), tuple(texts), ["a"]] if is_list else texts)]
            expected = [converted(parameter, value, context) for value in values]
            PlainValues(parameter)
            assert [converted(parameter, value, context) for value in values] == expected, parameter.name


def test_a_search_imports_no_library_that_it_does_not_need(box, monkeypatch):
    box.write({"Bread.md": "Feed the sourdough."})
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = box.run("search", "sourdough", "-n", "3", "--mode", "keyword", "--scope", "/")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Bread.md" in done.stdout
    assert "typer" in imported
    assert not imported & {"pydantic", "tantivy", "numpy", "mcp", "rich"}
