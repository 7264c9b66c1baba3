import io
from datetime import date

import numpy as np
import pandas as pd
import pytest

import tvnn
from benchmarks.change_points import autoregression
from tvnn.errors import InputError, TooLargeError
from tvnn.tables.hubverse import HUBVERSE_LEVELS, PATH_TARGETS, WEEK, rate_changes, season_peak


@pytest.fixture(scope="module")
def noises():
    """`slow` remembers, `twin` follows it, `mirror` opposes it, and `white` is on its own."""
    shocks = np.random.default_rng(0).normal(size=(500, 3))
    slow = autoregression(shocks[:, 0], 0.9)
    twin = slow + 0.1 * shocks[:, 1]
    return pd.DataFrame({"slow": slow, "twin": twin, "mirror": -twin, "white": shocks[:, 2]})


def samples_of(result):
    return np.array(result.responses[0].samples)


def test_paths_have_the_spread_of_the_quantiles_and_leave_the_forecast_alone(noises):
    result = tvnn.forecast(noises, 8, quantiles=[0.05, 0.5, 0.8], samples=1000)
    for level, table in result.quantiles.items():
        below = (samples_of(result) <= table.to_numpy()).mean(axis=0)
        np.testing.assert_allclose(below, level, atol=0.015)
    plain = tvnn.forecast(noises, 8, quantiles=[0.05, 0.5, 0.8])
    assert result.to_frame().equals(plain.to_frame())
    assert result.paths()[999].tolist() == samples_of(result)[999].ravel("F").tolist()


def test_steps_and_columns_move_together_as_the_series_does(noises):
    paths = samples_of(tvnn.forecast(noises, 8, samples=1000))
    slow, white = (np.corrcoef(paths[:, 5, at], paths[:, 6, at])[0, 1] for at in (0, 3))
    assert slow > 0.75 and abs(white) < 0.25
    _, twin, mirror, other = np.corrcoef(paths[:, 3].T)[0]
    assert twin > 0.85 and mirror < -0.85 and abs(other) < 0.2


def test_gaps_make_paths_neither_rougher_nor_smoother(noises):
    gappy = noises.mask(np.random.default_rng(1).random(noises.shape) < 0.3).iloc[:-1]
    gappy.loc[499] = noises.loc[499]
    paths = samples_of(tvnn.forecast(gappy, 8, samples=1000))
    slow, white = (np.corrcoef(paths[:, 5, at], paths[:, 6, at])[0, 1] for at in (0, 3))
    assert slow > 0.75 and abs(white) < 0.25


def test_the_seed_fixes_the_paths_trains_nothing_and_differs_between_series(noises):
    first, again, other = (tvnn.forecast(noises, 3, samples=5, seed=seed) for seed in (1, 1, 2))
    assert first.model.name == "tvnn/base"
    assert samples_of(first).tolist() == samples_of(again).tolist() != samples_of(other).tolist()
    panel = pd.concat([noises.assign(site=site, step=range(500)) for site in "AB"])
    both = tvnn.forecast(panel, 3, samples=5, id_column="site", time_column="step")
    assert (samples_of(both["A"]) != samples_of(both["B"])).all()


def test_chances_and_peaks_are_those_of_the_paths(wave):
    high = tvnn.forecast(wave, 26).forecast["flu"].max()
    result = tvnn.forecast(wave, 26, samples=1000, above={"flu": high}, below=0, peaks=True)
    flu, response = samples_of(result)[..., 0], result.responses[0]
    assert response.thresholds[0].by_step == (flu > high).mean(axis=0).tolist()
    assert result.chances()["any"].tolist() == [(flu > high).any(axis=1).mean(), 0, 0]
    assert response.peaks[0].by_step == (np.bincount(flu.argmax(1), minlength=26) / 1000).tolist()
    peak = result.peaks().iloc[0]
    assert peak["height_0.5"] == pytest.approx(np.median(flu.max(axis=1)))
    assert abs(peak["time"] - wave.index[0] - 318.5 * WEEK) <= 2 * WEEK
    assert len(result.chances_by_step()) == 5 * 26
    assert "above" in result.plot().axes[0].texts[0].get_text()


def test_counts_have_whole_paths_and_tied_peaks_share_their_chance():
    counts = pd.DataFrame({"cases": np.random.default_rng(0).poisson(1, 100), "flat": 3})
    result = tvnn.forecast(counts, 4, samples=50, peaks=True)
    assert (samples_of(result) % 1 == 0).all() and samples_of(result).min() == 0
    assert result.responses[0].peaks[1].by_step == [0.25] * 4


def test_a_measurement_is_no_event_to_come(wave):
    wave.iloc[-3:, 1], wave.iloc[-2, 0] = np.nan, -5
    result = tvnn.forecast(wave, 2, below={"flu": -1})
    [chance] = result.responses[0].thresholds
    assert chance.by_step[:3] == [None] * 3 and None not in chance.by_step[3:] and chance.any < 0.5
    assert result.chances_by_step()["chance"].isna().sum() == 3
    assert "no value for yet" in result.summary() and "None" not in result.to_text()


def test_the_client_gives_what_the_library_does(client, wave):
    asked = {"samples": 3, "seed": 4, "above": 50, "below": {"rsv": 30}, "peaks": True}
    local = tvnn.forecast(wave, 4, **asked).to_payload()
    assert client.forecast(wave, 4, **asked).to_payload() == local
    assert client.forecast_many(wave, 4, **asked)[None].to_payload() == local
    assert "samples" not in client.forecast(wave, 4).to_payload().model_dump()


def test_bad_questions_are_refused(client, wave):
    for forecast in (tvnn.forecast, client.forecast):
        with pytest.raises(InputError, match="'covid', which has no forecast"):
            forecast(wave, 4, above={"covid": 1})
        with pytest.raises(InputError, match="one of `above` and `below`"):
            forecast(wave, 4, thresholds=[{"column": "flu"}])
    with pytest.raises(TooLargeError):
        client.forecast(wave, 101, peaks=True)
    with pytest.raises(TooLargeError):
        tvnn.forecast(wave.assign(a=1, b=2, c=3, d=4), 1000, samples=10_000)
    with pytest.raises(InputError, match="`above` or `below`"):
        tvnn.forecast(wave, 1).chances()


@pytest.mark.parametrize(
    ("horizon", "change", "people", "category"),
    [
        (0, 29, 1e7, "stable"),
        (0, 30, 1e7, "increase"),
        (0, 170, 1e7, "large_increase"),
        (1, -170, 1e7, "decrease"),
        (3, -500, 1e7, "large_decrease"),
        (0, 9, 1e5, "stable"),
    ],
)
def test_rate_changes_fall_in_the_hubs_categories(horizon, change, people, category):
    day = date(2026, 1, 10)
    course = {day - WEEK: np.full(99, 1000), day + horizon * WEEK: np.full(99, 1000 + change)}
    chances = {name: chance for *_, name, chance in rate_changes(course, day, people)}
    assert chances[category] > 0.99 and min(chances.values()) > 0
    assert sum(chances.values()) == pytest.approx(1)


def test_a_seasons_peak_may_have_passed():
    weeks = [date(2026, 1, 3) + n * WEEK for n in range(3)]
    course = dict(zip(weeks, np.array([[50] * 100, [10] * 100, [20, 80] * 50]), strict=True))
    chances, heights = season_peak(course, weeks, "US")
    assert chances == pytest.approx([0.5, 0, 0.5], abs=0.005) and set(heights) == {50, 80}


def test_one_submission_holds_every_target(http, wave):
    counts = (20 * wave["flu"]).round()
    data = pd.DataFrame({"location": "US", "value": counts, "weekly_rate": counts / 100})
    result = tvnn.forecast(data, 6, quantiles=HUBVERSE_LEVELS, samples=200, id_column="location")
    targets, season = ",".join(["wk inc flu hosp", *PATH_TARGETS]), "2024-09-07,2024-11-09"
    text = result.to_hubverse(targets, peak_weeks=season)
    rows = pd.read_csv(io.StringIO(text))
    assert rows["target"].value_counts(sort=False).tolist() == [4 * 23, 4 * 5, 10, 23]
    chances = rows[rows["output_type"] == "pmf"].groupby(["target", "horizon"], dropna=False)
    np.testing.assert_allclose(chances["value"].sum(), 1)
    assert rows["value"].iloc[-23] >= counts["2024-09-07":].max()
    body = {
        "format": "hubverse",
        "forecasts": [result.to_payload().model_dump(mode="json")],
        "series": [result.frames[0].to_series().model_dump()],
    }
    assert http.post("/export", json=body | {"target": targets, "peak_weeks": season}).text == text
    with pytest.raises(InputError, match="Add 2 to `horizon`"):
        result.to_hubverse(targets, peak_weeks="2024-09-07,2024-11-23")
    with pytest.raises(InputError, match="`peak_weeks="):
        result.to_hubverse(targets)


def test_a_threshold_that_no_path_passes_has_no_likeliest_time(wave):
    for above in (1e9, {wave.columns[0]: 1e9, wave.columns[1]: -1e9}):
        chances = tvnn.forecast(wave, 3, above=above).chances()
        assert chances["likeliest_time"].isna().tolist() == (chances["any"] == 0).tolist()
