"""The fit of drivers' effects, on seeded simulations."""

from dataclasses import replace

import numpy as np
import pytest

from tvnn.errors import InputError
from tvnn.series.frame import Frame
from tvnn_forecast.inference import covariate_effects, pipeline
from tvnn_forecast.inference.covariates import decompose
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query

AHEAD = 6


def query(target, *drivers):
    names = tuple(f"x{at}" for at in range(len(drivers)))
    frame = Frame.from_values(("y", *names), np.column_stack([target, *drivers]))
    return Query(frame, AHEAD, known=names)


def forecast(target, *drivers):
    """[steps, 3]: the quantiles 0.1, 0.5 and 0.9 of the last rows, as a backtest asks for them."""
    [made] = pipeline.forecast(
        load_base(), [query(target, *drivers)._replace(origin=len(target) - AHEAD)]
    )
    return np.column_stack([made.quantiles[0], made.values, made.quantiles[1]])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_no_target_is_read_from_the_origin_on(random):
    driver = random.normal(size=200)
    asked = query(3 * driver + random.normal(size=200), driver)
    changed, blank = asked.frame.values.copy(), asked.frame.values[: 150 + AHEAD].copy()
    changed[150:, 0], changed[150 + AHEAD :, 1], blank[150:, 0] = 99, 99, np.nan
    other = asked._replace(frame=replace(asked.frame, values=changed))
    made = [*pipeline.forecast(load_base(), [each._replace(origin=150) for each in (asked, other)])]
    made += pipeline.forecast(load_base(), [query(*blank.T)])
    for each in made[1:]:
        np.testing.assert_allclose(each.quantiles, made[0].quantiles, atol=1e-5)


@pytest.mark.parametrize("peak", [2, 6, 15])
def test_a_response_over_many_rows_is_learned(random, peak):
    lags = np.arange(100) / peak
    doses = (random.random(800) < 0.04) * random.uniform(1, 2, 800)
    doses[-AHEAD - 1 :] = np.eye(AHEAD + 1)[0] * 2
    truth = 50 + np.convolve(doses, 100 * lags**2 * np.exp(-2 * lags))[:800]
    made = forecast(truth + random.normal(size=800), doses)
    np.testing.assert_allclose(made[:, 1], truth[-AHEAD:], atol=1.5)


@pytest.mark.parametrize("noise", [0.1, 0.5, 2])
def test_a_closure_that_has_always_been_weekly_also_acts_on_a_holiday(random, noise):
    days = np.arange(300)
    closed = (days % 7 == 3) | (days == 299)
    truth = 50 + 20 * np.sin(days / 4) - 15 * closed
    made = forecast(truth + random.normal(0, noise, 300), closed)
    np.testing.assert_allclose(made[:, 1], truth[-AHEAD:], atol=3)


def test_a_response_may_rise_at_both_ends(random):
    warmth = random.uniform(-2, 2, 400)
    made = forecast(20 + 4 * warmth**2 + random.normal(size=400), warmth)
    np.testing.assert_allclose(made[:, 1], 20 + 4 * warmth[-AHEAD:] ** 2, atol=1)


@pytest.mark.parametrize(
    ("level", "share"),
    [(np.geomspace(10, 3000, 400), 0.5), (np.full(400, 100), 0), (np.full(400, 0.05), 100)],
)
def test_a_flag_may_multiply_counts_or_close_or_open_them(random, level, share):
    flag = np.arange(400) % 33 == 0
    truth = level * np.where(flag, share, 1)
    made = forecast(random.poisson(truth), flag)
    np.testing.assert_allclose(made[:, 1], truth[-AHEAD:], rtol=0.1, atol=1.5)
    assert made.min() >= 0


@pytest.mark.parametrize("seed", range(5))
def test_drivers_with_no_effect_change_little(seed):
    random, rows = np.random.default_rng(seed), np.arange(300)
    target = 50 + 10 * np.sin(rows / 4) + random.normal(size=300)
    alone = forecast(target)
    season = np.cos(rows / 4) + random.normal(0, 0.3, 300)
    for driver in (random.normal(size=300), random.normal(size=300).cumsum(), season):
        assert abs(forecast(target, driver) - alone).max() < 0.5


@pytest.mark.parametrize("knots", [1, 2, 9, 19])
def test_running_sums_give_the_convolution_with_each_hat(random, knots):
    series, used = random.normal(size=150), random.random(150) < 0.7
    direct = [np.convolve(series, hat)[:150][used] for hat in covariate_effects._hats(knots).T]
    np.testing.assert_allclose(covariate_effects._lagged(series, knots, used), direct, atol=1e-9)


def test_a_flag_that_is_raised_once_beside_a_chance_spike_has_little_effect(random):
    target, flag = 50 + random.standard_t(3, 60), np.isin(np.arange(60), [30, 57])
    target[30] += 5
    assert abs(forecast(target, flag) - forecast(target)).max() < 1


def test_noise_leaves_a_series_resting_at_zero(random):
    target = np.sin(np.arange(300) / 4).clip(min=0) * random.uniform(50, 100, 300)
    np.testing.assert_allclose(
        forecast(target, random.normal(size=300)), forecast(target), atol=0.2
    )


@pytest.mark.parametrize("rows", [60, 150, 400])
def test_a_trend_that_a_driver_shares_stays_a_trend(random, rows):
    counter = np.arange(rows)
    made = forecast(counter + random.normal(size=rows), counter)
    np.testing.assert_allclose(made[:, 1], counter[-AHEAD:], atol=4)


def test_one_driver_is_found_among_more_than_there_are_rows(random):
    drivers = random.normal(size=(32, 24 + AHEAD))
    truth = 50 + 5 * drivers[17]
    made = forecast(truth + random.normal(0, 0.5, len(truth)), *drivers)
    np.testing.assert_allclose(made[:, 1], truth[-AHEAD:], atol=2)


@pytest.mark.parametrize("unit", [1e-20, 1 / 18, 1e20])
def test_units_and_the_drivers_order_change_nothing(random, unit):
    cause, noise = random.normal(size=(2, 200))
    target, echo = np.exp(cause / 2 + noise / 9), cause + random.normal(0, 0.3, 200)
    np.testing.assert_allclose(
        forecast(target * unit, (5 - cause) / unit, echo) / unit,
        forecast(target, echo, cause),
        rtol=1e-3,
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_series_gets_ordered_quantiles_or_a_message(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([1, 4, 5, 7, 12, 40, 150]) + AHEAD
    kinds = [
        random.standard_cauchy(rows),
        random.poisson(0.2, rows),
        np.arange(rows),
        np.geomspace(1, 1e9, rows),
        np.arange(rows) % 2,
        np.ones(rows),
        np.eye(rows)[random.integers(rows)],
    ]
    columns = np.array(kinds)[random.integers(len(kinds), size=3)]
    columns[:, :-AHEAD][random.random((3, rows - AHEAD)) < random.choice([0, 0.3, 0.8])] = np.nan
    [made] = pipeline.forecast(load_base(), [query(*columns)._replace(origin=rows - AHEAD)])
    if isinstance(made, InputError):
        assert made.code == "too_few_rows"
    else:
        ordered = np.array([made.quantiles[0], made.values, made.quantiles[1]])
        assert np.isfinite(ordered).all() and (np.diff(ordered, axis=0) >= 0).all()


def test_targets_fitted_together_get_the_effects_that_each_gets_alone(random):
    drivers = random.normal(size=(200, 2))
    signal, noise = drivers @ random.normal(size=(2, 5)), random.normal(size=(200, 5))
    targets = 20 + signal + noise
    targets[:, 1], targets[:, 2] = np.exp(targets[:, 1] / 2), targets[:, 2] - 20
    targets[50:53, 3], drivers[70:74, 0], targets[-AHEAD:] = np.nan, np.nan, np.nan

    def effects(places):
        names = [*(f"y{at}" for at in places), "a", "b"]
        frame = Frame.from_values(names, np.c_[targets[:, places], drivers])
        return decompose(load_base(), frame, AHEAD, ["a", "b"], None).effects

    together = effects([*range(5)])
    assert len({each.scale.power for each in together.values()}) > 1
    for place in range(5):
        [(name, alone)] = effects([place]).items()
        assert together[name].scale == alone.scale
        assert together[name].widening == pytest.approx(alone.widening)
        np.testing.assert_allclose(together[name].added, alone.added, atol=1e-6)
