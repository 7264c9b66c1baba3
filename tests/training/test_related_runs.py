"""A model that was trained on one plate forecasts the wells of the next from their first hours."""

import numpy as np
import pandas as pd
import pytest

from tests.series import codes, frame, trained
from tvnn.errors import InputError
from tvnn.series.frame import Frame
from tvnn.tables.read import read_table
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.training.related_runs import are_short_runs

HOURS = np.arange(40)[:, None]
START, HORIZON = 14, 10


def plate(seed, wells=18):
    random = np.random.default_rng(seed)
    rate, top = random.uniform(0.3, 0.5, wells), random.uniform(0.95, 1.05, wells)
    curves = 0.05 + top / (1 + 400 * np.exp(-rate * HOURS))
    return curves + random.normal(scale=0.002, size=curves.shape)


def wells_of(values):
    return [frame(well, f"well {at}") for at, well in enumerate(values.T)]


def as_columns(values, row):
    return Frame.from_values([f"{row}{at}" for at in range(values.shape[1])], values)


@pytest.fixture(scope="module", params=["ids", "columns"])
def forecaster(request):
    frames = wells_of(plate(0)) if request.param == "ids" else as_columns(plate(0), "A")
    return trained(frames, HORIZON).forecaster()


def error(forecaster, frames, truth):
    made = np.hstack([forecast_one(forecaster, Query(each, len(truth))).values for each in frames])
    return np.abs(made - truth).mean()


@pytest.mark.parametrize("layout", [wells_of, lambda values: [as_columns(values, "B")]])
def test_new_wells_are_forecast_far_better_in_either_layout(forecaster, layout):
    today = plate(1, 7)
    asked = layout(today[:START]), today[START : START + HORIZON]
    assert error(forecaster, *asked) < min(0.025, 0.5 * error(load_base(), *asked))


def test_the_bands_hold_most_of_what_follows(forecaster):
    today = plate(2, 30)
    low, high = forecast_one(forecaster, Query(as_columns(today[:START], "B"), HORIZON)).quantiles
    truth = today[START : START + HORIZON]
    assert 0.65 < ((low <= truth) & (truth <= high)).mean() < 0.97


def test_a_panel_is_scored_on_whole_subjects():
    card = trained(wells_of(plate(0)), HORIZON).card
    assert card.related_runs == 18 and card.validation.held_out == "whole runs"
    assert card.validation.gain > 0.3


def test_a_few_readings_that_match_a_run_exactly_do_not_make_its_future_certain(forecaster):
    same, near = (
        np.ptp(forecast_one(forecaster, Query(frame(rows), HORIZON)).quantiles[:, -1])
        for rows in (plate(0)[:4, 0], plate(0)[:4, 0] + [1e-3, -1e-3, 1e-3, -1e-3])
    )
    assert same > 0.5 * near


def test_units_do_not_matter(forecaster):
    same, other = (
        forecast_one(forecaster, Query(frame(plate(1)[:START, 0] * by), HORIZON)) for by in (1, 1e3)
    )
    np.testing.assert_allclose(other.quantiles / 1e3, same.quantiles, rtol=1e-4)


def test_a_run_of_another_kind_is_left_to_the_network(forecaster):
    waves = 1 + 0.5 * np.sin(HOURS / 1.5 + np.arange(6)) + plate(3, 6)[:1] - 0.05
    waves += np.random.default_rng(0).normal(scale=0.01, size=waves.shape)
    asked = wells_of(waves[:25]), waves[25:35]
    assert error(forecaster, *asked) < 1.1 * error(load_base(), *asked)


def test_a_run_that_outlasts_all_the_others_takes_nothing_from_them(forecaster):
    longer = frame(np.append(plate(1)[:, 0], plate(1)[::-1, 0][:20]))
    np.testing.assert_allclose(
        *(forecast_one(f, Query(longer, 4)).quantiles for f in (forecaster, load_base()))
    )


def test_other_columns_get_the_pretrained_matrix_which_no_classifier_takes(forecaster):
    today = as_columns(plate(1, 5), "B")
    made = forecast_one(forecaster, Query(today, 2))
    assert made.response().koopman.source == load_base().ref and not codes(made)
    with pytest.raises(InputError, match="lacks"):
        forecaster.operators(today)


@pytest.mark.parametrize(("weeks", "short"), [(33, True), (53, True), (150, False)])
def test_seasons_are_runs_and_years_side_by_side_are_not(weeks, short):
    dates = pd.date_range("2020-01-04", periods=weeks, freq="7D")
    table = pd.DataFrame(np.random.default_rng(0).poisson(50, (weeks, 8)), dates).add_prefix("site")
    assert are_short_runs(read_table(table).frames) == short


@pytest.mark.parametrize("times", ["hours", "weeks"])
def test_a_request_cut_to_its_newest_rows_takes_nothing_from_the_runs(times):
    def table(seed, year):
        weeks = pd.date_range(f"{year}-09-01", periods=40, freq="W-SAT")
        index = weeks if times == "weeks" else pd.Index(np.arange(40) / 4, name="hour")
        return pd.DataFrame(plate(seed), index).add_prefix("A")

    model = trained(read_table(table(0, 2022)).frames, HORIZON).forecaster()
    [whole], [cut] = (read_table(table(1, 2024)[at:20]).frames for at in (0, 12))
    ours, theirs = (
        [*pipeline.forecast(each, [Query(whole, 4), Query(cut, 4)])]
        for each in (model, load_base())
    )
    assert [codes(each) for each in ours] == [set(), {"runs_unused"}]
    assert not np.allclose(ours[0].values, theirs[0].values, rtol=0.01)
    np.testing.assert_allclose(ours[1].quantiles, theirs[1].quantiles)
