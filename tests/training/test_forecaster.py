from dataclasses import replace

import numpy as np
import pytest

from tests.series import codes, continued, frame, oscillator, trained
from tvnn.errors import DamagedModelError, InputError
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.card import FINGERPRINTS, FORECAST_GRAPH, SERVING_ARRAYS
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.inference.pipeline import Query, forecast_one

WAVE = 3 + oscillator(np.full(300, 20), noise=0.05)


@pytest.fixture(scope="module")
def model():
    return trained(frame(WAVE[:240]), 8)


@pytest.fixture(scope="module")
def forecaster(model):
    return model.forecaster()


def test_the_forecasts_matrix_is_the_last_of_the_series(forecaster):
    newest = forecast_one(forecaster, Query(frame(WAVE), 1)).response().koopman
    last = forecaster.operators(frame(WAVE)).koopman()[-1]
    np.testing.assert_allclose(last.matrix, newest.matrix, atol=1e-5)
    assert (last.start, last.end) == (newest.start, newest.end) == (292, 299)
    assert abs(np.angle(complex(*last.eigenvalues[0]))) == pytest.approx(2 * np.pi / 20, rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_a_thousand_steps_stay_finite_and_bounded_on_any_input(forecaster, seed):
    noise = np.random.default_rng(seed).normal(size=(300, 2))
    values = [WAVE, noise, noise.cumsum(axis=0), noise**9, WAVE * 1e90, np.zeros((30, 2))][seed]
    made = forecast_one(forecaster, Query(frame(values), 1000))
    assert np.isfinite(made.quantiles).all() and "horizon_extended" in codes(made)
    assert np.abs(made.values).max() <= (1.2 if seed == 0 else 10) * max(5, np.abs(values).max())


def test_a_batch_equals_single_requests_and_one_failure_stays_alone(forecaster):
    queries = [Query(frame(WAVE[:rows]), horizon) for rows in (3, 25, 300) for horizon in (2, 20)]
    outcomes = [*pipeline.forecast(forecaster, queries)]
    assert [each.code for each in outcomes[:2]] == ["too_few_rows"] * 2
    for query, outcome in zip(queries[2:], outcomes[2:], strict=True):
        np.testing.assert_allclose(
            outcome.values,
            forecast_one(forecaster, Query(query.frame, query.horizon)).values,
            rtol=1e-5,
        )


def test_a_short_request_is_still_forecast_well_with_a_notice(forecaster):
    made = forecast_one(forecaster, Query(frame(WAVE[215:250]), 8))
    assert np.abs(made.values - WAVE[250:258]).max() < 0.3
    assert "short_context" in codes(made)


def test_bands_are_ordered_and_say_when_a_tail_is_thin(forecaster):
    made = forecast_one(forecaster, Query(frame(WAVE), 30, (0.975, 0.5, 0.00001)))
    assert list(made.response().quantiles) == ["0.00001", "0.5", "0.975"]
    np.testing.assert_allclose(made.quantiles[1], made.values)
    widths = made.quantiles[2] - made.quantiles[0]
    assert (widths > 0).all()
    assert "few_errors" in codes(made)
    assert not codes(forecast_one(forecaster, Query(frame(WAVE), 8)))


def test_columns_are_matched_by_name(forecaster):
    shuffled = Frame.from_values(["x1", "other", "x0"], WAVE[:, [1, 1, 0]])
    made = forecast_one(forecaster, Query(shuffled, 4))
    assert np.array_equal(made.values, forecast_one(forecaster, Query(frame(WAVE), 4)).values)
    assert made.columns == ("x0", "x1") and "extra_columns" in codes(made)
    with pytest.raises(InputError, match="lacks 1 column: 'x1'"):
        forecast_one(forecaster, Query(frame(WAVE[:, 0]), 4))


@pytest.mark.parametrize("stop", [0, 200])
def test_a_column_that_is_no_longer_reported_is_left_out(forecaster, stop):
    values = WAVE.copy()
    values[stop:, 1] = np.nan
    made = forecast_one(forecaster, Query(frame(values), 4))
    assert made.response().forecast.columns == ["x0"] and made.quantiles.shape == (2, 4, 1)
    assert codes(made) & {"empty_column", "stopped_column"}


@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_extreme_scales_give_the_same_forecast_scaled(forecaster, factor):
    made = continued(WAVE[:240] * factor, 8)
    expected = forecast_one(forecaster, Query(frame(WAVE[:240]), 8))
    np.testing.assert_allclose(made.quantiles / factor, expected.quantiles, rtol=1e-4)


def test_a_constant_column_stays_constant_and_the_others_work():
    made = continued(np.column_stack([WAVE[:290, 0], np.full(290, 7.3)]), 8)
    assert set(made.values[:, 1]) == set(made.quantiles[..., 1].flat) == {7.3}
    assert np.abs(made.values[:, 0] - WAVE[290:298, 0]).max() < 0.25
    assert made.response().diagnostics.validation_skill > 0.8


def test_a_series_that_never_moves_stays_put_whatever_the_model_learned(forecaster):
    made = forecast_one(forecaster, Query(frame(np.column_stack([np.zeros(300), WAVE[:, 1]])), 8))
    assert not made.values[:, 0].any() and made.values[:, 1].std() > 0.1


def test_counts_never_go_negative():
    made = continued([400, 380, 340, 300, 260, 220, 180, 140, 100, 70, 40, 22, 9, 3, 0], 8)
    assert made.values.min() >= 0 and made.quantiles.min() >= 0


def test_a_request_that_crosses_zero_lifts_a_floor_seen_in_training():
    positive = np.exp(1.5 * WAVE[:, 0] - 4)
    made = forecast_one(trained(frame(positive), 20).forecaster(), Query(frame(positive - 3), 20))
    assert made.values.min() < -1


def test_doubling_comes_through():
    made = continued(2.0 ** np.arange(20), 200)
    np.testing.assert_allclose(made.values[0, 0], 2.0**20, rtol=0.3)
    assert made.values[1, 0] > made.values[0, 0]
    assert np.isfinite(made.quantiles).all()


def test_a_short_cycle_is_continued():
    made = continued(np.tile([0, 1, 0, -1], 5), 8)
    np.testing.assert_allclose(made.values[:, 0], np.tile([0, 1, 0, -1], 2), atol=0.05)


@pytest.mark.parametrize("file", [FORECAST_GRAPH, SERVING_ARRAYS, FINGERPRINTS])
def test_files_that_make_no_model_are_reported_as_damage(model, file, tmp_path):
    broken = replace(model, files={**model.files, file: model.files[file][:100]})
    with pytest.raises(DamagedModelError, match="Train it again"):
        load_forecaster(broken.publish(Store(tmp_path), "broken"))


def test_sparse_rows_are_described_but_not_the_first_few_after_a_long_gap(forecaster):
    sparse, broken = np.full(WAVE.shape, np.nan), WAVE.copy()
    rows = np.cumsum([1, 1, 1, 7, 7] * 17)
    sparse[rows], broken[100:200] = WAVE[rows], np.nan
    assert len(forecaster.operators(frame(sparse)).last_rows) > 20
    ends = forecaster.operators(frame(broken), stride=1).last_rows
    assert ends[ends >= 200].min() == 215
