import numpy as np
import pandas as pd
import pytest

import tvnn
from benchmarks.growth import CURVES, not_growth, plate
from tvnn.errors import TooLargeError
from tvnn.schemas.common import Series


def growth_of(values, **options):
    [found] = tvnn.growth(pd.DataFrame({"y": values}), time_column="none", **options).growth
    return found


@pytest.mark.parametrize("shape", CURVES)
def test_the_fastest_rate_of_a_noisy_curve_is_within_a_tenth(shape):
    table, truth = plate(shape, 5, background=0.09, blanks=4)
    result = tvnn.growth(table)
    found = result.to_frame()
    np.testing.assert_allclose(found["max_rate"][:5], truth, rtol=0.1)
    np.testing.assert_allclose(found["blank"], 0.09, atol=0.005)
    assert found["doubling_time"][found["plateau"].notna()].isna().all()
    assert "4 flat wells" in result.notices[0].message and found["curve"][5:].isna().all()


def test_a_background_that_cannot_be_known_widens_the_interval():
    """A Baranyi lag and a background are the same curve."""
    table, truth = plate("Baranyi", 6, background=0.09)
    fitted, given = (tvnn.growth(table, blank=blank).to_frame() for blank in (None, 0.09))
    assert ((fitted["max_rate_low"] < truth) & (truth < fitted["max_rate_high"])).all()
    widths = [each["max_rate_high"] - each["max_rate_low"] for each in (fitted, given)]
    assert (widths[0] > 2 * widths[1]).all() and (given["blank"] == 0.09).all()


@pytest.mark.parametrize("kind", not_growth(1))
def test_what_does_not_grow_gets_no_curve(kind):
    table = pd.DataFrame(not_growth(100)[kind], pd.RangeIndex(48, name="hour")).add_prefix("c")
    found = tvnn.growth(table).to_frame()
    assert found["curve"].notna().mean() <= 0.05
    assert kind != "White noise" or found["doubling_time"].notna().mean() <= 0.05


@pytest.mark.parametrize(
    ("name", "measures"),
    [
        ("cultures_and_drifting_blanks", {"max_rate": 0.8, "lag": 2, "blank": 0.09}),
        ("growth_minimum_subtracted", {"max_rate": 0.6, "plateau": 0.99}),
        ("one_well_with_background", {"max_rate": 0.5, "blank": 0.09}),
        ("growth_batched_reports", {"rate": 0.05, "doubling_time": 14}),
        ("falling_random_walk", {}),
    ],
)
def test_files_that_are_easily_misjudged(shared_data, name, measures):
    first, *others = tvnn.growth(shared_data / "faults" / f"{name}.csv").growth
    assert {key: getattr(first, key) for key in measures} == pytest.approx(measures, rel=0.05)
    assert (first.curve is not None) == ("max_rate" in measures)
    assert not any(each.curve for each in others if each.column.startswith("blank"))


@pytest.mark.parametrize("caught_up", [True, False])
def test_days_with_no_report_are_no_fall(caught_up):
    cases = np.rint(100 * np.exp(0.05 * np.arange(30)))
    cases[27] += caught_up * cases[25:27].sum()
    cases[25:27] = 0
    assert growth_of(cases).rate == pytest.approx(0.05, abs=0.003)


def test_uneven_times_are_taken_as_they_are(client):
    seconds = 3600 * np.array([0, 0.5, 1, 2.2, 3, 4.7, 6, 8, 9.1, 12, 24, 30])
    table = pd.DataFrame({"time_s": seconds, "od": 1 / (1 + 99 * np.exp(-0.7 * seconds / 3600))})
    result = tvnn.growth(table, blank="none")
    assert result.growth[0].max_rate == pytest.approx(0.693, rel=0.01) and not result.notices
    assert result.time_unit == "hour" and client.growth(table, blank=0).growth == result.growth


def test_lag_and_plateau_are_in_the_datas_own_units():
    hours = np.arange(0, 30, 0.25)
    clean = 800 * np.exp(CURVES["Gompertz with lag"](hours, 0.6, 4, 5))
    table = pd.DataFrame(
        {"time_h": 10 + hours, "od": np.random.default_rng(0).normal(clean, clean / 100)}
    )
    result = tvnn.growth(table)
    [found] = result.growth
    assert (found.max_rate, found.lag, found.plateau) == pytest.approx((0.6, 5, 800), rel=0.02)
    assert found.lag_low < found.lag < found.lag_high and found.rate_low < 0.01
    assert (result.time_unit, found.max_rate_time) == ("hour", pytest.approx(17.5, abs=0.3))
    assert "fastest +0.6" in result.plot().axes[0].get_title("left")


def test_doubling_and_halving_times_follow_from_the_rate():
    rising, falling = (growth_of(3 * 2 ** (np.arange(12) / time)) for time in (2, -4))
    assert (rising.doubling_time, rising.halving_time) == (pytest.approx(2), None)
    assert (falling.doubling_time, falling.halving_time) == (None, pytest.approx(4))
    assert rising.max_rate == pytest.approx(np.log(2) / 2, rel=0.01) and rising.plateau is None
    assert falling.max_rate is None and "No curve" in falling.reason


def test_the_newest_rate_follows_a_turn_unless_the_window_is_given():
    logs = np.cumsum([0.2] * 30 + [-0.3] * 6) + np.random.default_rng(0).normal(0, 0.03, 36)
    found = growth_of(np.exp(logs))
    assert found.rate_low < -0.3 < found.rate_high < 0 and found.rate_start >= 29
    assert growth_of(np.exp(logs), window=36).rate > 0


def test_the_newest_rates_interval_holds_a_steady_rate():
    logs = np.random.default_rng(0).normal(0.05 * np.arange(7)[:, None], 0.1, (7, 200))
    found = tvnn.growth(pd.DataFrame(np.exp(logs)).add_prefix("c")).to_frame()
    assert 0.85 < ((found["rate_low"] < 0.05) & (found["rate_high"] > 0.05)).mean() < 1


def test_a_weekend_is_no_fall():
    days = pd.date_range("2025-01-06", periods=70)
    cases = 100 * np.exp(0.03 * np.arange(70)) * np.tile([1.3, 1.1, 1, 1, 1, 0.4, 0], 10)
    [found] = tvnn.growth(pd.DataFrame({"cases": cases}, days), zeros="keep").growth
    assert found.rate == pytest.approx(0.03, rel=0.01)


def test_a_column_with_no_logarithm_gets_a_reason_and_costs_the_others_nothing():
    rise = np.exp(0.2 * np.arange(20))
    table = pd.DataFrame(
        {
            "fine": rise,
            "signed": np.sin(np.arange(20)),
            "ended": [*rise[:-1], 0],
            "late": [0, 0, *rise[2:]],
            "flat": 5.0,
            "short": [*[np.nan] * 18, 1, 2],
        }
    )
    found = tvnn.growth(table).to_frame().set_index("column")
    assert found["rate"].tolist() == pytest.approx(
        [0.2, np.nan, np.nan, 0.2, 0, np.nan], nan_ok=True
    )
    assert found["reason"][["signed", "ended"]].str.contains("no logarithm").all()
    assert "needs 3 values" in found["reason"]["short"]
    assert len(tvnn.growth(table).plot().axes) == 6


def test_influenza_grows_in_december_and_shrinks_in_march(shared_data):
    flu = pd.read_csv(shared_data / "series" / "flusight_hospital_admissions.csv")
    december, march = (
        tvnn.growth(flu[(flu["location"] == "US") & (flu["date"] <= date)]).growth[0]
        for date in ("2025-12-13", "2026-03-28")
    )
    assert december.rate_low > 0 > march.rate_high and march.max_rate is None


def test_the_service_gives_the_same_and_averages_replicates(client, http, wave):
    panel = pd.concat([wave.assign(site="A"), (2 * wave).assign(site="B")])
    pd.testing.assert_frame_equal(client.growth(panel).to_frame(), tvnn.growth(panel).to_frame())
    series = {"columns": ["od"], "values": [[1], [3], [4], [8]], "time": [0, 0, 1, 2]}
    [found] = http.post("/growth", json={"series": series}).json()["growth"]
    assert found["doubling_time"] == pytest.approx(1)
    with pytest.raises(TooLargeError, match="fewer rows, columns"):
        client.growth(Series(columns=[*map(str, range(20_000))], values=[[1] * 20_000]))


def test_a_column_that_stopped_early_has_a_curve_and_no_newest_rate(client):
    hours = np.arange(60.0)
    well = 1 / (1 + 100 * np.exp(-0.5 * hours))
    table = pd.DataFrame({"time_h": hours, "a": well, "b": np.where(hours < 30, well, np.nan)})
    result = tvnn.growth(table)
    whole, stopped = result.growth
    assert stopped.max_rate == pytest.approx(whole.max_rate, rel=0.01)
    assert stopped.rate is None and "stop at 29" in stopped.reason.replace("'", "")
    assert [notice.code for notice in result.notices] == ["blank_fitted"]
    assert client.growth(table).growth == result.growth


def test_repeated_waves_are_no_growth_curve():
    waves = np.exp(-2 * np.cos(2 * np.pi * np.arange(130) / 52))
    found = growth_of(waves * np.random.default_rng(0).lognormal(0, 0.02, 130))
    assert found.curve is None and found.rate is not None


def test_a_reading_that_rounding_holds_still_is_not_known_to_be_exactly_still():
    found = growth_of([0.087, 0.086] * 5 + [0.085] * 30)
    assert found.rate_low < -1e-5 and found.rate_high > 1e-5
    flat = growth_of([0.3] * 50)
    assert (flat.rate_low, flat.rate_high, flat.doubling_time, flat.halving_time) == (
        0,
        0,
        None,
        None,
    )


@pytest.mark.parametrize("rise", [1, 2, 6, 30])
def test_a_plots_scale_can_be_read(rise):
    figure = tvnn.growth(pd.DataFrame({"od": np.geomspace(0.2, 0.2 * rise, 20)})).plot()
    figure.draw_without_rendering()
    low, high = figure.axes[0].get_ylim()
    assert high > 1.01 * low
    labels = figure.axes[0].get_yticklabels(which="both")
    assert sum(low <= each.get_position()[1] <= high for each in labels if each.get_text()) >= 3
