"""A trained model keeps its gain on input like its training, and yields to tvnn/base on other."""

import numpy as np
import pytest

from tests.series import codes, frame, trained
from tests.training.test_related_runs import HORIZON, START, as_columns, plate
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.inference.runners.adapted import LAGS, _earlier_origins

ASIDE = "training_set_aside"
RNG = np.random.default_rng(0)
WAVE = 10 + np.sin(np.arange(460) / 3.8) + RNG.normal(scale=0.02, size=460)
BLANKS = RNG.normal(0.05, 0.002, (START + HORIZON, 4))


@pytest.fixture(scope="module")
def wells():
    return trained(as_columns(plate(0), "A"), HORIZON).forecaster()


@pytest.fixture(scope="module")
def wave():
    return trained(frame(WAVE[:300]), 8, steps=100).forecaster()


def scores(forecaster, values, origins):
    """The pinball loss of the 80% band and the median, and that band's coverage."""
    queries = [Query(frame(values[:at]), 8, (0.1, 0.5, 0.9)) for at in origins]
    made = np.array([each.quantiles[..., 0] for each in pipeline.forecast(forecaster, queries)])
    misses = np.array([values[at : at + 8] for at in origins])[:, None] - made
    loss = misses * (np.array([[0.1], [0.5], [0.9]]) - (misses < 0))
    return loss.mean(), ((misses[:, 0] >= 0) & (misses[:, 2] <= 0)).mean()


def test_blank_wells_beside_growing_ones_get_the_pretrained_forecast_and_are_named(wells):
    today = as_columns(np.hstack([BLANKS[:START], plate(1, 3)[:START]]), "B")
    ours, theirs = (forecast_one(each, Query(today, HORIZON)) for each in (wells, load_base()))
    np.testing.assert_allclose(ours.quantiles[..., :4], theirs.quantiles[..., :4], rtol=1e-5)
    assert (abs(ours.values[-1, 4:] - theirs.values[-1, 4:]) > 0.01).all()
    [message] = [each.message for each in ours.notices if each.code == ASIDE]
    assert "'B0'" in message and "'B4'" not in message and "'B6'" not in message


def test_wells_in_a_lag_like_that_of_training_are_still_forecast_to_grow():
    def lagging(seed):
        random = np.random.default_rng(seed)
        curves = 1 / (1 + np.exp(0.7 * (random.uniform(22, 25, 12) - np.arange(40)[:, None])))
        return as_columns(0.05 + curves + random.normal(scale=0.002, size=curves.shape), "A")

    made = forecast_one(trained(lagging(0), 14).forecaster(), Query(lagging(1).head(14), 14))
    assert np.median(made.values[-1]) > 0.5


def test_first_readings_that_are_all_equal_are_no_evidence_against_the_training(wells):
    made = forecast_one(wells, Query(frame([0.053] * 4 + [0.058, 0.064]), 4))
    assert ASIDE not in codes(made)


@pytest.mark.parametrize("step", [1, -5])
def test_after_a_step_in_baseline_it_does_about_as_well_as_the_pretrained_model(wave, step):
    asked = WAVE + step * (np.arange(460) >= 400), range(401, 431)
    (loss, coverage), (base_loss, base_coverage) = (scores(f, *asked) for f in (wave, load_base()))
    assert loss < 1.08 * base_loss and coverage > base_coverage - 0.12
    assert ASIDE in codes(forecast_one(wave, Query(frame(asked[0][:403]), 8)))


def test_it_keeps_its_gain_while_the_series_goes_on_as_before(wave):
    ours, theirs = (scores(each, WAVE, range(300, 450, 3))[0] for each in (wave, load_base()))
    assert ours < 0.99 * theirs


@pytest.mark.parametrize("rows", [4, 5, START])
def test_the_verdict_is_the_same_at_any_horizon_and_levels_and_in_a_block(wells, rows):
    frames = [frame(each) for each in np.hstack([BLANKS[:rows], plate(1, 3)[:rows]]).T]
    [(_, block)] = pipeline.forecast_batch(wells, [Query(each, 3, (0.2,)) for each in frames])
    for at, (each, notices) in enumerate(zip(frames, block.notices_by_series(), strict=True)):
        alone = forecast_one(wells, Query(each, 70, (0.2, 0.99)))
        np.testing.assert_allclose(block.series(at).grid, alone.grid[:2, :3], rtol=1e-3)
        assert (ASIDE in codes(alone)) == (ASIDE in {notice.code for notice in notices})


@pytest.mark.parametrize("seed", range(10))
def test_a_check_reads_only_rows_before_those_that_it_is_scored_on(seed):
    random = np.random.default_rng(seed)
    values = np.tile(np.arange(1.0, 65), (3, 2, 1))
    values[np.arange(64) < random.integers(30, 61, (3, 2, 1))] = np.nan
    values[..., :-1][random.random((3, 2, 63)) < 0.1] = np.nan
    past, truth, _ = _earlier_origins(values, 4)
    scored = (truth == truth).any(axis=2)
    assert scored.any() and len(past) == 3 * len(LAGS)
    assert ((past > 0).sum(axis=2)[scored] >= 4).all()
    # Every value is its row's number, so both parts must lie on one rising line.
    lines = np.concatenate([past, truth], axis=2)[scored] - np.arange(64 + max(LAGS))
    assert (np.nanmax(lines, axis=1) == np.nanmin(lines, axis=1)).all()
