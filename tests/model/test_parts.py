"""The closed-form parts of the pretrained network, against plain NumPy and known facts."""

import numpy as np
import pytest
import torch
from beartype import beartype
from hypothesis import given, settings
from hypothesis import strategies as st
from jaxtyping import jaxtyped
from numpy.lib.stride_tricks import sliding_window_view

from tvnn_forecast.model.combination import BaselineForecasts
from tvnn_forecast.model.cross_column import correlate_columns
from tvnn_forecast.model.dmd import fit_operator, residual_weights
from tvnn_forecast.model.fourier import FourierSplit
from tvnn_forecast.model.local import LocalModule, roll_out
from tvnn_forecast.model.scaling import screen, standardise
from tvnn_forecast.model.sliding import average_windows, sliding_dot

checked = jaxtyped(typechecker=beartype)
seeds = st.integers(0, 2**31)
quick = settings(max_examples=25, deadline=None, derandomize=True)


def ignored(values):
    return np.flatnonzero(~checked(screen)(torch.tensor(values, dtype=torch.float64))[0]).tolist()


@quick
@given(seeds, st.sampled_from([16, 64]), st.sampled_from([64, 192]))
def test_sliding_sums_agree_with_numpy(seed, width, rows):
    rng = np.random.default_rng(seed)
    series, kernels = rng.normal(size=(2, width + rows)), rng.normal(size=(2, 3, width))
    weights, windows = rng.normal(size=(2, 3, rows)), sliding_window_view(series, width, axis=1)
    slid = checked(sliding_dot)(torch.tensor(kernels), torch.tensor(series), width)
    np.testing.assert_allclose(slid, kernels @ windows[:, 1:].swapaxes(1, 2), atol=1e-9)
    averaged = checked(average_windows)(torch.tensor(weights), torch.tensor(series)[:, None], width)
    np.testing.assert_allclose(averaged, weights @ windows[:, :-1], atol=1e-9)


def test_the_fourier_split_parts_slow_waves_from_fast_ones():
    time = torch.arange(256.0)
    slow, fast = torch.cos(2 * torch.pi * time / 200), torch.cos(0.9 * torch.pi * time)
    local = FourierSplit(1024)(slow + fast)[1]
    assert (local - fast).square().mean() < 0.02 * fast.square().mean()


@quick
@given(seeds, st.integers(1, 10))
def test_the_weighted_fit_agrees_with_least_squares(seed, size):
    rng = np.random.default_rng(seed)
    before, after = rng.normal(size=(size, 40)), rng.normal(size=(3, 40))
    weights, ridge = rng.random((1, 40)), rng.random((1, size))
    design = np.vstack([(before * np.sqrt(weights)).T, np.diag(np.sqrt(ridge[0]))])
    wanted = np.vstack([(after * np.sqrt(weights)).T, np.zeros((size, 3))])
    found = checked(fit_operator)(*map(torch.tensor, (before, after, weights, ridge)), size)
    np.testing.assert_allclose(found, np.linalg.lstsq(design, wanted)[0], atol=1e-4)


@quick
@given(seeds, st.integers(1, 10))
def test_the_fit_by_squaring_agrees_with_elimination(seed, size):
    rng = np.random.default_rng(seed)
    states = torch.tensor(rng.normal(size=(size + 2, 60)) * 10 ** rng.uniform(-3, 3, (size + 2, 1)))
    moments, ridge = states @ states.T, torch.tensor(rng.random((1, size + 2)))
    regressors = (torch.arange(size + 2) < size).double()
    found = checked(residual_weights)(moments, moments.diag()[None], ridge, regressors)
    exact = fit_operator(*states.split([size, 2]), torch.ones(1, 1), ridge[:, :size], size)
    torch.testing.assert_close(-found[size:, :size].T, exact, atol=0, rtol=1e-5)


def test_the_roll_out_gives_each_power_of_the_operator():
    operator = 0.99 * torch.linalg.matrix_exp(torch.tensor([[0, 0.3], [-0.3, 0]]))
    state = torch.tensor([[1.0, 2]])
    powers = [state @ torch.linalg.matrix_power(operator, step) for step in range(1, 65)]
    torch.testing.assert_close(roll_out(state, operator, 64), torch.cat(powers), atol=1e-4, rtol=0)


@pytest.mark.parametrize("period", [9, 25])
def test_dmd_continues_a_wave_with_no_training(period):
    wave = torch.sin(2 * torch.pi * torch.arange(272.0) / period)
    signals = torch.stack([wave[:256], wave[:256], wave[:256] * 0])[None]
    forecasts = wave[255] + LocalModule()(signals, torch.ones(1, 1, 256)).changes
    assert (forecasts[0, 1, :16] - wave[256:]).abs().max() < 0.1


def test_baseline_forecasts_continue_growth_and_a_line_and_end_with_the_newest_value():
    line = torch.arange(128.0) / 50
    made = BaselineForecasts()(line[None, :64], line[None, 48:64], torch.zeros(1, 1))[0]
    torch.testing.assert_close(made[:2].log(), line[64:].expand(2, -1), atol=1e-4, rtol=0)
    torch.testing.assert_close(made[2:4], line[64:].expand(2, -1), atol=1e-4, rtol=0)
    torch.testing.assert_close(made[-1], line[63].expand(64))


def test_correlated_columns_get_signed_weights_and_independent_ones_none():
    walk, noise = np.random.default_rng(0).normal(size=(2, 256))
    rows = torch.tensor(np.array([[walk.cumsum(), -walk.cumsum(), noise]])).float()
    rows = rows / rows.std(dim=2, keepdim=True)
    courses = torch.stack([rows[0], rows[0].diff(dim=1, prepend=rows[0, :, :1])], dim=1)
    similarity = correlate_columns(rows, courses).similarity[0]
    expected = torch.tensor([[0.0, -1, 0], [-1, 0, 0], [0, 0, 1]])
    torch.testing.assert_close(similarity, expected, atol=0.04, rtol=0)


@quick
@given(seeds, st.integers(6, 300), st.sampled_from([-1, -999, "30 times"]))
def test_one_wrong_cell_among_counts_is_ignored(seed, rows, wrong):
    rng = np.random.default_rng(seed)
    counts, at = rng.poisson(40, rows).astype(float), rng.integers(rows - 1)
    assert ignored(counts) == []
    counts[at] = 30 * counts.max() if wrong == "30 times" else wrong
    assert ignored(counts) == [at]


def test_beats_outbreaks_and_a_jump_in_the_newest_row_are_inliers():
    quiet = np.random.default_rng(0).normal(size=400)
    beats, outbreak, jump = quiet.copy(), np.abs(quiet), quiet.copy()
    beats[::60] += 100
    outbreak[200:203] = 300, 900, 400
    jump[-1] = 500
    assert ignored(beats) == ignored(outbreak) == ignored(jump) == []


def test_rare_events_among_equal_values_are_inliers_and_an_outlier_sets_the_reach():
    events, counts = np.zeros(200), np.random.default_rng(0).poisson(3, 200).astype(float)
    events[[30, 100, 155]], counts[50] = 1, 80
    assert ignored(events) == [] and ignored(counts) == [50]
    context = standardise(torch.tensor(counts)[None])
    assert context.scale.undo(context.reach[:, :1]).item() == pytest.approx(80, rel=1e-5)
    assert context.outliers == 1 and context.rows.max() < 4


def test_scaling_imputes_gaps_and_can_be_undone():
    values = torch.tensor([[np.nan, 4, np.nan, 16, 9, np.nan], [1, -2, -3, 5, np.nan, 0]]).double()
    context = checked(standardise)(values)
    expected = torch.tensor([[4, 4, 9, 16, 9, 9], [1, -2, -3, 5, 2.5, 0]]).double()
    torch.testing.assert_close(context.scale.undo(context.rows), expected, atol=1e-5, rtol=0)
    assert context.rank.tolist() == [[0, 1, 1, 2, 3, 3], [1, 2, 3, 4, 4, 5]]
