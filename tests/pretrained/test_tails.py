"""`tvnn/base` on simple processes whose chances are known."""

from statistics import NormalDist

import numpy as np
import pytest

import tvnn
from tests.series import codes, frame
from tvnn.schemas.forecast import Events, Threshold
from tvnn.series.frame import Frame
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one


def predict(values, horizon, levels=(0.1, 0.9), name="y", **threshold):
    events = Events(thresholds=[Threshold(**threshold)]) if threshold else None
    series = Frame.from_values([name], values)
    return forecast_one(load_base(), Query(series, horizon, levels, events))


def chance(values, horizon, **options):
    return predict(values, horizon, **options).events["thresholds"][0].any


def rng_of(seed):
    return np.random.default_rng(seed)


def test_white_noise_passes_three_deviations_about_as_often_as_it_does():
    stated = [chance(rng_of(seed).normal(size=300), 24, above=3) for seed in range(20)]
    truth = 1 - NormalDist().cdf(3) ** 24
    assert truth / 2 < np.mean(stated) < 2 * truth


def test_heavy_tails_get_wider_outer_quantiles_than_thin_ones():
    def stretch(draw):
        bands = [predict(draw(rng_of(seed)), 8, (0.9, 0.995)).quantiles for seed in range(10)]
        inner, outer = np.mean(bands, axis=(0, 2, 3))
        return outer / inner

    heavy, thin = (lambda rng: rng.standard_t(3, 500)), (lambda rng: rng.uniform(-1, 1, 500))
    assert stretch(heavy) > 2.6 and stretch(thin) < 1.8


@pytest.mark.parametrize("events", [2, 3, 6])
def test_rare_events_are_data_and_may_come_again(events):
    stated = []
    for seed in range(6):
        values = np.zeros(200)
        values[rng_of(seed).choice(190, events, replace=False)] = 1
        made = predict(values, 60, above=0)
        assert made.values.max() < 0.5 and "cell_ignored" not in codes(made)
        stated.append(made.events["thresholds"][0].any)
    assert np.mean(stated) == pytest.approx(1 - (1 - events / 200) ** 60, abs=0.2)


def test_short_outbreaks_are_unusual_and_move_the_tail_but_not_the_median():
    stated = []
    for seed in range(6):
        cases = rng_of(seed).poisson(3, 156).astype(float)
        assert chance(cases, 52, above=30) < 0.1
        cases[rng_of(seed).choice(75, 2, replace=False) * 2] = 60, 80
        made = predict(cases, 52, above=30)
        assert codes(made) == {"unusual_value"} and np.abs(made.values - 3).max() < 1
        stated.append(made.events["thresholds"][0].any)
    assert 0.25 < np.mean(stated) < 0.7


@pytest.mark.parametrize(("factor", "rows"), [(2, 12), (1.5, 20), (1.1, 40)])
def test_the_band_holds_sustained_exponential_growth(factor, rows):
    values = 3 * float(factor) ** np.arange(rows + 4)
    low, high = predict(values[:rows], 4, (0.025, 0.975)).quantiles[..., 0]
    assert (low <= values[rows:]).all() and (values[rows:] <= high).all()


def test_a_falling_temperature_crosses_zero_and_a_fading_titre_does_not():
    days, noise = np.arange(60), rng_of(0).normal(0, 0.35, 60)
    assert chance(np.abs(19 - 0.3 * days + noise), 24, name="temp_C", below=0) > 0.8
    titre = 20 * np.exp(-days / 18 + noise / 8)
    assert chance(titre, 24, name="titre", below=0) == 0 < predict(titre, 24).values.min()


def test_the_band_holds_its_share_where_most_rows_are_missing():
    held = []
    for seed in range(40):
        walk = 50 + rng_of(seed).normal(size=408).cumsum()
        past = np.where(rng_of(seed).random(400) < 0.8, np.nan, walk[:400])
        past[-1] = walk[399]
        low, high = forecast_one(load_base(), Query(frame(past), 8, (0.1, 0.9))).quantiles[..., 0]
        held.append((low <= walk[400:]) & (walk[400:] <= high))
    assert 0.68 < np.mean(held) < 0.9


@pytest.mark.parametrize(
    ("name", "asked", "least", "most"),
    [
        ("autumn_temperature", {"horizon": 24, "below": 0}, 0.8, 1),
        ("three_events_in_200_days", {"horizon": 60, "above": 0}, 0.4, 0.75),
        ("two_short_outbreaks", {"horizon": 52, "above": 30}, 0.25, 0.7),
        ("running_total_falls", {"horizon": 28, "below": 1128}, 0, 0),
        ("saturation_touches_100", {"horizon": 12, "above": 100}, 0, 0),
    ],
)
def test_the_chance_from_a_file(shared_data, name, asked, least, most):
    [stated] = tvnn.forecast(shared_data / "faults" / f"{name}.csv", **asked).chances()["any"]
    assert least <= stated <= most


@pytest.mark.parametrize("share", [0.03, 0.1, 0.3])
@pytest.mark.parametrize("sizes", [lambda rng: 1, lambda rng: rng.gamma(4, 2, 300)])
def test_a_series_that_rests_at_zero_leaves_it_about_as_often_as_it_has(share, sizes):
    past = [(rng.random(300) < share) * sizes(rng) for rng in map(rng_of, range(10))]
    stated = [predict(each, 12, above=0).events["thresholds"][0].by_step for each in past]
    assert np.mean(stated) == pytest.approx(share, rel=0.35)
