"""`known`, as users meet it: in Python, on the command line and over HTTP."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tvnn
from tvnn.errors import InputError, TooLargeError
from tvnn.schemas.common import Series
from tvnn_cli.main import build_app

ROWS, AHEAD = 300, 7
HOLIDAYS = [0, 0, 1, 0, 0, 0, 0]
KNOWN = ["holiday", "temp"]


@pytest.fixture
def visits():
    """100 a day, 40 fewer on a holiday, and 2 more for each degree of the day before."""
    random = np.random.default_rng(0)
    holiday = np.append(random.random(ROWS) < 0.05, HOLIDAYS)
    temp = random.normal(0, 4, ROWS + AHEAD).round(1)
    truth = 100 - 40 * holiday + 2 * np.roll(temp, 1)
    days = pd.date_range("2024-01-01", periods=ROWS + AHEAD, name="date")
    table = pd.DataFrame({"visits": truth, "holiday": holiday, "temp": temp}, days)
    table["visits"] += np.append(random.normal(0, 2, ROWS).round(), [np.nan] * AHEAD)
    table.attrs["truth"] = truth[ROWS:].tolist()
    return table


def median(data, known=KNOWN, **options):
    return tvnn.forecast(data, AHEAD, known=known, **options).forecast["visits"].to_numpy()


def codes(result):
    return {notice.code for notice in result.notices}


def test_the_forecast_follows_the_drivers_and_leaves_them_out(visits):
    result = tvnn.forecast(visits, AHEAD, known=KNOWN)
    assert result.columns == ["visits"] and not result.notices
    assert result.forecast.index.tolist() == visits.index[ROWS:].tolist()
    np.testing.assert_allclose(result.forecast["visits"], visits.attrs["truth"], atol=2)
    assert (result.quantiles[0.9] - result.quantiles[0.1])["visits"].between(3, 8).all()
    assert [(len(frame), frame.columns) for frame in result.frames] == [(ROWS, ("visits",))]
    assert result.plot().axes


def test_samples_thresholds_and_peaks_follow_the_drivers(visits):
    result = tvnn.forecast(visits, AHEAD, known=KNOWN, samples=200, below=78, peaks=True)
    [answer] = result.responses
    np.testing.assert_allclose(np.mean(answer.samples, axis=0)[:, 0], visits.attrs["truth"], atol=2)
    np.testing.assert_allclose(answer.thresholds[0].by_step, HOLIDAYS, atol=0.05)
    assert np.argmax(answer.peaks[0].by_step) == np.argmax(visits.attrs["truth"])


def test_the_client_and_the_batch_give_what_the_library_gives(visits, client):
    expected = median(visits)
    np.testing.assert_allclose(
        client.forecast(visits, AHEAD, known="HOLIDAY,temp").forecast["visits"], expected
    )
    panel = pd.concat([visits.assign(site="a"), visits.iloc[:-2].assign(site="b")])
    answers = client.forecast_many(panel, AHEAD, known=KNOWN)
    np.testing.assert_allclose(answers["a"].forecast["visits"], expected)
    assert answers["b"].code == "drivers_missing"
    series = tvnn.read(visits, known=KNOWN).frames[0].to_series()
    with pytest.raises(InputError, match=r"no column 'rain' for `known`. .*'visits'"):
        client.forecast(series, AHEAD, known="rain")


def test_the_fits_count_towards_a_service_limit(client):
    values = np.random.default_rng(0).normal(size=(20, 60)).tolist()
    series = Series(columns=[f"c{at}" for at in range(60)], values=values)
    with pytest.raises(TooLargeError, match="drivers"):
        client.forecast(series, 1, known=series.columns[:30])


def test_rows_that_the_drivers_lack_are_named(visits):
    with pytest.raises(InputError, match=r"'2024-11-03' to '2024-11-05'.* horizon to 7"):
        tvnn.forecast(visits, AHEAD + 3, known=KNOWN)
    visits.loc[["2024-10-28", "2024-10-31"], "temp"] = np.nan
    with pytest.raises(InputError, match="of 'temp' in 2 of them: '2024-10-28', '2024-10-31'"):
        median(visits)
    with pytest.raises(InputError, match="to '2024-10-26', but so do the values of 'visits'"):
        median(visits.iloc[:ROWS])


def test_columns_that_run_on_unnamed_are_named_as_the_cause(visits):
    with pytest.raises(InputError, match=r"so do the values of 'temp',.*`known`"):
        median(visits, "holiday")
    assert median(visits, "holiday", columns="visits").argmin() == HOLIDAYS.index(1)


def test_drivers_may_run_far_past_the_horizon(visits):
    days = pd.date_range(visits.index[0], periods=3 * ROWS, name="date")
    longer = visits.reindex(days).fillna({"holiday": 0, "temp": 3.5})
    np.testing.assert_allclose(median(longer), median(visits), atol=1e-9)


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.assign(holiday=table.holiday.map({0: "No", 1: "YES"})),
        lambda table: table.assign(holiday=table.holiday == 1),
        lambda table: table[["temp", "holiday", "visits"]],
        lambda table: table.iloc[::-1],
        lambda table: table.melt(ignore_index=False).dropna(),
        lambda table: table.assign(temp=table.temp * 1.8 + 32, holiday=table.holiday * 1e9),
    ],
)
def test_a_file_gives_the_same_however_it_is_saved(visits, save, tmp_path):
    save(visits).to_csv(tmp_path / "visits.csv")
    for data in (save(visits), tmp_path / "visits.csv"):
        np.testing.assert_allclose(median(data), median(visits), atol=1e-3)


def test_empty_cells_of_a_driver_may_mean_zero(visits):
    sparse = visits.assign(holiday=visits.holiday.map({1: "Fair"}))
    with pytest.raises(InputError, match=r"'Fair'.*`replace="):
        median(sparse)
    with pytest.raises(InputError, match='`replace="empty=0"`'):
        median(sparse, replace="Fair=1")
    np.testing.assert_allclose(median(sparse, replace="Fair=1,empty=0"), median(visits))


def test_events_between_readings_do_not_bend_the_step(visits):
    events = visits.iloc[20:200:9, 1:].shift(freq="6h")
    with pytest.raises(InputError, match="step of 1 day, and some drivers have rows between"):
        median(pd.concat([visits, events]).sort_index())


def test_drivers_join_the_chosen_columns_and_take_their_new_names(visits):
    wider, options = visits.assign(other=1.5), {"columns": "visits", "rename": "temp=heat"}
    np.testing.assert_allclose(median(wider, **options), median(visits))
    np.testing.assert_allclose(median(tvnn.read(visits, known=KNOWN), None), median(visits))
    np.testing.assert_allclose(median(tvnn.read(visits)), median(visits))


def test_zeros_of_a_driver_are_never_placeholders(visits):
    flagged = visits.drop(columns="temp")
    np.testing.assert_allclose(
        median(flagged, "holiday", zeros="missing"), median(flagged, "holiday")
    )


@pytest.mark.parametrize("age", [2, 5, 40])
@pytest.mark.parametrize("wrong", [-999, 9999])
@pytest.mark.parametrize("column", ["visits", "holiday", "temp"])
def test_one_wrong_cell_changes_little(visits, column, wrong, age):
    expected = median(visits)
    visits.loc[visits.index[ROWS - age], column] = wrong
    result = tvnn.forecast(visits, AHEAD, known=KNOWN)
    np.testing.assert_allclose(result.forecast["visits"], expected, atol=1.5)
    assert "cell_ignored" in codes(result)


def test_drivers_ahead_in_other_units_are_bounded(visits):
    visits.iloc[ROWS:, 2] = 273 + visits.temp.iloc[ROWS:]
    result = tvnn.forecast(visits, AHEAD, known=KNOWN)
    assert "driver_bounded" in codes(result) and result.forecast["visits"].max() < 220


def test_gaps_in_the_past_change_little(visits):
    holes = np.random.default_rng(1).random(visits.shape) < 0.08
    holes[ROWS - 2 :] = False
    gappy = visits.mask(holes).drop(visits.index[100:120])
    result = tvnn.forecast(gappy, AHEAD, known=KNOWN)
    np.testing.assert_allclose(result.forecast["visits"], visits.attrs["truth"], atol=3)
    assert "driver_filled" in codes(result)


@pytest.mark.parametrize("past", [0, np.nan])
def test_a_flag_first_seen_ahead_has_no_effect(visits, past):
    visits["strike"] = [past] * ROWS + HOLIDAYS
    result = tvnn.forecast(visits, AHEAD, known=[*KNOWN, "strike"])
    np.testing.assert_allclose(result.forecast["visits"], median(visits.drop(columns="strike")))
    assert "'strike'" in next(n.message for n in result.notices if n.code == "driver_constant")


def test_flags_ahead_that_are_not_named_get_a_notice(visits):
    result = tvnn.forecast(visits.drop(columns="temp"), AHEAD)
    pd.testing.assert_frame_equal(
        result.forecast, tvnn.forecast(visits.iloc[:ROWS, :1], AHEAD).forecast
    )
    [notice] = [each for each in result.notices if each.code != "missing_values"]
    assert notice.code == "drivers_unnamed" and "`known`" in notice.message


def test_targets_may_end_apart(visits):
    visits["late"] = (visits.visits * 2).where(np.arange(len(visits)) < ROWS - 2)
    result = tvnn.forecast(visits, AHEAD, known=KNOWN, below={"late": 156})
    np.testing.assert_allclose(result.forecast["visits"][:2], visits.visits[ROWS - 2 : ROWS])
    np.testing.assert_allclose(result.forecast["late"][2:] / 2, visits.attrs["truth"], atol=2)


def test_bad_names_are_refused(visits):
    with pytest.raises(InputError, match="no column 'rain' for `known`"):
        median(visits, "rain")
    with pytest.raises(InputError, match=r"no column of numbers to forecast among 'date'\."):
        median(visits, [*KNOWN, "visits"])
    many = visits.assign(**{f"x{at}": visits.temp for at in range(31)})
    with pytest.raises(TooLargeError, match="33 drivers"):
        median(many, many.columns[1:])


def test_a_model_is_trained_on_the_targets_alone(visits):
    result = tvnn.forecast(visits, AHEAD, known=KNOWN, steps=0, progress=False)
    np.testing.assert_allclose(result.forecast["visits"], visits.attrs["truth"], atol=4)
    assert result.columns == ["visits"] and "extra_columns" not in codes(result)


def test_a_model_remembers_its_drivers(visits, tmp_path):
    model = tvnn.train(visits.iloc[:-14], AHEAD, known=KNOWN, steps=0, progress=False)
    model.save("ward", store=tmp_path)
    expected, stored = median(visits, model=model), {"model": "ward", "store": tmp_path}
    days = pd.date_range(visits.index[0], periods=2 * ROWS, name="date")
    saved = visits.reindex(days).fillna({"holiday": 0, "temp": 3.5}).assign(other=visits.temp + 1)
    saved["holiday"] = saved.holiday.map({0: "no", 1: "yes"})
    for data in (visits, saved, tvnn.read(visits)):
        np.testing.assert_allclose(median(data, None, **stored), expected, atol=1e-3)
    scores = [tvnn.backtest(visits, AHEAD, known=k, origins=2, **stored) for k in (None, KNOWN)]
    assert scores[0].methods == scores[1].methods

    saved.to_csv(file := tmp_path / "next week.csv")
    words = ["forecast", file, "--horizon", AHEAD, "--model", "ward", "--store", tmp_path, "--json"]
    answer = json.loads(CliRunner().invoke(build_app(["forecast"]), map(str, words)).stdout)
    np.testing.assert_allclose(np.ravel(answer["forecast"]["values"]), expected, atol=1e-3)

    alone = median(visits[["visits"]].dropna(), None, **stored)
    for data, options in ((visits.iloc[:ROWS], {}), (visits, {"columns": "visits"})):
        result = tvnn.forecast(data, AHEAD, **stored, **options)
        assert "drivers_unused" in codes(result)
        np.testing.assert_allclose(result.forecast["visits"], alone)


def test_a_model_that_was_trained_on_the_drivers_too_counts_them_once(visits):
    model = tvnn.train(visits.iloc[:ROWS], AHEAD, steps=0, progress=False)
    visits.iloc[ROWS - 1, 2] += 8
    truth = visits.attrs["truth"] + 16 * (np.arange(AHEAD) == 0)
    result = tvnn.forecast(visits, AHEAD, known=KNOWN, model=model)
    np.testing.assert_allclose(result.forecast["visits"], truth, atol=4)
    assert result.columns == ["visits"] and not result.notices
