import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tvnn
from tests.series import codes
from tvnn.errors import InputError
from tvnn.series.frame import Frame
from tvnn_cli.main import build_app
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one

LEVELS = [0.001, 0.1, 0.5, 0.9, 0.999]
ROWS = np.arange(80)


def table(**columns):
    return pd.DataFrame({"step": range(len(next(iter(columns.values())))), **columns})


def sigmoid(random, size=None):
    return 1 / (1 + np.exp(3 - ROWS[:, None] / 12 + random.normal(0, 0.3, (80, size or 1))))


def shares(random, whole):
    parts = np.exp(random.normal(0, 0.2, (80, 3)).cumsum(axis=0))
    return dict(zip("abc", (whole * parts / parts.sum(axis=1, keepdims=True)).T, strict=True))


TABLES = {
    "count": lambda random: {"y": random.poisson(3, 80)},
    "amount": lambda random: {"titre": 50 * np.exp(-ROWS / 15 + random.normal(0, 0.1, 80))},
    "percent": lambda random: {"cover (%)": 100 * sigmoid(random)[:, 0]},
    "fraction": lambda random: {"viableFraction": sigmoid(random)[:, 0]},
    "binary": lambda random: {"y": random.integers(2, size=80)},
    "total": lambda random: {"y": random.poisson(30 * np.exp(-((ROWS - 40) ** 2) / 400)).cumsum()},
    "share": lambda random: shares(random, random.choice([1, 100])),
}


def assert_possible(kind, values, past):
    """`values` are [..., steps, columns]."""
    ceiling = {"percent": 100, "fraction": 1, "binary": 1, "share": past[-1].sum().round()}
    assert values.min() >= 0 and values.max() <= ceiling.get(kind, np.inf)
    if kind == "total":
        assert values.min() >= past[-1, 0] and (np.diff(values, axis=-2) >= 0).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", TABLES)
def test_no_quantile_mean_or_path_lies_outside_its_kind(kind, seed):
    data = table(**TABLES[kind](np.random.default_rng(seed)))
    [made] = tvnn.forecast(data, 70, quantiles=LEVELS, samples=50).responses
    assert {*made.kinds.values()} == {kind}
    past, quantiles = data.to_numpy()[:, 1:], np.array([*made.quantiles.values()])
    mean, paths = np.array(made.mean), np.array(made.samples)
    for values in quantiles, mean, paths:
        assert_possible(kind, values, past)
    assert (np.diff(quantiles, axis=0) >= 0).all()
    if kind == "binary":
        assert {*quantiles.flat, *paths.flat} == {0, 1} and 0.2 < mean.mean() < 0.8
    if kind == "share":
        np.testing.assert_allclose([mean.sum(axis=1), *paths.sum(axis=2)], past[-1].sum())


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("od600", lambda random: 0.05 + 0.8 * sigmoid(random)[:, 0], "amount"),
        ("cases", lambda random: random.poisson(0.05, 80), "count"),
        ("cases", lambda random: [2, 3, 5, 9, 14, 22, 37, 58, 95, 150], "count"),
        ("cases", lambda random: 2 ** np.arange(16), "count"),
        ("pulse", lambda random: np.append(random.integers(60, 99, 79), 100), "count"),
        ("total_admissions", lambda random: random.poisson(40, 80), "count"),
        ("% of baseline", lambda random: random.uniform(60, 99, 80), "amount"),
        ("share per 100k", lambda random: random.uniform(60, 99, 80), "amount"),
        ("% change", lambda random: random.uniform(1, 9, 80), "signed"),
        ("y", lambda random: random.normal(size=80), "signed"),
        ("y", lambda random: np.minimum(random.integers(96, 102, 80), 100), "percent"),
        ("cum_deaths", lambda random: [50, 58, 70, 69, *range(80, 400, 9)], "total"),
        ("y", lambda random: np.where(ROWS == 60, -1, random.poisson(9, 80)), "count"),
    ],
)
def test_a_kind_is_inferred_from_the_values_and_then_the_name(name, values, kind):
    data = table(**{name: values(np.random.default_rng(0))})
    assert tvnn.forecast(data, 2).kinds == {name: kind}


def test_a_falling_temperature_will_freeze_and_the_same_amount_will_not():
    falling = 18.4 - 0.3 * np.arange(60) + np.random.default_rng(0).normal(0, 0.15, 60)

    def chance(name, **options):
        return tvnn.forecast(table(**{name: falling}), 24, below=0, **options).chances()["any"][0]

    assert chance("air (°C)") > 0.8 and chance("y", kinds={"y": "signed"}) > 0.8
    assert chance("glucose") == chance("air (°C)", kinds={"air (°C)": "amount"}) == 0


def test_the_mean_is_that_of_the_quantiles_and_lies_above_a_skewed_median():
    values = np.exp(np.random.default_rng(0).normal(size=500))
    levels = np.arange(0.01, 1, 0.02)
    made = forecast_one(load_base(), Query(Frame.from_values("y", values), 8, levels))
    np.testing.assert_allclose(made.mean, made.quantiles.mean(axis=0), rtol=0.1)
    assert (made.mean > 1.2 * made.values).all()


def test_an_inferred_limit_that_acts_gets_a_notice_and_a_given_one_does_not():
    data = table(**{"cover (%)": np.linspace(40, 99, 40)})
    assert "kind_inferred" in codes(tvnn.forecast(data, 9))
    assert "kind_inferred" not in codes(tvnn.forecast(data, 9, kinds={"cover (%)": "percent"}))
    assert tvnn.forecast(data, 9, kinds={"cover (%)": "amount"}).forecast.to_numpy().max() > 100


def test_a_kind_must_be_known_and_name_a_column():
    data = table(y=ROWS)
    with pytest.raises(InputError, match="`kinds` names 'x'"):
        tvnn.forecast(data, 2, kinds={"x": "count"})
    with pytest.raises(InputError, match="count, amount, signed"):
        tvnn.forecast(data, 2, kinds={"y": "ratio"})


def test_the_client_and_the_command_line_set_a_kind(client, tmp_path):
    data = table(y=np.linspace(0.4, 0.99, 40))
    assert client.forecast(data, 9, kinds={"y": "fraction"}).mean["y"].max() <= 1
    data.to_csv(tmp_path / "y.csv", index=False)
    arguments = [str(tmp_path / "y.csv"), "--horizon", "9", "--kind", "y=Fraction", "--json"]
    answer = json.loads(CliRunner().invoke(build_app(), ["forecast", *arguments]).stdout)
    assert answer["kinds"] == {"y": "fraction"} and answer["quantiles"]["0.9"][-1] == [1]
