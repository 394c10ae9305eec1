"""`[models]` in config.toml gives a vault a model of its own."""

import json

import pytest

from brain.base.errors import BrainError
from brain.base.settings import read_settings
from brain.models import ModelConfig


def config_of(box, text):
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text(text.replace("VAULT", json.dumps(str(box.vault))[1:-1]), encoding="utf-8")
    return ModelConfig(box.vault, box.places, lambda: read_settings(box.places))


def test_a_vault_runs_its_own_model(box):
    config_of(box, 'model = "english"\n[models]\n"VAULT/" = "None"\n"VAULT/../Misspelt" = "mini"')

    state = box.engine("").ask("status")

    assert state["model"] == "none"
    assert any("Misspelt, which is no folder" in notice for notice in state["notices"])


def test_its_own_model_goes_ahead_of_an_endpoint_and_behind_the_variable(box):
    endpoint = '[endpoint]\nurl = "https://models.example/v1"\nmodel = "large"\nvaults = ["VAULT"]\n'
    config = config_of(box, f'{endpoint}[models]\n"VAULT" = "mini"')

    own = config.model_settings("")

    assert (own.model, own.endpoint) == ("mini", None)
    assert config.model_settings("none").model == "none"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('models = "mini"', "must be a table"),
        ('[models]\nNotes = "mini"', "whole path"),
        ('[models]\n"VAULT" = 3', "a model in quotes"),
        ('[models]\n"VAULT" = "mini"\n"VAULT/" = "none"', "twice"),
        ('[models]\n"VAULT" = "mini"\nidle_minutes = 3', "move it above"),
        ('[models]\n"VAULT" = "minni"', "minni"),
    ],
)
def test_a_wrong_table_names_its_cause(box, text, cause):
    with pytest.raises(BrainError, match=cause):
        config_of(box, text).model_settings("")
