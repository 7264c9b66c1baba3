"""What users are promised of `tvnn/base`."""

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.series import codes, frame, oscillator
from tvnn.errors import InputError
from tvnn.series.frame import Frame
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.inference.runtime import Graph

LEVELS = (0.0005, 0.025, 0.1, 0.3, 0.5, 0.51, 0.9, 0.975, 0.999)
WAVE = 3 + oscillator(np.full(400, 20), noise=0.05)
COUNTS = np.random.default_rng(0).poisson(12, 80).astype(float)


def predict(values, horizon=8, levels=(0.1, 0.9)):
    return forecast_one(load_base(), Query(frame(values), horizon, levels))


def dated(values, days):
    times = (np.datetime64("2020-01-04") + days * np.arange(len(values))).astype(str).tolist()
    return Frame.from_array(["cases"], np.array(values, float)[:, None], times)[0]


def test_a_young_outbreak_goes_on_rising():
    made = forecast_one(load_base(), Query(dated([2, 3, 5, 9, 14, 22, 37, 58, 95, 150], 7), 3))
    assert (np.diff([150, *made.values[:, 0]]) > 0).all() and not codes(made)
    assert made.quantiles[0, 0, 0] < 240 < made.quantiles[1, 0, 0]


def test_a_wave_is_continued_past_one_run_of_the_graph():
    made = predict(WAVE[:300], 100)
    assert np.abs(made.values - WAVE[300:]).mean() < 0.15 and codes(made) == {"horizon_extended"}
    np.testing.assert_allclose(made.quantiles[:, :8], predict(WAVE[:300]).quantiles, rtol=1e-5)


def test_heartbeats_keep_their_height():
    beats = np.random.default_rng(0).normal(scale=0.02, size=540)
    beats[10::45] += 1
    made = predict(beats[:495], 45)
    assert made.values.argmax() == 10 and made.values.max() > 0.7 and not codes(made)


def predicted(series):
    return forecast_one(load_base(), Query(series, 30)).values[:, 0]


@pytest.mark.parametrize("known", [56, 60])
def test_the_calendar_finds_a_season_that_has_come_only_once(known):
    weeks = np.arange(130)
    means = 20 + 400 * np.exp(8 * (np.cos(2 * np.pi * (weeks - 14) / 52.18) - 1))
    cases = np.random.default_rng(0).poisson(means)
    with_dates, without = (
        np.abs(predicted(series.head(known)) - means[known : known + 30]).mean()
        for series in (dated(cases, 7), frame(cases))
    )
    assert with_dates < 0.7 * without


def test_a_regular_season_is_forecast_near_its_height():
    means = 20 + 400 * np.exp(8 * (np.cos(2 * np.pi * (np.arange(182) - 14) / 52.18) - 1))
    cases = dated(np.random.default_rng(0).poisson(means), 7)
    assert predicted(cases.head(152)).max() == pytest.approx(means[152:].max(), rel=0.25)


def test_a_column_that_moves_first_informs_the_one_that_follows():
    errors = []
    for seed in range(30):
        walk = np.random.default_rng(seed).normal(size=203).cumsum()
        table = np.column_stack([walk[:200], walk[2:202]])
        errors.append([predict(each, 1).values[0, 0] - walk[200] for each in (table, table[:, 0])])
    together, alone = np.abs(errors).mean(axis=0)
    assert together < 0.85 * alone


@pytest.mark.parametrize("seed", range(12))
def test_any_input_gives_finite_ordered_quantiles_and_no_negative_count(seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(rng.choice([4, 9, 70, 1500]), 2))
    kinds = [
        noise,
        noise.cumsum(axis=0),
        noise**9,
        rng.poisson(0.2, noise.shape),
        np.exp(9 * noise),
    ]
    values = [*kinds, 2.0 ** np.arange(30)[:, None]][seed % 6] * rng.choice([1e-9, 1, 1e12, 1e60])
    made = predict(values, 1000, LEVELS)
    assert np.isfinite(made.quantiles).all() and (np.diff(made.quantiles, axis=0) >= 0).all()
    np.testing.assert_allclose(made.quantiles[LEVELS.index(0.5)], made.values)
    assert made.quantiles[..., (values >= 0).all(axis=0)].min(initial=0) >= 0
    assert {"horizon_extended", "few_errors"} <= codes(made)


@pytest.mark.parametrize("factor", [1e-9, 1 / 18, 1e12])
@pytest.mark.parametrize("values", [WAVE, WAVE - 3, COUNTS])
def test_other_units_give_the_same_forecast_and_the_same_matrix(values, factor):
    plain, other = predict(values), predict(values * factor)
    np.testing.assert_allclose(other.quantiles / factor, plain.quantiles, atol=1e-3)
    for field in ("matrix", "level", "amplitude"):
        np.testing.assert_allclose(
            other.payload()["koopman"][field], plain.payload()["koopman"][field], atol=1e-3
        )


def test_small_changes_on_a_huge_level_are_not_lost():
    made = predict(1e12 + WAVE[:300])
    assert np.abs(made.values - 1e12 - WAVE[300:308]).max() < 0.25


@pytest.mark.parametrize("wrong", [-1, -7, -999, 9999])
def test_a_wrong_cell_counts_as_missing_and_is_named(wrong):
    corrupt, gappy = COUNTS.copy(), COUNTS.copy()
    corrupt[-5], gappy[-5] = wrong, np.nan
    made = predict(corrupt)
    np.testing.assert_allclose(made.quantiles, predict(gappy).quantiles, rtol=1e-4)
    assert [each.code for each in made.notices] == ["cell_ignored"]
    assert "'75'" in made.notices[0].message


@pytest.mark.parametrize(("mark", "level"), [(9999, 120), (-999, 0), (-1, 120), (65535, 120)])
def test_repeated_marks_count_as_missing_and_are_named(mark, level):
    values = np.rint(level + np.random.default_rng(0).normal(0, 4, 100))
    rows = [20, 21, 50, 51, 52, 80, 98, 99]
    made = predict(np.where(np.isin(range(100), rows), mark, values))
    assert np.abs(made.values - level).max() < 3 and np.abs(made.mean - level).max() < 3
    [notice] = made.notices
    assert f"Took {mark} " in notice.message and f"--missing {mark}" in notice.message


@pytest.mark.parametrize(
    "values", [[-1, 0, 1, 1, 0, -1] * 5, [-1, 8, -3, 2, -1, 6] * 5, [300, 600, 999, 700, 400, 200]]
)
def test_a_number_like_a_mark_is_data_among_others_near_it(values):
    assert "cell_ignored" not in codes(predict(values))


def test_constant_empty_and_short_columns_are_named_and_cost_the_others_nothing():
    table = np.column_stack([WAVE[:300, 0], np.full((300, 3), [7.3, np.nan, np.nan])])
    table[-3:, 3] = 1, 2, 3
    made = predict(table)
    assert made.columns == ("x0", "x1") and set(made.quantiles[..., 1].flat) == {7.3}
    assert codes(made) == {"constant_column", "empty_column", "short_column"}
    assert np.abs(made.values[:, 0] - WAVE[300:308, 0]).max() < 0.25


def test_a_long_gap_keeps_the_rows_before_it_in_phase():
    rows = [*range(250), *range(283, 300)]
    made = forecast_one(load_base(), Query(Frame.from_array(["a", "b"], WAVE[rows], rows)[0], 20))
    assert np.abs(made.values - WAVE[300:320]).mean() < 0.2
    assert made.response().diagnostics.rows_used == len(rows)


@pytest.mark.parametrize("values", [[1, 2, 3], [1, np.nan, 2, 3], [*range(20), *[np.nan] * 9]])
def test_too_few_newest_values_are_refused(values):
    with pytest.raises(InputError, match="needs at least 4"):
        predict(values)


def test_a_batch_equals_single_requests_and_one_failure_stays_alone():
    tables = [WAVE[:3], WAVE[:30], WAVE[5:35], WAVE[:300, 0], COUNTS]
    queries = [Query(frame(table), horizon) for table in tables for horizon in (2, 70)]
    outcomes = [*pipeline.forecast(load_base(), queries)]
    assert [each.code for each in outcomes[:2]] == ["too_few_rows"] * 2
    for query, outcome in zip(queries[2:], outcomes[2:], strict=True):
        alone = forecast_one(load_base(), Query(query.frame, query.horizon))
        np.testing.assert_allclose(outcome.quantiles, alone.quantiles, rtol=1e-3)


def test_each_column_of_a_wide_table_gets_its_own_forecast():
    levels = np.arange(1, 101) * 10.0
    made = predict(levels + np.random.default_rng(0).normal(size=(48, 100)), 2)
    assert np.abs(made.values - levels).max() < 3


@pytest.mark.parametrize("columns", [1, 2, 5, 40])
def test_the_forecasts_matrix_is_the_last_of_the_series_and_has_its_period(columns):
    values = WAVE @ np.random.default_rng(0).normal(size=(2, columns))
    newest = predict(values, 1).response().koopman
    last = load_base().operators(frame(values)).koopman()[-1]
    for field in ("matrix", "level", "amplitude", "change"):
        np.testing.assert_allclose(getattr(last, field), getattr(newest, field), atol=1e-4)
    assert (last.start, last.end) == (newest.start, newest.end) == (392, 399)
    assert abs(np.angle(complex(*last.eigenvalues[0]))) == pytest.approx(2 * np.pi / 20, rel=0.05)


def test_the_80_percent_band_holds_about_that_share_of_the_real_suite(shared_data):
    shares = []
    for task in pd.read_csv(shared_data / "suite" / "index.csv").itertuples():
        series = tvnn.read(shared_data / "suite" / f"{task.name}.csv").frames[0]
        origins = np.linspace(0.8 * len(series), len(series) - task.horizon, 10).astype(int)
        queries = [Query(series, task.horizon, origin=origin) for origin in origins]
        bands = np.array([each.quantiles for each in pipeline.forecast(load_base(), queries)])
        truth = series.values[origins[:, None] + np.arange(task.horizon)]
        shares.append(np.mean((bands[:, 0] <= truth) & (truth <= bands[:, 1])))
    assert len(shares) == 28 and 0.77 < np.mean(shares) < 0.85


def test_the_koopman_matrix_is_fitted_only_when_it_is_asked_for(monkeypatch):
    made = predict(WAVE, 3)
    whole = made.response()
    monkeypatch.setattr(Graph, "run", None)
    plain = made.response(koopman=False)
    assert plain.koopman is plain.diagnostics.spectral_radius is None and whole.koopman
    assert (plain.forecast, plain.quantiles) == (whole.forecast, whole.quantiles)
