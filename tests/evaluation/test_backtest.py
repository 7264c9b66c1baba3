from dataclasses import replace

import numpy as np
import pytest

from tvnn.errors import InputError
from tvnn.schemas.common import Series
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast.evaluation.backtest import backtest, backtest_if_unseen
from tvnn_forecast.evaluation.split import training_part
from tvnn_forecast.inference.base import load_base
from tvnn_forecast.training.train import train


@pytest.fixture(scope="module")
def frame(wave_series):
    return Frame.from_series(Series(**wave_series))[0]


@pytest.fixture(scope="module")
def forecaster(frame):
    return train(training_part([frame], 8), TrainSettings(horizon=8, steps=0)).forecaster()


def test_scores_are_those_of_the_forecasts_shown(forecaster, frame):
    report = backtest(forecaster, [frame])
    assert (report.held_out, report.origins, report.season) == (True, 30, 52)
    assert report.forecasts[0].time[0] == frame.axis.time(240)
    assert report.forecasts[-1].truth == frame.values[-8:].tolist()
    errors = np.array([np.subtract(past.values, past.truth) for past in report.forecasts])
    scaled = errors / np.ptp(frame.values, axis=0)
    model, last_value, _ = report.methods
    assert model.by_column["rsv"].mae == pytest.approx(np.abs(errors[..., 1]).mean())
    assert model.by_horizon[2].rmse == pytest.approx(np.sqrt(np.square(scaled[:, 2]).mean()))
    assert report.skill == pytest.approx(1 - model.overall.rmse / last_value.overall.rmse)
    assert report.skill > 0.8


def test_later_rows_change_no_forecast_even_through_a_gap(forecaster, frame):
    values = frame.values.copy()
    values[238:240, 0] = np.nan
    other = np.vstack([values[:240], values[240:] + 1000])
    first, second = (
        backtest(forecaster, [replace(frame, values=each)]).forecasts[0] for each in (values, other)
    )
    assert (first.values, first.upper) == (second.values, second.upper)
    assert first.truth != second.truth


def test_rows_that_the_model_may_have_seen_are_never_called_held_out(forecaster, frame):
    undated = Frame.from_values(frame.columns, frame.values)
    for seen in (frame.head(245), undated):
        report = backtest(forecaster, [seen])
        assert not report.held_out
        assert "may have been trained on these rows" in report.verdict


def test_a_series_too_short_to_score_is_named(forecaster, frame):
    report = backtest(forecaster, [replace(frame, id="A"), replace(frame.slice(297, 300), id="B")])
    assert report.series == 1
    assert any("'B'" in notice.message for notice in report.notices)


def test_the_pretrained_model_is_scored_on_the_newest_fifth_of_each_series(frame):
    early, late = replace(frame.head(100), id="early"), replace(frame.slice(150, 300), id="late")
    report = backtest_if_unseen(load_base(), [early, late], 4)
    assert (report.held_out, report.series) == (True, 2)
    firsts = {past.id: past.time[0] for past in reversed(report.forecasts)}
    assert firsts == {"early": frame.axis.time(80), "late": frame.axis.time(270)}
    with pytest.raises(InputError, match="Give a horizon"):
        backtest(load_base(), [frame])
    with pytest.raises(InputError, match="needs 4 rows"):
        backtest(load_base(), [frame.head(6)], 8)


def test_missing_truth_is_left_out_and_constant_columns_stay_defined(forecaster, frame):
    values = frame.values.copy()
    values[:, 1], values[[260, 299], 0] = 30, np.nan
    report = backtest(forecaster, [replace(frame, values=values)])
    assert report.forecasts[-1].truth[-1] == [None, 30]
    for method in report.methods:
        for scores in (method.overall, *method.by_horizon, *method.by_column.values()):
            assert np.isfinite(list(dict(scores).values())).all()


def test_too_few_rows_are_refused_with_the_rows_needed(forecaster, frame):
    with pytest.raises(InputError, match=f"needs {forecaster.card.min_rows} rows"):
        backtest(forecaster, [frame.head(9)])
