import json

import pytest
import typer
from typer.testing import CliRunner

from tvnn.errors import InputError, NotFoundError
from tvnn.store import Store
from tvnn_cli.commands.models import models

CARD = {"columns": ["flu", "\x1b[31m[bold]rsv"], "horizon": 4}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    for _ in range(2):
        last = store.publish("forecaster", "ili", lambda folder: (folder / "x").touch(), CARD)
    store.publish("classifier", "regimes", lambda folder: None, {}, needs=last.ref)
    return store


def tvnn_models(*arguments, env=None):
    app = typer.Typer()
    app.add_typer(models, name="models")
    result = CliRunner().invoke(
        app, ["models", *map(str, arguments)], env=env, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_list_shows_state_and_keeps_names_as_text(store):
    old, new = store.versions("forecaster")
    (old.path / "x").write_text("changed")
    text = tvnn_models("--store", store.root)
    _, first, second, third = text.splitlines()
    assert str(new.ref) in first and "current" in first
    assert str(old.ref) in second and "damaged" in second
    assert f"reads {new.ref}" in third
    assert "\x1b" not in text and "[bold]rsv" in text


def test_options_work_on_either_side_of_the_subcommand(store, tmp_path):
    env = {"TVNN_STORE": str(tmp_path / "elsewhere")}
    before = tvnn_models("--store", store.root, "--json", "show", "ili", env=env)
    after = tvnn_models("show", "ili", "--store", store.root, "--json", env=env)
    assert before == after
    assert json.loads(after)["columns"] == CARD["columns"]
    assert json.loads(tvnn_models("list", "--json", env=env)) == {"models": []}


def test_rollback_is_one_command(store):
    old, _ = store.refs("forecaster")
    assert str(old) in tvnn_models("rollback", "ili", "--store", store.root)
    assert f"version: {old.version}" in tvnn_models("show", "ili", "--store", store.root)


def test_a_bare_name_does_not_delete_several_versions_unasked(store):
    tvnn_models("remove", "regimes", "--store", store.root)
    with pytest.raises(InputError, match="--all-versions"):
        tvnn_models("remove", "ili", "--store", store.root)
    tvnn_models("remove", "ili", "--all-versions", "--store", store.root)
    with pytest.raises(NotFoundError, match="Stored: none"):
        tvnn_models("show", "ili", "--store", store.root)


def test_a_name_of_both_kinds_needs_the_kind(store):
    store.publish("classifier", "ili", lambda folder: None, {})
    with pytest.raises(InputError, match="--kind"):
        tvnn_models("remove", "ili", "--store", store.root)
    tvnn_models("remove", "ili", "--kind", "classifier", "--store", store.root)
    assert (store.names("forecaster"), store.names("classifier")) == (["ili"], ["regimes"])
