import numpy as np
import pytest

from benchmarks import change_points as cases
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.analyse import modes_and_change_points
from tvnn_forecast.analysis.dynamics.break_tests import OperatorFits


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
