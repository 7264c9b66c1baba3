"""Tuning on the descriptor: windows, whole cases, and new subjects."""

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.pattern.made_up import efforts
from tvnn.errors import InputError

QUICK = {"base": "compact", "steps": 60, "refit": False, "label_column": "state"}


def people(seeds, backwards=()):
    """Each has a level of their own. For those in `backwards`, the slow wave is the running."""
    tables = [
        efforts(seed, 600, level=10 * seed).assign(id=f"P{at}") for at, seed in enumerate(seeds)
    ]
    for at in backwards:
        tables[at]["state"] = tables[at]["state"].map({"run": "rest", "rest": "run"})
    return pd.concat(tables)


def beats(seed, count=30):
    """Cases of 40 to 50 rows, whose one bump comes early or late."""
    random, tables = np.random.default_rng(seed), []
    for case in range(count):
        time, late = np.linspace(0, 1, random.integers(40, 51)), case % 2
        values = random.normal(np.exp(-np.square((time - 0.35 - 0.3 * late) / 0.1)), 0.1)
        tables.append(pd.DataFrame({"id": f"c{case}", "step": range(len(time)), "x": values}))
        tables[-1]["state"] = ("early", "late")[late]
    return pd.concat(tables)


def test_windows_are_labelled_with_no_forecaster_and_progress_never_stalls(tmp_path):
    steps = []
    options = QUICK | {"store": tmp_path, "progress": lambda done, stage: steps.append(done)}
    tuned = tvnn.finetune(efforts(0), name="effort", **options)
    assert steps == sorted(steps) and np.diff([0, *steps, 1]).max() < 0.2
    assert tuned.card.window <= 32 and tuned.card.new_subjects is None
    # vLLM would take any other such file for weights, and fail to start.
    assert [file.name for file in tuned.stored.path.glob("*.safetensors")] == ["model.safetensors"]
    table = efforts(1)
    labels = tvnn.classify(table, tuned).to_frame()
    assert (
        labels["label"] == table["state"].to_numpy()[(labels["start"] + labels["end"]) // 2]
    ).mean() > 0.9
    with pytest.raises(InputError, match="was tuned on windows of"):
        tvnn.classify(table, tuned, window=100)
    with pytest.raises(InputError, match="lacks 1 column: 'pulse'"):
        tvnn.classify(table.rename(columns={"pulse": "other"}), tuned)
    with pytest.raises(InputError, match="the series itself"):
        tvnn.classify(tvnn.dynamics(table[["pulse"]]).matrices, tuned)


def test_a_faint_slow_difference_gets_a_long_window(tmp_path):
    rows = np.arange(9000)
    loud = rows // 750 % 2 == 1
    values = np.random.default_rng(0).normal(0, np.where(loud, 1.3, 1))
    table = pd.DataFrame({"x": 50 + values, "state": np.where(loud, "loud", "quiet")})
    assert (
        tvnn.finetune(table, name="faint", store=tmp_path, **QUICK | {"steps": 1}).card.window >= 64
    )


def test_cases_with_one_label_are_read_whole(tmp_path):
    tuned = tvnn.finetune(beats(0), name="beat", id_column="id", store=tmp_path, **QUICK)
    test = beats(1, 10)
    labels = tvnn.classify(test, tuned, id_column="id").to_frame().set_index("id")
    cases = test.groupby("id").last()
    assert labels["label"].to_dict() == cases["state"].to_dict()
    assert labels["end"].to_dict() == cases["step"].to_dict() and not labels["start"].any()


def test_a_wide_table_is_read_through_its_components(tmp_path):
    table, random = efforts(0), np.random.default_rng(0)
    wide = pd.DataFrame({f"g{at}x": random.normal(table["pulse"], 0.3) for at in range(40)})
    wide["state"] = table["state"]
    tuned = tvnn.finetune(wide, name="wide", window=48, store=tmp_path, **QUICK)
    assert tuned.card.report.f1 > 0.8 and len(tvnn.classify(wide, tuned).patterns) == 25


def test_new_subjects_get_their_own_score_and_calibration(tmp_path):
    known = people([0, 1], backwards=[1])
    options = QUICK | {"steps": 150, "window": 32, "id_column": "id", "store": tmp_path}
    tuned = tvnn.finetune(known, name="effort", **options)
    later, new = tuned.card.report.f1, tuned.card.new_subjects.scores.f1
    assert later > 0.8 > 0.6 > new and f"{new:.3f} on new subjects (2 held" in tuned.to_text()

    def answer(table):
        result = tvnn.classify(table, tuned, id_column="id")
        confidence = np.mean([max(each.probabilities.values()) for each in result.patterns])
        return result.f1, {each.new_subject for each in result.patterns}, confidence > 0.7

    assert answer(known) == (later, {False}, True)
    assert answer(known.assign(id="Q" + known["id"])) == (new, {True}, False)
    assert answer(people([1, 0])) == (new, {True}, False)  # Other people under the same ids.
