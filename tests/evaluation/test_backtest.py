from copy import copy
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.library.panels import counts
from tvnn.errors import InputError, TooLargeError
from tvnn.results import Backtest
from tvnn.schemas.backtest import BacktestPlan, BacktestResponse
from tvnn.schemas.common import Series
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.backtest import run as evaluation
from tvnn_forecast.analysis.backtest import scorer
from tvnn_forecast.analysis.backtest.run import PlannedBacktest
from tvnn_forecast.analysis.backtest.split import training_part
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.training import backtest as training
from tvnn_forecast.training.train import train

QUICK = TrainSettings(horizon=8, steps=0)


def backtest(forecaster, frames, horizon=None, **plan):
    return PlannedBacktest(forecaster, frames, horizon, BacktestPlan(**plan)).run()


def undated(frame, id=None):
    return Frame.from_values(frame.columns, frame.values, id)


def another(frame, id=None, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.3, frame.values.shape)
    return replace(frame, values=frame.values + noise, id=id)


def codes(report):
    return [notice.code for notice in report.notices]


@pytest.fixture(scope="module")
def frame(wave_series):
    return Frame.from_series(Series(**wave_series))[0]


@pytest.fixture(scope="module")
def forecaster(frame):
    return train(training_part([frame], 8), QUICK).forecaster()


def test_scores_are_those_of_the_forecasts_shown(forecaster, frame):
    report = backtest(forecaster, [frame])
    assert (report.held_out, report.origins, report.season) == (True, 30, 52)
    assert report.forecasts[0].time[0] == frame.axis.time(240)
    assert report.forecasts[-1].truth == frame.values[-8:].tolist()
    errors = np.array([np.subtract(past.values, past.truth) for past in report.forecasts])
    scaled = errors / np.ptp(frame.values, axis=0)
    model, last_value, *_ = report.methods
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


def test_the_pretrained_baseline_scores_as_it_does_alone(forecaster, frame):
    beside, alone = backtest(forecaster, [frame]), backtest(load_base(), [frame], 8)
    assert [each.method for each in beside.methods] == ["tvnn", "last_value", "seasonal", "base"]
    assert [each.method for each in alone.methods] == ["tvnn", "last_value", "seasonal"]
    assert beside.methods[-1].overall == alone.methods[0].overall
    model, last_value = (each.by_column["flu"] for each in beside.methods[:2])
    assert model.relative_wis == pytest.approx(model.wis / last_value.wis)


def test_training_rows_are_never_called_held_out(forecaster, frame):
    shifted = replace(frame.head(245), axis=frame.axis.slice(55, 300))
    for seen in (frame.head(245), undated(frame.head(245)), shifted):
        report = backtest(forecaster, [seen])
        assert (report.held_out, report.judged_by) == (False, "values")
        assert report.verdict.startswith("The model was trained on these rows")
    assert not backtest(forecaster, [frame], end=frame.axis.time(200)).held_out


def test_an_undated_file_extended_backwards_is_scored_after_its_training_rows(forecaster, frame):
    earlier = another(frame).values[:104]
    longer = Frame.from_values(frame.columns, np.vstack([earlier, frame.values]))
    report = backtest(forecaster, [longer])
    assert (report.held_out, report.forecasts[0].time[0]) == (True, 104 + 240)
    assert "same_period" not in codes(report)
    windowed = backtest(forecaster, [longer], start=60)
    times = {time for past in windowed.forecasts for time in past.time}
    assert (min(times), times & {*range(104, 344)}) == (60, set())
    assert "same_period" in codes(windowed)


def test_a_new_subject_with_earlier_dates_is_held_out_and_scored_from_early_on(forecaster, frame):
    old, new = replace(frame.head(200), id="renamed"), another(frame.head(200), "new")
    report = backtest(forecaster, [old, new])
    assert (report.held_out, report.series) == (True, 1)
    assert (report.forecasts[0].id, report.forecasts[0].origin) == ("new", frame.axis.time(39))
    assert {"same_period", "series_not_scored"} <= {*codes(report)}


@pytest.mark.parametrize("shared", [1, 3])
def test_another_disease_beside_the_same_weather_is_not_the_models_own(shared):
    random, season = np.random.default_rng(0), np.sin(np.arange(200) / 8.3)
    weather = (10 + 8 * season[:, None] + random.normal(size=(200, shared))).round(1)
    columns = ["cases", *(f"weather {n}" for n in range(shared))]
    flu, rsv = (
        Frame.from_values(columns, np.c_[random.poisson(60 + size * season), weather])
        for size in (40, -20)
    )
    model = train([flu], QUICK).forecaster()
    assert model.fingerprints.continued_by([flu]) and not backtest(model, [flu]).held_out
    assert not model.fingerprints.continued_by([rsv])
    report = backtest(model, [rsv])
    assert report.held_out and "trained on these rows" not in report.verdict
    assert "shared_columns" in codes(report)
    assert [name for name, each in report.methods[0].by_column.items() if each] == ["cases"]
    assert not backtest(model, [flu], known=columns[1:]).held_out


def test_a_window_does_not_hide_training_rows_that_are_known_only_whole(forecaster, frame):
    cycle = replace(frame, values=np.tile(frame.values[:10], (30, 1)))
    model = copy(forecaster)
    model.fingerprints = Fingerprints.of([cycle.head(240)])
    assert backtest(model, [cycle]).forecasts[0].time[0] == frame.axis.time(240)
    assert not backtest(model, [cycle], end=frame.axis.time(200)).held_out


def test_a_model_with_no_fingerprints_is_judged_by_dates_and_says_so(forecaster, frame):
    old = copy(forecaster)
    old.fingerprints = None
    for series, held_out in ((frame, True), (undated(frame), False), (frame.head(245), False)):
        report = backtest(old, [series])
        assert (report.held_out, report.judged_by) == (held_out, "dates")
        assert "judged by their dates" in report.verdict


@pytest.mark.parametrize(
    ("plan", "independent"), [({"origins": 3}, 3), ({"start": 270}, 3), ({"start": 252}, 6)]
)
def test_a_few_origins_or_overlapping_ones_give_no_verdict(frame, plan, independent):
    report = backtest(load_base(), [undated(frame)], 8, **{"origins": 100} | plan)
    assert (report.independent_origins, report.conclusive) == (independent, independent == 6)
    assert report.verdict.startswith("Too few forecasts for a verdict") != report.conclusive
    assert ("beats" in report.verdict) == report.conclusive


def test_no_verdict_names_the_longest_horizon_that_gives_one(frame):
    def report(horizon, **plan):
        return backtest(load_base(), [frame], horizon, start=frame.axis.time(270), **plan)

    assert "A horizon of 5 rows would give" in report(8).verdict
    assert report(5).conclusive and not report(6).conclusive
    assert report(8, origins=3).verdict.endswith("without more origins.")


@pytest.fixture
def taught(monkeypatch):
    frames = []
    monkeypatch.setattr(training, "train", lambda *a: frames.extend(a[0]) or train(*a))
    return frames


def test_training_stops_where_the_window_starts(frame, taught):
    start, end = frame.axis.time(150), frame.axis.time(209)
    report = training.train_and_backtest([frame], QUICK, BacktestPlan(start=start, end=end))
    assert [len(each) for each in taught] == [150]
    assert (report.forecasts[0].time[0], report.forecasts[-1].time[-1]) == (start, end)
    assert (report.held_out, report.judged_by) == (True, None)


def test_held_out_subjects_are_every_third_and_the_others_are_trained_on_whole(frame, taught):
    frames = [undated(another(frame.head(100), seed=n), id) for n, id in enumerate("fedcba")]
    plan = BacktestPlan(hold_out="subjects")
    report = training.train_and_backtest(frames, QUICK, plan)
    assert [(each.id, len(each)) for each in taught] == [(id, 100) for id in "edba"]
    assert {past.id: past.time[0] for past in reversed(report.forecasts)} == {"c": 20, "f": 20}
    assert (report.held_out, report.conclusive) == (True, True)
    with pytest.raises(InputError, match="Leave some to train on"):
        training.train_and_backtest(frames, QUICK, plan, scored=frames)
    with pytest.raises(InputError, match="needs several subjects"):
        training.train_and_backtest([frame], QUICK, plan)


def test_the_columns_of_one_series_are_held_out_as_subjects(taught):
    random = np.random.default_rng(0)
    plate = pd.DataFrame(random.normal(size=(40, 6)).cumsum(axis=0)).add_prefix("A")
    plate = plate.assign(light=random.normal(size=40)).rename_axis("hour")
    result = tvnn.backtest(plate, 4, steps=0, hold_out="subjects", known="light", origins=3)
    assert [(each.id, each.columns) for each in taught] == [(f"A{n}", ("value",)) for n in "0134"]
    made = result.forecast_frame()
    assert {*made["id"]} == {"A2", "A5"} and result.held_out
    assert made["truth"].tolist() == [plate.at[each.time, each.id] for each in made.itertuples()]


def test_a_known_driver_is_used_but_not_scored_and_no_later_target_is_read():
    random = np.random.default_rng(0)
    dose = random.normal(size=310)
    values = np.column_stack([dose, 50 + 5 * dose + random.normal(0, 0.5, 310)])
    values[300:, 1] = np.nan
    frame = Frame.from_values(["dose", "level"], values)
    blind = backtest(load_base(), [frame.head(300)], 4)
    told = backtest(load_base(), [frame], 4, known=["dose"])
    assert (told.forecast_columns, told.forecasts[-1].time[-1]) == (["level"], 299)
    assert told.methods[0].by_column["level"].mae < blind.methods[0].by_column["level"].mae / 3
    values[240:, 1] += 100
    changed = backtest(load_base(), [frame], 4, known=["dose"])
    assert changed.forecasts[0].values == told.forecasts[0].values


def test_each_series_and_step_is_scored_in_its_units_from_the_exported_forecasts(frame):
    frames = [replace(frame, id="small"), replace(frame, values=frame.values * 1000, id="large")]
    result = Backtest.of(backtest(load_base(), frames, 3, origins=5), [])
    cells = result.forecast_frame()
    cells["error"] = (cells["forecast"] - cells["truth"]).abs()
    cells["inside"] = cells["truth"].between(cells["q0.025"], cells["q0.975"])
    keys = ["id", "column", "horizon"]
    expected = cells.groupby(keys)[["error", "inside"]].mean()
    found = result.series_frame().query("method == 'tvnn'").groupby(keys)[["mae", "coverage_95"]]
    np.testing.assert_allclose(found.mean(), expected)
    assert len(expected) == 2 * 2 * 3
    assert ((cells["time"] - cells["origin"]).dt.days == 7 * cells["horizon"]).all()


def test_scoring_in_parts_changes_nothing(forecaster, frame, monkeypatch):
    whole = Backtest.of(backtest(forecaster, [frame], origins=4), [])
    monkeypatch.setattr(scorer, "CELLS_IN_BATCH", 1)
    parts = Backtest.of(backtest(forecaster, [frame], origins=4), [])
    for table in (Backtest.to_frame, Backtest.series_frame):
        np.testing.assert_allclose(table(parts)["wis"], table(whole)["wis"], rtol=1e-4)


def test_an_answer_that_leaves_series_out_is_never_exported_as_whole(frame, monkeypatch):
    planned = PlannedBacktest(
        load_base(), [replace(frame, id=id) for id in "AB"], 2, BacktestPlan(origins=2)
    )
    monkeypatch.setattr(evaluation, "SHOWN_CELLS", 10)
    with pytest.raises(InputError, match="complete=True"):
        Backtest.of(planned.run(), []).forecast_frame()
    assert len(Backtest.of(planned.run(complete=True), []).forecast_frame()) == 2 * 2 * 2 * 2
    monkeypatch.setattr(evaluation, "MAX_SHOWN_CELLS", 10)
    with pytest.raises(TooLargeError, match="fewer series"):
        planned.run(complete=True)


def test_the_scores_that_a_format_1_job_stored_still_open():
    scores = dict.fromkeys(["rmse", "mae", "mase", "wis", "coverage_80", "coverage_95"], 0.5)
    method = {"method": "tvnn", "overall": scores, "by_horizon": [scores], "by_column": {}}
    past = {"id": None, "time": [9]} | {key: [[1]] for key in ("values", "lower", "upper", "truth")}
    stored = dict.fromkeys(["horizon", "origins", "series"], 1) | {
        "model": {"name": "unsaved", "version": "0"},
        "held_out": True,
        "season": None,
        "skill": 0.5,
        "verdict": "The model beats the baseline.",
        "methods": [method],
        "forecast_columns": ["x"],
        "forecasts": [past],
        "notices": [],
    }
    assert Backtest.of(BacktestResponse.model_validate(stored), []).to_frame()["rmse"].sum() == 1


@pytest.mark.parametrize("start", [None, 250])
def test_series_that_lie_outside_the_window_are_named(forecaster, frame, start):
    frames = [replace(frame, id="inside"), replace(frame.slice(285, 300), id="later")]
    window = {"start": start and frame.axis.time(start), "end": frame.axis.time(280), "origins": 2}
    for model in (forecaster, load_base()):
        report = backtest(model, frames, 8, **window)
        assert (report.series, report.held_out) == (1, True)
        assert any("'later'" in notice.message for notice in report.notices)
    trained = training.train_and_backtest(frames, QUICK, BacktestPlan(**window))
    assert (trained.series, trained.held_out) == (1, True)


def test_a_series_too_short_to_score_is_named(forecaster, frame):
    report = backtest(forecaster, [replace(frame, id="A"), replace(frame.slice(297, 300), id="B")])
    assert report.series == 1
    assert any("'B'" in notice.message for notice in report.notices)


def test_the_pretrained_model_is_scored_on_the_newest_fifth_of_each_series(frame):
    early, late = replace(frame.head(100), id="early"), replace(frame.slice(150, 300), id="late")
    report = backtest(load_base(), [early, late], 4)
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
            assert np.isfinite(list(scores.model_dump(exclude_none=True).values())).all()


def test_too_few_rows_are_refused_with_the_rows_needed(forecaster, frame):
    with pytest.raises(InputError, match=f"needs {forecaster.card.min_rows} rows"):
        backtest(forecaster, [frame.head(9)])


def test_series_scored_as_a_block_get_the_scores_that_each_gets_alone():
    table = counts(5, 60).assign(z=lambda table: table["y"] / 3 + table.index % 5)
    table.loc[130, "y"] = np.nan  # So the third is no part of the block.
    run = partial(tvnn.backtest, table, 4, origins=3, season=5, progress=False)
    together, alone = run(), [run(id=str(id)) for id in range(100, 105)]
    for field, measure in (("forecasts", "upper"), ("by_series", "overall.wis")):
        found, expected = (
            [(each.id, attrgetter(measure)(each)) for run in runs for each in getattr(run, field)]
            for runs in ([together], alone)
        )
        assert [id for id, _ in found] == [id for id, _ in expected]
        np.testing.assert_allclose([n for _, n in found], [n for _, n in expected], rtol=1e-4)
