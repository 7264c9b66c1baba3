import numpy as np
import pytest

from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn_forecast.evaluation.baselines import Repeater, choose_season
from tvnn_forecast.evaluation.metrics import LEVELS, Tally, weighted_interval_score
from tvnn_forecast.evaluation.split import choose_origins, training_part, usual_cut
from tvnn_forecast.evaluation.verdict import verdict


def timed(times, values, id=None):
    series = Series(columns=["x"], values=[[float(v)] for v in values], time=list(times), id=id)
    return Frame.from_series(series)[0]


def tally_of(forecast, truth):
    values, truth = np.array(forecast, float), np.array(truth, float)
    quantiles = values + np.linspace(-11, 11, 23)[:, None, None] / 9  # The 80% interval is ±1.
    tally = Tally(2, ["a", "b"])
    tally.add((values, quantiles), truth, np.isfinite(truth), np.array([10, 100]), np.array([2, 4]))
    return tally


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
    scores = tally_of([[0, 0], [0, 0]], [[0.5, 20], [3, np.nan]]).scores("tvnn")
    a, b = scores.by_column.values()
    assert (a.rmse, a.mae, a.mase, a.coverage_80) == pytest.approx((4.625**0.5, 1.75, 0.875, 0.5))
    assert (b.rmse, b.mase, b.coverage_80) == (20, 5, 0)
    assert [each.mae for each in scores.by_horizon] == pytest.approx([0.125, 0.3])
    assert scores.overall.mae == pytest.approx((0.05 + 0.2 + 0.3) / 3)


def test_baselines_repeat_the_last_known_value_and_the_last_season():
    frame = Frame.from_values("x", [1, 2, 3, 4, 5, np.nan, 70, 80, 90])
    assert Repeater(frame, 1).predict(6, 2)[0].ravel().tolist() == [5, 5]
    assert Repeater(frame, 3).predict(5, 4)[0].ravel().tolist() == [3, 4, 5, 3]


def test_the_seasonal_lag_is_in_time_not_rows():
    times = [*range(30), *range(45, 60)]
    frame = timed(times, times)
    assert Repeater(frame, 30).predict(len(frame) - 5, 3)[0].ravel().tolist() == [25, 26, 27]


@pytest.mark.parametrize("lag", [1, 7])
def test_later_rows_change_no_baseline(lag):
    values = np.random.default_rng(0).normal(size=(60, 2))
    values[38:40, 0] = np.nan
    other = np.vstack([values[:40], values[40:] + 100])
    first, second = (
        Repeater(Frame.from_values("ab", v), lag).predict(40, 9) for v in (values, other)
    )
    assert np.array_equal(first[1], second[1])


def test_the_last_value_interval_is_calibrated_on_a_random_walk():
    values = np.random.default_rng(0).normal(size=(300, 2000)).cumsum(axis=0)
    quantiles = Repeater(Frame.from_values(map(str, range(2000)), values), 1).predict(280, 20)[1]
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
    origins = choose_origins(frame, usual_cut([frame], 12), 12, 16, 30)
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
    origins = choose_origins(timed(times, times), 19, horizon=5, min_rows=10, count=100)
    assert origins.tolist() == [*range(20, 26), *range(40, 56)]


@pytest.mark.parametrize(
    ("errors", "held_out", "words"),
    [
        ((1, 2, 4), True, "beats both baselines"),
        ((1, 2, 0.5), True, "only one of the two"),
        ((1, 1.01), True, "does not beat"),
        ((0, 0), True, "about the same"),
        ((1, 2), False, "may have been trained on these rows"),
    ],
)
def test_the_verdict_follows_the_scores(errors, held_out, words):
    methods = [
        tally_of(np.zeros((2, 2)), np.full((2, 2), error)).scores(method)
        for method, error in zip(["tvnn", "last_value", "seasonal"], errors, strict=False)
    ]
    assert words in verdict(methods, 30, 2, held_out)
