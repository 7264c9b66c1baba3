"""Nothing that is made at a row depends on a later cell, and nothing is filled in past an end."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.series import codes, frame, oscillator, trained
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn.series.gaps import usable_columns
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.model.network import load_network
from tvnn_forecast.paper.corpus import Corpus
from tvnn_forecast.training.folds import fit_operator_until
from tvnn_forecast.training.tuning import tune
from tvnn_forecast.training.windows import Origins, Windows

ROWS = 200
WAVES = 3 + np.hstack([oscillator(np.full(ROWS, period), noise=0.05) for period in (20, 13)])[:, :3]


@pytest.fixture(scope="module", params=["default", "paper", None])
def forecaster(request):
    if request.param is None:
        return load_base()
    return trained(frame(WAVES), 8, recipe=request.param, epochs=2).forecaster()


def gappy_pair(seed):
    """Two tables with gaps and a late column, which differ in one cell; and that cell's row.

    The cell is often the first after a gap, on which any filling would lean.
    """
    random = np.random.default_rng(seed)
    values = WAVES.copy()
    values[: random.integers(60, 160), 2] = np.nan
    for _ in range(8):
        start, columns = random.integers(50, ROWS - 15), random.choice([0, 1, 2, slice(None)])
        values[start : start + random.choice([1, 3, 6, 7, 12]), columns] = np.nan
    gaps = np.isnan(values)
    edges, anywhere = (
        np.argwhere(gaps[:-1] & ~gaps[1:]) + np.array([1, 0]),
        np.argwhere(gaps[60:] | True),
    )
    late = (int((~gaps[:, 2]).argmax()), 2)
    row, column = [late, random.choice(edges), random.choice(anywhere) + np.array([60, 0])][
        seed % 3
    ]
    changed = values.copy()
    changed[row, column] = np.nan if seed % 4 == 0 and not gaps[row, column] else 50
    return values, changed, row


@pytest.mark.parametrize("seed", range(30))
def test_a_later_cell_changes_no_earlier_forecast(forecaster, seed):
    *tables, row = gappy_pair(seed)
    read = [Frame.from_array(["x0", "x1", "x2"], table, list(range(ROWS)))[0] for table in tables]
    one, other = (
        [
            *pipeline.forecast(
                forecaster, [Query(each, 8, origin=rows) for rows in range(row - 8, row + 1)]
            )
        ]
        for each in read
    )
    for first, second in zip(one, other, strict=True):
        if isinstance(first, Exception):
            assert str(first) == str(second)
        else:
            assert first.response() == second.response()


@pytest.mark.parametrize("seed", range(30))
def test_a_later_cell_changes_no_earlier_matrix(forecaster, seed):
    *tables, row = gappy_pair(seed)
    one, other = (forecaster.operators(frame(table), stride=1) for table in tables)
    rows, first, second = np.intersect1d(one.last_rows, other.last_rows, return_indices=True)
    early = rows < row
    assert early.any()
    for name in ("matrices", "level", "amplitude"):
        before, after = getattr(one, name)[first[early]], getattr(other, name)[second[early]]
        np.testing.assert_allclose(before, after, rtol=0, atol=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_a_later_cell_changes_no_earlier_training_window(seed):
    *tables, row = gappy_pair(seed)
    windows = []
    for table in tables:
        corpus = Corpus.of([frame(table)])
        origins = np.flatnonzero((corpus.position < row) & corpus.observed.any(axis=1))
        windows.append(corpus.past(origins, 48))
    assert len(windows[0]) > 40
    np.testing.assert_array_equal(*windows)


@pytest.mark.parametrize("seed", range(3))
def test_a_later_cell_changes_no_fit_of_an_earlier_fold(seed):
    *tables, row = gappy_pair(seed)
    network, settings, fits = load_network(), TrainSettings(horizon=4, steps=5), []
    origins = Origins.of([frame(tables[0])], np.random.default_rng(0))
    for table in tables:
        torch.manual_seed(0)
        windows = Windows.encode(network, replace(origins, frames=[frame(table)]), 4)
        tuned = tune(network.combination, windows, row - 1, settings)
        fits.append(
            [tuned.state_dict(), fit_operator_until(windows, row - 1, settings).state_dict()]
        )
    torch.testing.assert_close(*fits, rtol=0, atol=0)
    assert not torch.equal(tuned.output.bias, network.combination.output.bias)


def test_filled_cells_are_not_scored_and_set_no_scale():
    values = np.array([1.0, 3, 1, 3, *[np.nan] * 6, 1, 3])
    corpus = Corpus.of([frame(values)])
    assert corpus.future(np.array([3]), 8)[1].ravel().tolist() == [False] * 6 + [True] * 2
    assert corpus.spreads(np.ones(1)).tolist() == [[1]]


def test_each_column_is_forecast_from_its_own_last_value(forecaster):
    values = WAVES.copy()
    values[-3:, 1] = np.nan
    [made] = pipeline.forecast(forecaster, [Query(frame(values), 8)])
    assert made.response().forecast.time == list(range(ROWS - 3, ROWS + 8))
    early, late = (
        forecast_one(forecaster, Query(frame(values[:-3]), 11)),
        forecast_one(forecaster, Query(frame(values), 8, origin=ROWS)),
    )
    np.testing.assert_allclose(made.quantiles[..., 1], early.quantiles[..., 1])
    np.testing.assert_allclose(made.values[:, 0], [*values[-3:, 0], *late.values[:, 0]])
    assert "ragged_end" in codes(made)


@pytest.mark.parametrize("ahead", [4, 52])
def test_a_calendar_that_runs_ahead_does_not_move_the_forecast(forecaster, ahead):
    values = np.column_stack([WAVES, np.arange(ROWS) % 9 == 0])
    values[-ahead:, :3] = np.nan
    assert len(usable_columns([frame(values)])[0]) == 4
    [made] = pipeline.forecast(forecaster, [Query(frame(values), 4)])
    expected = forecast_one(forecaster, Query(frame(values[:-ahead, :3]), 4))
    assert made.response().forecast == expected.response().forecast
    np.testing.assert_array_equal(made.quantiles, expected.quantiles)
