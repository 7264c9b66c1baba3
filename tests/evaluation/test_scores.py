import numpy as np
import pytest

from tvnn.errors import InputError
from tvnn.schemas.backtest import BacktestResponse, MethodScores
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.backtest.metrics import (
    LEVELS,
    SeasonalNaive,
    choose_season,
    error_terms,
    in_ranges,
    scores_of,
    weighted_interval_score,
)
from tvnn_forecast.analysis.backtest.origins import choose_origins, count_independent
from tvnn_forecast.analysis.backtest.run import verdict
from tvnn_forecast.analysis.backtest.split import first_row, training_part, until


def timed(times, values, id=None):
    series = Series(columns=["x"], values=[[float(v)] for v in values], time=list(times), id=id)
    return Frame.from_series(series)[0]


RANGES = np.array([10, 100])


def terms_of(truth):
    values, truth = np.zeros((2, 2)), np.array(truth, float)
    quantiles = values + np.linspace(-11, 11, 23)[:, None, None] / 9  # The 80% interval is ±1.
    return error_terms((values, quantiles), truth, np.isfinite(truth), RANGES, np.array([2, 4]))


def test_wis_equals_its_definition_by_intervals():
    random = np.random.default_rng(0)
    quantiles, truth = np.sort(random.normal(size=(23, 50)), axis=0), random.normal(size=50)
    total = np.abs(truth - quantiles[11]) / 2
    for index, level in enumerate(LEVELS[:11]):
        low, high = quantiles[index], quantiles[-1 - index]
        outside = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
        total += level * (high - low + outside / level)
    assert weighted_interval_score(quantiles, truth) == pytest.approx(total / 11.5)


def test_scores_by_column_are_in_its_units_and_by_horizon_in_ranges():
    terms = terms_of([[0.5, 20], [3, np.nan]])
    a, b = (scores_of(sums, 4 * sums) for sums in terms.sum(axis=1).T)
    assert (a.rmse, a.mae, a.mase, a.coverage_80) == pytest.approx((4.625**0.5, 1.75, 0.875, 0.5))
    assert (b.rmse, b.mase, b.coverage_80) == (20, 5, 0)
    assert a.relative_wis == 0.25
    by_horizon = in_ranges(terms, RANGES).sum(axis=2).T
    assert [scores_of(sums, sums).mae for sums in by_horizon] == pytest.approx([0.125, 0.3])


def test_baselines_repeat_the_last_known_value_and_the_last_season():
    frame = Frame.from_values("x", [1, 2, 3, 4, 5, np.nan, 70, 80, 90])
    assert SeasonalNaive(frame, 1).predict(6, 2)[0].ravel().tolist() == [5, 5]
    assert SeasonalNaive(frame, 3).predict(5, 4)[0].ravel().tolist() == [3, 4, 5, 3]


def test_the_seasonal_lag_is_in_time_not_rows():
    times = [*range(30), *range(45, 60)]
    frame = timed(times, times)
    assert SeasonalNaive(frame, 30).predict(len(frame) - 5, 3)[0].ravel().tolist() == [25, 26, 27]


@pytest.mark.parametrize("lag", [1, 7])
def test_later_rows_change_no_baseline(lag):
    values = np.random.default_rng(0).normal(size=(60, 2))
    values[38:40, 0] = np.nan
    other = np.vstack([values[:40], values[40:] + 100])
    first, second = (
        SeasonalNaive(Frame.from_values("ab", v), lag).predict(40, 9) for v in (values, other)
    )
    assert np.array_equal(first[1], second[1])


def test_the_last_value_interval_is_calibrated_on_a_random_walk():
    values = np.random.default_rng(0).normal(size=(300, 2000)).cumsum(axis=0)
    quantiles = SeasonalNaive(Frame.from_values(map(str, range(2000)), values), 1).predict(280, 20)[
        1
    ]
    inside = (quantiles[3] <= values[280:]) & (values[280:] <= quantiles[-4])
    assert inside.mean(axis=1)[[0, -1]] == pytest.approx(0.8, abs=0.03)


def test_the_season_comes_from_the_calendar_or_else_from_the_data():
    hours = (np.datetime64("2025-01-01T00:00") + np.arange(600) * np.timedelta64(1, "h")).astype(
        str
    )
    noise = np.random.default_rng(0).normal(0, 0.05, 600)
    assert choose_season([timed(hours.tolist(), (np.arange(600) % 168 < 48) + noise)]) == 168
    assert choose_season([Frame.from_values("x", np.sin(np.arange(600) * np.pi / 8.5))]) == 17
    assert choose_season([Frame.from_values("x", noise)]) is None


def test_one_series_is_cut_and_sampled_as_the_benchmarks_are():
    frame = Frame.from_values("x", np.arange(966))
    assert len(training_part([frame], 12)[0]) == 772
    origins = choose_origins(frame, 772, 12, 16, 30)
    assert origins.tolist() == np.linspace(772, 954, 30).round().tolist()
    assert len(training_part([frame.head(36)], 12)[0]) == 24


def test_a_panel_is_cut_at_one_time():
    frames = [timed(range(start, 100), range(start, 100), str(start)) for start in (0, 50, 95)]
    assert [(part.id, part.axis.times()[-1]) for part in training_part(frames, 4)] == [
        ("0", 86),
        ("50", 86),
    ]


def test_no_origin_lies_near_a_long_gap():
    times = [*range(30), *range(60, 90)]
    origins = choose_origins(timed(times, times), 20, horizon=5, min_rows=10, count=100)
    assert origins.tolist() == [*range(20, 26), *range(40, 56)]


def test_forecasts_that_overlap_or_share_their_dates_count_once():
    days = (np.datetime64("2025-01-01") + np.arange(60)).astype(str).tolist()
    dated, later = timed(days[:30], range(30)), timed(days[30:], range(30))
    undated = Frame.from_values("x", np.arange(30))
    origins = [*range(10, 21)]
    assert count_independent([(dated, origins)], 5) == 3
    assert count_independent([(dated, origins), (dated, origins), (later, [])], 5) == 3
    assert count_independent([(dated, origins), (later, origins)], 5) == 6
    assert count_independent([(undated, origins), (undated, origins)], 5) == 6


HOURS = (np.datetime64("2025-01-31T00:00") + np.arange(72) * 60).astype(str).tolist()


@pytest.mark.parametrize(
    ("times", "start", "end", "rows"),
    [
        (HOURS, "2025-02-01", "2025-02-01", (24, 48)),
        (HOURS, " 2025-01-31 05:30", "2025-02-01T03:00", (6, 28)),
        (HOURS, "2025-01", "2025-01", (0, 24)),
        (HOURS, "2025-W05", "2025-W05", (0, 72)),
        ([f"{t}+02:00" for t in HOURS], "2025-01-31T05:00", "2025-01-31T05:00Z", (5, 8)),
        ([step / 10 for step in range(-5, 20)], "-0.3", 0.3, (2, 9)),
        ([f"{hour}:30" for hour in range(30)], "2:00", "25:30", (2, 26)),
        ([f"CT{hour}" for hour in range(18, 40)], "CT20", 30, (2, 13)),
    ],
)
def test_a_window_holds_both_its_ends_and_all_of_a_date(times, start, end, rows):
    [frame] = until([timed(times, range(len(times)))], start, end)
    assert (first_row(frame, start), len(frame)) == rows


@pytest.mark.parametrize(
    ("times", "start", "words"),
    [
        (HOURS, "01/02/2025", "Write it like .*'2025-01-31T00:00'"),
        (HOURS, 12, "Write it like"),
        (HOURS, "", "Write it like"),
        (range(30), "2025-01-01", "Write it like"),
        (range(30), "12h", "Write it like"),
        (HOURS, "2026-01-01", "No row lies in the window from '2026-01-01'"),
    ],
)
def test_a_window_that_does_not_fit_the_series_is_refused(times, start, words):
    with pytest.raises(InputError, match=words):
        until([timed(times, range(len(times)))], start, None)


@pytest.mark.parametrize(
    ("errors", "fields", "words"),
    [
        ({"last_value": 2, "seasonal": 4}, {}, "beats both simple baselines."),
        ({"last_value": 2, "seasonal": 0.5}, {}, "only one of the two"),
        ({"last_value": 1.01}, {}, "does not beat"),
        ({"tvnn": 0, "last_value": 0}, {}, "about the same"),
        ({"last_value": 2, "base": 2}, {}, "baseline, and the pretrained"),
        ({"last_value": 2, "base": 1}, {}, "baseline, but not the pretrained"),
        ({"last_value": 2}, {"held_out": False, "judged_by": "values"}, "was trained on these"),
        ({"last_value": 2}, {"held_out": False}, "was trained on these"),
        ({"last_value": 2}, {"held_out": False, "judged_by": "dates"}, "may have been trained"),
        ({"last_value": 2}, {"judged_by": "dates"}, "judged by their dates"),
    ],
)
def test_the_verdict_follows_the_scores(errors, fields, words):
    sums = {m: terms_of(np.full((2, 2), e)).sum((1, 2)) for m, e in ({"tvnn": 1} | errors).items()}
    methods = [
        MethodScores(method=method, overall=scores_of(own, own), by_horizon=[], by_column={})
        for method, own in sums.items()
    ]
    usual = {"methods": methods, "origins": 30, "horizon": 2, "held_out": True}
    assert words in verdict(BacktestResponse.model_construct(**usual | fields), "")
