import re

import numpy as np
import pytest

import tvnn
from benchmarks import change_points as cases
from tvnn_forecast.analysis.dynamics.description import describe
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_forecast.analysis.dynamics.standardised import Standardised

TIME = np.linspace(0, 1, 240)


def described(values, noise=0.0):
    noisy = np.random.default_rng(0).normal(values, noise)
    return describe_regimes([cases.frame_of(noisy)]).response.regimes


@pytest.mark.parametrize(
    ("values", "words", "levels"),
    [
        (100 - 90 * np.exp(-5 * TIME), "rises from N to N", [10, 99]),
        (100 - 5 * np.exp(2.5 * TIME), "falls from N to N", [95, 39]),
        (10 + 80 * np.sin(2.5 * TIME), "rises from N to N, then falls to N", [10, 90, 58]),
        (90 - 80 * np.sin(2.5 * TIME), "falls from N to N, then rises to N", [90, 10, 42]),
    ],
)
def test_a_trend_is_described_by_where_its_level_goes(values, words, levels):
    frame = cases.frame_of(np.random.default_rng(0).normal(values, 0.5))
    [regime] = describe(frame, Standardised.of(frame), {"whole": [slice(0, len(values))]})
    found = re.match(rf"'c0' {words.replace('N', '([0-9.]+)')}\.", regime.description)
    assert [float(each) for each in found.groups()] == pytest.approx(levels, abs=3)


def test_a_cycle_on_a_trend_has_both():
    [regime] = described(np.sin(2 * np.pi * np.arange(480) / 24) + np.linspace(4, 0, 480), 0.1)
    assert regime.description.startswith("A cycle of 24 rows, steady in size. 'c0' falls from")


def test_a_train_of_spikes_has_its_period():
    beats = np.random.default_rng(0).normal(np.arange(20, 600, 48), 0.5)
    [regime] = described(np.exp(-np.square(np.arange(600) - beats[:, None]) / 2).sum(axis=0), 0.03)
    assert regime.period == pytest.approx(48, abs=1)


def test_each_side_of_a_step_is_high_or_low_and_has_no_trend():
    high, low = (each.description for each in described(np.repeat([120, 60], 100), 2))
    assert high.startswith("No cycle or trend stands out. 'c0' is high, with a mean of 120.")
    assert low.startswith("No cycle or trend stands out. 'c0' is low, with a mean of 60.")


@pytest.mark.parametrize("name", cases.NOISE)
def test_noise_is_seldom_said_to_have_a_cycle_or_a_trend(name):
    runs = [cases.UNCHANGING[name](np.random.default_rng(seed)) for seed in range(30)]
    assert sum(any(cases.claims(run)) for run in runs) <= 2


def test_among_very_many_regimes_the_shortest_have_only_their_level():
    regimes = described(np.repeat(np.random.default_rng(0).permutation(40) ** 2, 20))
    assert len(regimes) == 40
    assert sum(each.description.startswith("No cycle") for each in regimes) == 19
    assert all("a mean of" in each.description for each in regimes)


@pytest.mark.parametrize("rows", [1, 2, 5, 12])
def test_a_regime_of_a_few_rows_is_described(rows):
    frame = cases.frame_of(np.random.default_rng(0).normal(size=100))
    segments = {"short": [slice(40, 40 + rows)]}
    [regime] = describe(frame, Standardised.of(frame), segments)
    assert regime.description.startswith("No cycle or trend stands out.")


@pytest.mark.parametrize("seed", range(30))
def test_awkward_series_are_described(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([64, 70, 220]), random.choice([1, 2, 10])
    values = [
        random.poisson(0.03, shape),
        random.standard_cauchy(shape).cumsum(axis=0) * 1e95,
        random.standard_cauchy(shape) * 1e-200,
        np.arange(shape[0])[:, None] > random.integers(0, shape[0], shape[1]),
        np.arange(shape[0])[:, None] % random.integers(1, 5, shape[1]),
    ][seed % 5].astype(float)
    values[random.random(shape) < random.choice([0, 0, 0.05])] = np.nan
    for regime in described(values):
        assert not re.search(r"\b(nan|inf)\b", regime.description)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("suite/ecoli_plate_od", "'A1' rises from 0"),
        ("suite/ecg_mitdb100", "A cycle of 4"),
        ("suite/thrips_adelaide", "A cycle of 11.9 months"),
        ("faults/population_falls", "'x' falls from 8."),
    ],
)
def test_real_series(shared_data, path, words):
    for regime in tvnn.regimes(shared_data / f"{path}.csv").regimes:
        assert regime.description.startswith(words)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("heart_rate_doubles", [100]),
        ("regime_clean_step", [60]),
        ("regime_counts_triple", [100]),
        ("regime_level_step", [100]),
        ("regime_six_steps_with_spikes", [500, 650, 850, 1000, 1200, 1350]),
    ],
)
def test_the_reference_steps(shared_data, name, rows):
    spans = tvnn.regimes(shared_data / "faults" / f"{name}.csv").spans
    assert [span.start for span in spans[1:]] == pytest.approx(rows, abs=1)
