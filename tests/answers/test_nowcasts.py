"""Nowcasts, and backtests that see only the versions that existed at each origin."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tvnn
from benchmarks.nowcasts import scores
from benchmarks.reporting import PROCESSES, Reporting
from tvnn.errors import InputError

WEEKLY = Reporting(500, mean_delay=1, days=7)


def forecast(data, horizon=4, **options):
    return tvnn.forecast(data, horizon, progress=False, **options)


def codes(result):
    return [notice.code for notice in result.notices]


def exact(shares, rows=50, weekend=1):
    """1,000 cases a day, of which these shares are known after 0, 1, ... days."""
    days = pd.date_range("2024-01-01", periods=rows)
    table = [
        (days[row + delay], days[row], 1000 * share * (weekend if not delay and row % 7 > 4 else 1))
        for row in range(rows)
        for delay, share in enumerate(shares[: rows - row])
    ]
    return pd.DataFrame(table, columns=["as_of", "date", "cases"])


@pytest.mark.parametrize(
    ("shares", "weekend"), [((0.2, 0.5, 0.9, 1), 1), ((0.4, 0.8, 1), 0.25), ((1.5, 1.2, 1), 1)]
)
@pytest.mark.parametrize("rows", [49, 52])
def test_a_steady_delay_is_undone_on_any_weekday_and_in_either_direction(shares, weekend, rows):
    made = forecast(exact(shares, rows, weekend))
    assert len(made.nowcast) == len(shares) - 1
    assert made.nowcast["expected"].tolist() == pytest.approx([1000] * len(made.nowcast), rel=0.02)
    assert made.forecast["cases"].tolist() == pytest.approx([1000] * 4, rel=0.02)


@pytest.mark.parametrize("name", ["Daily, slow weekends, changing delays", "Weekly, revised down"])
def test_forecasts_come_near_those_from_the_final_counts(name):
    versions = PROCESSES[name].versions(130, seed=7)
    origins = np.unique(versions["as_of"])[60:100:4]
    reported, _, ours, final = scores(versions, origins, 4)
    assert ours[0] < min(0.6 * reported[0], 2 * final[0])
    assert 0.65 <= ours[1] <= 0.95


def test_a_count_of_zero_so_far_is_not_expected_to_stay_there():
    versions = Reporting(8).versions(90, seed=0)
    versions.loc[versions["date"] == versions["date"].max(), "cases"] = 0
    nowcast = forecast(versions).nowcast
    assert nowcast["expected"].iloc[-1] > 0
    assert (nowcast["0.1"] >= nowcast["reported"]).all()


def test_one_restatement_of_the_whole_series_is_not_expected_again():
    days = pd.date_range("2023-01-07", periods=120, freq="7D")
    table = [
        (
            days[version],
            days[row],
            (1100 if version >= 110 else 1000) * (0.8 if row == version else 1),
        )
        for version in range(90, 120)
        for row in range(version + 1)
    ]
    made = forecast(pd.DataFrame(table, columns=["as_of", "date", "cases"]))
    assert made.nowcast["expected"].iloc[-1] == pytest.approx(1100, rel=0.01)


def test_the_nowcasts_doubt_widens_the_bands_and_the_paths():
    versions = PROCESSES["Daily, slow weekends, changing delays"].versions(100, seed=0)
    made = forecast(versions, samples=1000)
    series = tvnn.read(versions).to_frame().set_index("time")["value"].rename("cases")
    series.update(made.nowcast.set_index("time")["expected"])
    sure = forecast(series)
    assert made.forecast.to_numpy() == pytest.approx(sure.forecast.to_numpy())
    assert (made.quantiles[0.9].to_numpy() > sure.quantiles[0.9].to_numpy()).all()
    assert (made.quantiles[0.1].to_numpy() < sure.quantiles[0.1].to_numpy()).all()
    drawn = np.quantile(made.responses[0].samples, 0.9, axis=0)
    assert drawn == pytest.approx(made.quantiles[0.9].to_numpy(), rel=0.01)


def test_few_versions_are_said_to_be_and_give_wider_bands():
    versions = WEEKLY.versions(60, seed=0)
    dates = np.unique(versions["as_of"])
    older = versions[versions["as_of"] <= dates[-3]].groupby("date").tail(1).assign(as_of=dates[-3])
    few, many = (
        forecast(pd.concat([older, versions[versions["as_of"] > dates[-3]]])),
        forecast(versions),
    )
    assert ("few_versions" in codes(few), "few_versions" in codes(many)) == (True, False)
    widths = [(each.quantiles[0.9] - each.quantiles[0.1]).iloc[0, 0] for each in (few, many)]
    assert widths[0] > 1.1 * widths[1]


def test_without_a_nowcast_or_without_revisions_the_newest_version_is_forecast_as_it_stands():
    versions = WEEKLY.versions(40, seed=0)
    newest = versions.groupby("date")["cases"].last()
    unchanged = versions.assign(cases=newest[versions["date"]].to_numpy())
    expected = forecast(newest.reset_index()).to_frame()
    for made in (forecast(versions, nowcast=False), forecast(unchanged)):
        assert made.nowcast is None
        pd.testing.assert_frame_equal(made.to_frame(), expected)


def test_a_driver_runs_on_past_the_versions_and_is_not_nowcast():
    versions = Reporting().versions(84, seed=0)
    ahead = pd.date_range(versions["date"].max(), periods=5)[1:]
    table = pd.concat([versions, pd.DataFrame({"as_of": versions["as_of"].max(), "date": ahead})])
    table["weekend"] = (table["date"].dt.day_of_week > 4).astype(int)
    made = forecast(table.reset_index(drop=True), known="weekend")
    pd.testing.assert_frame_equal(made.nowcast, forecast(versions).nowcast)
    assert made.forecast.index.tolist() == ahead.tolist()
    assert tvnn.backtest(table.reset_index(drop=True), 4, known="weekend", origins=4).origins > 0


def test_growth_is_measured_on_the_corrected_rows():
    surge = exact((0.3, 0.6, 0.8, 0.9, 1))
    surge["cases"] = (surge["cases"] * np.exp(0.05 * surge["date"].dt.day_of_year)).round()
    rates = [tvnn.growth(surge, window=7, nowcast=each).growth[0].rate for each in (True, False)]
    assert rates[0] == pytest.approx(0.05, abs=0.005)
    assert rates[1] < 0


def past_forecasts(versions, **options):
    result = tvnn.backtest(versions, 2, origins=12, progress=False, **options)
    return {each.origin: each for each in result.forecasts}


@pytest.mark.parametrize("nowcast", [True, False])
def test_an_origin_is_the_forecast_of_its_day_and_is_scored_against_settled_counts(nowcast):
    versions = WEEKLY.versions(50, seed=0)
    final = versions.groupby("date")["cases"].last()
    past = past_forecasts(versions, nowcast=nowcast)
    for origin, each in past.items():
        then = forecast(versions[versions["as_of"] <= origin], 2, nowcast=nowcast)
        assert np.array(each.values) == pytest.approx(then.forecast.to_numpy(), rel=1e-5)
        assert np.array(each.upper) == pytest.approx(then.quantiles[0.9].to_numpy(), rel=1e-5)
        assert each.truth[0] == [final[each.time[0]]]
    unsettled = forecast(versions).nowcast["time"].min()
    scored = [
        t for each in past.values() for t, [v] in zip(each.time, each.truth, strict=True) if v
    ]
    assert len(past) > 8 and pd.Timestamp(max(scored)) < unsettled


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.sampled_from([WEEKLY, Reporting(20, 1, weekend=0.4)]),
    st.integers(25, 49),
    st.integers(0, 99),
)
def test_no_later_version_changes_an_earlier_origin(process, first, seed):
    versions, random = process.versions(50, seed), np.random.default_rng(seed)
    date = np.unique(versions["as_of"])[first]
    later = (versions["as_of"] >= date) & (random.random(len(versions)) < 0.5)
    changed = versions.assign(
        cases=versions["cases"] + later * random.integers(1, 9, len(versions))
    )
    before, after = past_forecasts(versions), past_forecasts(changed)
    earlier = [origin for origin in before.keys() & after.keys() if pd.Timestamp(origin) < date]
    assert earlier
    for origin in earlier:
        assert before[origin].model_dump(exclude={"truth"}) == after[origin].model_dump(
            exclude={"truth"}
        )


def test_a_backtest_of_too_few_versions_is_refused():
    versions = WEEKLY.versions(40, seed=0)
    dates = np.unique(versions["as_of"])
    snapshots = [
        versions[versions["as_of"] <= d].groupby("date").tail(1).assign(as_of=d) for d in dates[-3:]
    ]
    with pytest.raises(InputError, match="needs versions that are followed by 4 rows"):
        tvnn.backtest(pd.concat(snapshots), 4)


def test_german_admissions_are_forecast_as_well_as_from_their_final_counts(shared_data):
    file = shared_data / "revisions" / "covid_admissions_germany.csv"
    table = pd.read_csv(file, parse_dates=["as_of", "date"]).rename(columns={"admissions": "cases"})
    loss, covered = scores(table, pd.date_range("2021-06-07", "2021-10-13", freq="8D"), 7)[2]
    assert loss <= 17.5 and 0.75 <= covered <= 0.88
