import numpy as np
import pytest

from benchmarks.change_points import epidemics
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table
from tvnn_forecast.analysis.dynamics.analyse import modes_and_change_points
from tvnn_forecast.inference.components import leading_directions


def frame_of(values):
    table = np.asarray(values, dtype=float).reshape(len(values), -1)
    return Frame.from_values([f"c{index}" for index in range(table.shape[1])], table)


def modes_of(values):
    return modes_and_change_points(frame_of(values))[0]


def wave(rows, period, peak=0.0):
    return np.cos(2 * np.pi * (np.arange(rows) - peak) / period)


@pytest.mark.parametrize("repeats", [2, 10, 600])
def test_a_pattern_of_four_has_period_four(repeats):
    (mode,) = modes_of([0, 1, 0, -1] * repeats)
    assert mode.period == pytest.approx(4)
    assert mode.growth_rate == pytest.approx(0, abs=1e-6)
    assert mode.share == pytest.approx(1, abs=1e-3)
    assert mode.loadings[0].amplitude == pytest.approx(1, abs=1e-3)
    assert mode.loadings[0].peak == pytest.approx(1, abs=0.01)


def test_alternating_values_have_period_two():
    (mode,) = modes_of([3, 1] * 20)
    assert (mode.period, mode.loadings[0].amplitude) == pytest.approx((2, 1), abs=1e-3)


def test_doubling_from_a_baseline_is_a_trend_at_the_rate_log_two():
    (mode,) = modes_of(1000 + 2.0 ** np.arange(20))
    assert mode.period is None
    assert mode.growth_rate == pytest.approx(np.log(2))


@pytest.mark.parametrize("seed", range(10))
def test_a_noisy_wave_gives_back_its_period_growth_and_phases(seed):
    random = np.random.default_rng(seed)
    period, rate = random.uniform(5, 40), random.uniform(-0.01, 0.01)
    peaks = random.uniform(0.1, 0.9, 3) * period
    envelope = np.exp(rate * (np.arange(240) - 120))[:, None]
    clean = np.column_stack([wave(240, period, peak) for peak in peaks]) * envelope
    mode = modes_of(random.normal(clean, 0.1) * [1, 1e-9, 1e12])[0]
    assert mode.period == pytest.approx(period, rel=0.01)
    assert mode.growth_rate == pytest.approx(rate, abs=1e-3)
    found = {loading.column: loading for loading in mode.loadings}
    assert [found[f"c{i}"].peak for i in range(3)] == pytest.approx(peaks, abs=0.04 * period)
    assert found["c2"].amplitude / found["c1"].amplitude == pytest.approx(1e21, rel=0.1)


def test_periods_and_rates_are_in_the_users_time_unit():
    values = wave(200, 12) * np.exp(-0.01 * np.arange(200))
    times = (np.datetime64("2025-01-01T00:00") + np.arange(200) * np.timedelta64(5, "m")).astype(
        str
    )
    series = Series(columns=["x"], values=values[:, None].tolist(), time=times.tolist())
    frame = Frame.from_series(series)[0]
    mode = modes_and_change_points(frame)[0][0]
    assert frame.axis.step.unit == "minute"
    assert (mode.period, mode.period_rows) == pytest.approx((60, 12))
    assert mode.growth_rate == pytest.approx(-0.002)


def test_loadings_pick_the_rhythmic_genes_out_of_thousands():
    random = np.random.default_rng(0)
    values = random.normal(0, 0.5, (36, 5000))
    values[:, :300] += np.column_stack([wave(36, 12, peak) for peak in random.uniform(0, 12, 300)])
    mode = modes_of(values)[0]
    assert mode.period == pytest.approx(12, abs=0.5)
    assert len(mode.loadings) == 5000
    assert sum(int(loading.column[1:]) < 300 for loading in mode.loadings[:300]) >= 285


def test_a_long_series_shows_fast_and_slow_cycles_with_no_growth():
    periods = [19, 1440, 9000]
    clean = np.column_stack([wave(40_000, period) for period in periods])
    modes = modes_of(np.random.default_rng(0).normal(clean, 0.5))
    assert sorted(mode.period for mode in modes) == pytest.approx(periods, rel=0.01)
    assert max(abs(mode.growth_rate) for mode in modes) < 1e-5


def test_no_window_crosses_a_long_gap():
    values = wave(400, 17)
    values[150:200] = np.nan
    (mode,) = modes_of(values)
    assert (mode.period, mode.share) == pytest.approx((17, 1), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_four_unequal_outbreaks_have_a_yearly_cycle(seed):
    counts = epidemics(np.random.default_rng(seed))[0][:230]
    assert modes_of(counts)[0].period == pytest.approx(52, abs=4)


def test_noise_and_constants_have_no_modes():
    for values in (np.random.default_rng(0).normal(size=(300, 4)), np.full((50, 2), 0.1)):
        modes, _, notices = modes_and_change_points(frame_of(values))
        assert modes == []
        assert "no_modes" in [notice.code for notice in notices]


def test_one_turn_is_reported_with_a_caution():
    values = np.column_stack([wave(24, 24, peak) for peak in range(0, 24, 3)])
    modes, _, notices = modes_and_change_points(frame_of(values))
    assert modes[0].period == pytest.approx(24)
    assert "few_cycles" in [notice.code for notice in notices]


@pytest.mark.parametrize("seed", range(60))
def test_awkward_series_give_finite_answers(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([1, 2, 7, 9, 20, 70, 220]), random.choice([1, 2, 6])
    values = [
        random.poisson(0.03, shape),
        random.normal(size=shape).cumsum(axis=0) * 1e95,
        random.standard_cauchy(shape) * 1e-200,
        np.arange(shape[0])[:, None] > random.integers(0, shape[0], shape[1]),
        np.arange(shape[0])[:, None] ** random.integers(0, 4, shape[1]),
    ][seed % 5].astype(float)
    values[random.random(shape) < random.choice([0, 0, 0.2, 0.9])] = np.nan
    modes, points, _ = modes_and_change_points(frame_of(values))
    assert sum(mode.share for mode in modes) <= 1 + 1e-9
    assert points == sorted(set(points))
    for mode in modes:
        numbers = [(each.weight, each.amplitude, each.peak or 0) for each in mode.loadings]
        assert np.isfinite([mode.growth_rate, *mode.eigenvalue, *np.ravel(numbers)]).all()


def test_the_sketched_decomposition_agrees_with_the_full_one():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(300, 5)) @ random.normal(size=(5, 200))
    matrix += random.normal(0, 0.1, matrix.shape)
    energies, directions = leading_directions(matrix, 5)
    _, singular, exact = np.linalg.svd(matrix)
    assert energies == pytest.approx(singular[:5] ** 2)
    assert np.abs(exact[:5] @ directions) == pytest.approx(np.eye(5), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "period"), [("circadian_mouse_liver", 24), ("yeast_metabolic_cycle", 12)]
)
def test_real_rhythms(shared_data, name, period):
    path = shared_data / "series" / f"{name}_genes_in_rows.csv"
    (frame,) = read_table(path, ReadOptions(transpose=True)).frames
    assert modes_and_change_points(frame)[0][0].period == pytest.approx(period, abs=0.5)
