import numpy as np
import pytest

from benchmarks import change_points as cases
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.analyse import modes_and_change_points
from tvnn_forecast.analysis.dynamics.break_tests import OperatorFits
from tvnn_forecast.analysis.dynamics.change_points import find_regimes
from tvnn_forecast.analysis.dynamics.standardised import Standardised
from tvnn_forecast.analysis.dynamics.steps import find_steps


@pytest.mark.parametrize(
    ("name", "changes"), [("drift", range(300, 3000, 300)), ("proteomics", [])]
)
def test_the_reference_files(shared_data, name, changes):
    values = np.loadtxt(shared_data / "benchmark" / f"{name}.csv", delimiter=",", skiprows=1)
    _, found, false = cases.score((values[:, 1:], changes))
    assert found >= len(changes) - 2
    assert false <= 1


@pytest.mark.parametrize(("noise", "columns"), [(0, 3), (0.03, 2), (0.1, 3), (0.1, 1)])
def test_jumps_in_period_are_found(noise, columns):
    for seed in range(200, 203):
        _, found, false = cases.score(cases.oscillator(np.random.default_rng(seed), noise, columns))
        assert found >= 8
        assert false <= 1


@pytest.mark.parametrize("make", [cases.memory_switch, cases.level_shift])
def test_jumps_in_memory_and_level_are_found(make):
    changes, found, false = cases.score(make(np.random.default_rng(200)))
    assert (found, false) == (changes, 0)


@pytest.mark.parametrize("make", [cases.noisy_pendulum, cases.heavy_tails, cases.random_walk])
def test_an_unchanging_system_has_none(make):
    assert sum(cases.score(make(np.random.default_rng(seed)))[2] for seed in range(200, 205)) <= 1


def test_a_change_is_dated_on_the_users_axis_after_a_gap():
    values, _ = cases.oscillator(np.random.default_rng(200), 0.03, regimes=2)
    days = (np.datetime64("2020-01-01") + np.arange(600)).astype(str)
    kept = np.r_[0:100, 160:600]
    series = Series(columns=list("abc"), values=values[kept].tolist(), time=days[kept].tolist())
    (point,) = modes_and_change_points(Frame.from_series(series)[0])[1]
    assert days[295] <= point <= days[305]


def test_a_columns_long_gap_is_no_regime():
    values, _ = cases.oscillator(np.random.default_rng(200), 0.03, rows=1200, regimes=1)
    values[400:700, 1] = np.nan
    assert modes_and_change_points(Frame.from_values("abc", values))[1] == []


def test_a_short_series_is_not_searched_and_says_so():
    _, points, notices = modes_and_change_points(Frame.from_values("a", np.sin(np.arange(40))))
    assert points == []
    assert "too_short_for_change_points" in [notice.code for notice in notices]


def test_the_gain_under_no_change_has_the_mean_of_its_chi_square():
    random = np.random.default_rng(0)
    fits = OperatorFits(random.normal(size=(40_000, 5)), random.normal(size=(40_000, 2)), block=4)
    starts = np.arange(0, 10_000, 20)
    assert fits.split_gain(starts, starts + 10, starts + 20).mean() == pytest.approx(10, rel=0.07)


def regimes_of(values):
    return find_regimes(Standardised.of(cases.frame_of(values)))


@pytest.mark.parametrize("size", [4, 30, 1e3, 1e6, -1e9])
@pytest.mark.parametrize("rows", [64, 200, 5000])
def test_a_step_of_any_size_is_found_at_its_row(size, rows):
    values = np.random.default_rng(0).normal(size * (np.arange(rows) >= rows // 2))
    assert regimes_of(values) == {0: 0, rows // 2: 1}


@pytest.mark.parametrize("name", [name for name in cases.STEPS if "1 SD" not in name])
def test_steps_in_level_and_rate_are_found(name):
    scores = [cases.score(cases.CASES[name](np.random.default_rng(seed))) for seed in range(5)]
    changes, found, false = np.sum(scores, axis=0)
    assert found >= 0.8 * changes and false == 0


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_level_that_returns_is_the_same_regime(noise):
    values = np.random.default_rng(0).normal(np.repeat([5, 11, 2, 5, 11], 50), noise)
    assert regimes_of(values) == {0: 0, 50: 1, 100: 2, 150: 0, 200: 1}


@pytest.mark.parametrize(
    "background",
    [np.sin(np.arange(300) / 4), np.linspace(0, -10, 300), np.zeros((300, 30))],
    ids=["wave", "trend", "one of thirty columns"],
)
def test_a_step_is_found_on_a_background(background):
    values = np.random.default_rng(0).normal(background, 0.2).reshape(300, -1)
    values[180:, -1] += 5
    assert regimes_of(values) == {0: 0, 180: 1}


def test_a_large_step_hides_no_change_of_period():
    values, _ = cases.oscillator(np.random.default_rng(200), 0.03, columns=1, regimes=2)
    values[450:] += 1000
    assert list(regimes_of(values)) == pytest.approx([0, 300, 450], abs=8)


def test_a_gap_in_a_trend_is_no_step_but_a_step_in_a_gap_is_one():
    rows = np.arange(300.0)
    noise = np.random.default_rng(0).normal(size=300)
    noise[100:200] = np.nan
    assert modes_and_change_points(cases.frame_of(noise + rows / 5))[1] == []
    assert modes_and_change_points(cases.frame_of(noise + 20 * (rows > 150)))[1] == [200]


@pytest.mark.parametrize(
    "values",
    [np.arange(600) // 25 % 2, np.arange(600) % 140, np.round(np.linspace(0, 15, 600))],
    ids=["square wave", "sawtooth", "rounded line"],
)
def test_jumps_that_belong_to_a_cycle_or_to_rounding_are_no_steps(values):
    assert find_steps(((values - values.mean()) / values.std())[:, None], np.arange(600)) == []


@pytest.mark.parametrize("name", [*cases.NOISE, "exponential growth", "sine wave"])
def test_noise_and_smooth_curves_have_no_steps(name):
    runs = [cases.UNCHANGING[name](np.random.default_rng(seed)) for seed in range(20)]
    assert sum(cases.score(run)[2] for run in runs) == 0
