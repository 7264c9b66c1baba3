import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import tvnn
from benchmarks import rhythms as cases
from tvnn.errors import InputError


def cosine(times, period, peak):
    return np.cos(2 * np.pi * (np.asarray(times, float) - peak) / period)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("period", [None, 24])
def test_the_liver_genes_stand_out_from_noise(shared_data, period):
    values = cases.liver_among_noise(shared_data, seed=0)
    found = cases.field(values, "q", period) < 0.05
    assert found[:10].all() and found[10:].sum() <= 3
    peaks = cases.field(values, "peak", period)
    assert cases.hours_apart(peaks, cases.cosine_peaks(values))[:10].max() < 1


@pytest.mark.parametrize("period", [None, 24])
@pytest.mark.parametrize("kind", ["AR(1), 0.5", "AR(1), 0.5, on a line", "Random walk"])
def test_trend_and_autocorrelation_are_no_rhythm(kind, period):
    values = cases.NOISES[kind](np.random.default_rng(0), (24, 2000))
    values[np.random.default_rng(1).random(values.shape) < 0.05] = np.nan
    assert 0.02 < np.mean(cases.field(values, "p", period) < 0.05) <= 0.08


def test_the_intervals_hold_the_truth_19_times_in_20():
    hours = 18 + 2 * np.arange(60)
    values = 3 * cosine(hours, 17, 5)[:, None] + cases.red(np.random.default_rng(0), (60, 400))
    for name, truth, given in (("period", 17, None), ("amplitude", 3, 17), ("peak", 5, 17)):
        low, high = (cases.field(values, f"{name}_{end}", given) for end in ("low", "high"))
        assert 0.9 < np.mean((low < truth) & (truth < high)) < 0.99


@pytest.mark.parametrize("period", [23, 25])
def test_a_period_near_a_day_has_its_peak_within_it(period):
    hours, peaks = np.arange(0, 48, 2), np.linspace(0, period, 400)
    values = cosine(hours[:, None], period, peaks) + noise(24, 400) / 4
    found = tvnn.rhythms(pd.DataFrame(values, pd.Index(hours, name="hour")).add_prefix("g"))
    found = found.to_frame()
    assert found["peak"].between(0, found["period"], inclusive="left").all()
    error = ((found["peak"] - peaks + period / 2) % period - period / 2).abs()
    assert (error < found["peak_high"] - found["peak"]).mean() > 0.9


def test_peaks_are_on_the_files_own_clock():
    hours = np.arange(18, 66)
    table = pd.DataFrame({"time": [f"CT{h}" for h in hours], "gene": cosine(hours, 24, 9.3)})
    result = tvnn.rhythms(table)
    [found] = result.rhythms
    assert (found.period, found.peak, found.amplitude) == pytest.approx((24, 9.3, 1), abs=1e-3)
    assert found.first_peak == "CT33"
    assert tvnn.dynamics(table).modes[0].loadings[0].peak == pytest.approx(9.3, abs=0.05)
    assert "peak at 9.3" in result.plot().axes[0].get_xlabel()


@pytest.mark.parametrize(
    ("step", "period", "first_peak", "peak"),
    [("30min", "24h", "2025-03-06 07:30", 7.5), ("D", "1 week", "2025-03-11 14:00", 1 + 14 / 24)],
)
def test_dates_count_from_midnight_or_from_monday(step, period, first_peak, peak):
    times = pd.date_range("2025-03-05 14:00", periods=200, freq=step)
    turns = (times - pd.Timestamp(first_peak)) / pd.Timedelta(period.replace("1 week", "7D"))
    table = pd.DataFrame({"y": cosine(turns, 1, 0) + 0.01 * noise(200)}, times).drop(times[50:90])
    for given in (period, None):
        found = tvnn.rhythms(table, period=given).to_frame().iloc[0]
        assert found["peak"] == pytest.approx(peak, rel=0.01)
        assert found["first_peak"] == pd.Timestamp(first_peak)


def test_a_spiky_wave_is_given_its_own_period_and_not_a_harmonics():
    [found] = tvnn.rhythms(
        pd.DataFrame({"y": np.exp(3 * cosine(range(300), 37, 0)) + noise(300)})
    ).rhythms
    assert found.period == pytest.approx(37, rel=0.01) and found.p < 1e-6


def test_replicates_and_several_series_get_one_family_of_q_values(client, http):
    hours = np.repeat(np.arange(0, 48, 4), 3)
    table = pd.concat(
        pd.DataFrame({"id": name, "time_h": hours, "y": size * cosine(hours, 24, 6) + row})
        for name, size, row in zip("ABC", (4, 0, 0), noise(3, 36), strict=True)
    )
    found = tvnn.rhythms(table).to_frame()
    assert (found["q"] < 0.05).tolist() == [True, False, False]
    assert found["q"].tolist() == false_discovery_control(found["p"]).tolist()
    pd.testing.assert_frame_equal(client.rhythms(table).to_frame(), found)
    series = {"columns": ["y"], "values": table[["y"]].values[:36].tolist(), "time": hours.tolist()}
    [alone] = http.post("/rhythms", json={"series": series, "period": 24}).json()["rhythms"]
    assert alone["peak"] == pytest.approx(6, abs=0.5)


def test_a_column_that_cannot_be_tested_gets_a_reason():
    wave, hours = cosine(range(48), 24, 3), np.arange(48)
    table = pd.DataFrame(
        {
            "time_h": hours,
            "fine": wave,
            "flat": 2.0,
            "few": np.where(hours > 43, wave, np.nan),
            "brief": np.where(hours > 35, wave, np.nan),
        }
    )
    result = tvnn.rhythms(table, period=24)
    fine, flat, few, brief = result.rhythms
    assert fine.q < 1e-6 and fine.reason is None and brief.p is brief.peak is None
    assert "constant" in flat.reason and "needs 6 values" in few.reason
    assert "span 12 hours, less than one period" in brief.reason
    assert "1 hour apart" in tvnn.rhythms(table, period=2).rhythms[0].reason
    assert len(result.plot().axes) == 4
    for period in (0, "soon", np.nan):
        with pytest.raises(InputError, match="`period` is"):
            tvnn.rhythms(table, period=period)


def test_a_gene_that_lacks_its_last_samples_is_tested():
    hours = np.arange(0, 96, 2.0)
    gene = np.random.default_rng(0).normal(np.cos(2 * np.pi * (hours - 9) / 24), 0.1)
    table = pd.DataFrame({"time_h": hours, "a": gene, "b": np.where(hours < 60, gene, np.nan)})
    found = tvnn.rhythms(table, period="24 hrs").to_frame()
    assert found["peak"].tolist() == pytest.approx([9, 9], abs=0.3) and (found["q"] < 0.05).all()


def test_the_client_keeps_the_unit_that_a_header_names(client):
    minutes = np.arange(0, 4320, 60)
    values = np.random.default_rng(0).normal(np.cos(2 * np.pi * minutes / 1440), 0.3)
    table = pd.DataFrame({"time_min": minutes, "a": values})
    for period in (None, "24h"):
        served = client.rhythms(table, period=period)
        assert served.model_dump() == tvnn.rhythms(table, period=period).model_dump()
        assert (served.time_unit, served.rhythms[0].period) == (
            "minute",
            pytest.approx(1440, rel=0.01),
        )


def test_the_client_names_an_argument_that_cannot_be_sent(client, wave):
    with pytest.raises(tvnn.errors.InputError, match="`period` is of type Timedelta"):
        client.rhythms(wave, period=pd.Timedelta("28D"))
    with pytest.raises(tvnn.errors.InputError, match="`horizon` is of type Timedelta"):
        client.forecast(wave, pd.Timedelta("28D"))


def test_replicates_are_observations():
    hours = np.repeat(np.arange(0, 24, 4), 3)
    values = noise(18, 400) + 3 * cosine(hours, 24, 9)[:, None] * (np.arange(400) < 20)
    table = pd.DataFrame(values, pd.Index(hours, name="ZT")).add_prefix("g")
    found = tvnn.rhythms(table, period=24).to_frame()
    assert found["q"].tolist() == pytest.approx(cases.cosinor(hours, values), rel=0.02)
    assert (found["q"][:20] < 0.05).all()
    alone = tvnn.rhythms(table[::3], period=24)
    assert "little power" in alone.notices[-1].message


@pytest.mark.parametrize("times", [6, 24])
def test_replicates_that_wander_together_are_no_rhythm(times):
    walks = np.repeat(noise(times, 300).cumsum(axis=0), 3, axis=0)
    values = np.random.default_rng(1).normal(walks, 0.2)
    table = pd.DataFrame(values, pd.Index(np.arange(3 * times) // 3 * 4, name="ZT")).add_prefix("g")
    result = tvnn.rhythms(table, period=24)
    assert (result.to_frame()["p"] < 0.05).mean() <= 0.08
    assert "replicates_averaged" in [notice.code for notice in result.notices]


@pytest.mark.parametrize("period", [None, 24])
def test_growth_is_no_rhythm_but_a_fading_wave_on_a_falling_baseline_is(period):
    values = cases.NOISES["Logistic growth"](np.random.default_rng(0), (24, 200))
    assert np.mean(cases.field(values, "p", period) < 0.05) <= 0.02
    assert np.isnan(cases.field(values, "amplitude_low", period)).mean() > 0.8
    hours = np.arange(0, 96, 2)[:, None]
    fading = cosine(hours, 24, 5) * np.exp(-hours / 60) + 8 * np.exp(-hours / 30)
    assert (cases.field(fading + 0.05 * noise(48, 20), "q", period) < 0.05).all()


def test_a_period_near_a_day_is_not_rounded():
    periods = np.array([22, 23, 25.5, 26])
    values = 3 * cosine(np.arange(18, 66, 2)[:, None], periods, 30) + 0.2 * noise(24, 4)
    assert cases.field(values, "period") == pytest.approx(periods, abs=0.4)


def test_files_that_are_easily_misjudged(shared_data):
    def found(name):
        return tvnn.rhythms(shared_data / "faults" / f"{name}.csv").to_frame()

    assert (found("growth_curves_are_not_rhythms")["q"] >= 0.05).all()
    assert found("period_mutants")["period"].tolist() == pytest.approx([22, 23, 25.5, 26], abs=0.4)
    assert (found("rhythm_six_times_three_replicates")["q"][:10] < 0.05).all()
    for name in ("biodare_replicate_columns", "biodare_replicate_rows"):
        assert found(name)["period"].tolist() == pytest.approx([24] * 8, abs=0.5)
