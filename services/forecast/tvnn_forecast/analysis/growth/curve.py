"""A growth curve's fastest rate, lag, plateau and background, averaged over the classic models.

Inside, times run from 0 to 1 and values from 0 (the first readings) to 1 (the highest), whatever
the readings' units and background.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import leastsq
from scipy.special import expit, softmax
from scipy.stats import rankdata

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.growth.newest import rounding, scatter

LEAST_ROWS = 8
LEAST_RISE = 10
"""In standard deviations of the noise."""
LEAST_RATIO = 1.2
"""Of the highest reading to the first."""
RANDOM_WALK = (30, 11)
"""The chi-squared statistics that rule one out: a model's, and the steps' own."""
LEVELLED = 0.1
"""A curve has reached its plateau once its rate has fallen to this share of the fastest."""
MODEL_ERROR = 0.02
"""Of the rate, added to its standard error, since no culture follows a model exactly."""
INOCULUM = 0.02
"""Over the yield. With no blank, this weak prior settles what a curve's shape leaves open."""
RAW_ABSORBANCE = (0.035, 0.35)
"""The range of a plate reader's absorbance for a well of medium."""
GRID = np.linspace(0, 1, 400)
DRAWS = 2000
NUDGE = 1e-5


def _logistic(t: Floats, rate: float, rise: float, lag: float = 0) -> Floats:
    return np.asarray(-np.log1p(np.expm1(rise) * np.exp(-rate * np.maximum(t - lag, 0))))


def _baranyi(t: Floats, rate: float, rise: float, lag: float) -> Floats:
    return np.asarray(-np.log1p(np.expm1(rise) / (1 + np.exp(-rate * lag) * np.expm1(rate * t))))


MODELS: dict[str, Callable[..., Floats]] = {
    "logistic": _logistic,
    "Gompertz": lambda t, rate, rise: -rise * np.exp(-rate * t / rise),
    "logistic after a lag": _logistic,
    "Baranyi with lag": _baranyi,  # Baranyi and Roberts 1994.
    # Zwietering et al. 1990.
    "logistic with lag": lambda t, rate, rise, lag: -rise * expit(4 * rate / rise * (lag - t) + 2),
    "Gompertz with lag": lambda t, rate, rise, lag: (
        rise * np.expm1(-np.exp(np.e * rate / rise * (lag - t) + 1))
    ),
}
"""The logarithm of the population over its ceiling, which it starts about `rise` below."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Blank(NamedTuple):
    """A background that is known from outside the curve, and its standard deviation."""

    level: float
    sd: float = 0.0


class Curve(NamedTuple):
    model: str
    max_rate: Estimate
    time: float  # Of the fastest rate, counted from the first row, as the lag is.
    lag: Estimate
    plateau: Estimate | None
    blank: Estimate


class Fit(NamedTuple):
    model: str
    parameters: Floats  # The background's; then logarithms of the ceiling, rate and rise; the lag.
    residuals: Floats  # In standard deviations, with the prior's last.
    readings: "Readings"


@dataclass(frozen=True, eq=False)
class Readings:
    """What the models are fitted to, by weighted least squares."""

    times: Floats
    values: Floats
    sd: Floats
    blank: Blank | None  # None leaves it to the fit.
    cost: float = 0.0  # Of that blank, added to the information criterion.

    def population(self, model: str, parameters: Floats, times: Floats) -> tuple[Floats, float]:
        """At times that start from 0, and the background under it."""
        ceiling, rate, rise = np.exp(parameters[1:4])
        population = ceiling * np.exp(MODELS[model](times, rate, rise, *np.abs(parameters[4:])))
        if self.blank is None:  # The first reading is well determined, where its parts are not.
            return population, (parameters[0] - 1) * self.sd.min() - population[0]
        return population, self.blank.level + (parameters[0] - 1) * self.blank.sd

    def misfit(self, parameters: Floats, model: str) -> Floats:
        population, blank = self.population(model, parameters, self.times)
        prior = parameters[0] - 1 if self.blank else np.arcsinh(np.log(population[0] / INOCULUM))
        if not self.blank and MODELS[model] is _logistic:
            prior = max(prior, 0)  # Its rate is the same however small the inoculum is.
        misfit = np.append((blank + population - self.values) / self.sd, prior)
        return np.asarray(np.fmin(misfit, 1e9))

    def fit(self, model: str) -> Fit:
        """From a logistic curve through the times of a tenth and four fifths of the rise."""
        early, late = (
            self.times[(self.values >= at * self.values.max()).argmax()] for at in (0.1, 0.8)
        )
        rate = 3.6 / max(late - early, self.times[1])
        first = max(-self.blank.level, self.blank.sd, 1e-9) if self.blank else 0
        lagging = model.endswith("lag")
        rise = np.log1p(1 / first) if first else min(2.2 + rate * early * (1 - lagging / 3), 30)
        lag = max(early - (rise - 2.2) / rate, 0.02)
        start = [1, 0.01, np.log(rate), np.log(rise), lag][: 4 + lagging]
        found = leastsq(self.misfit, start, (model,), full_output=True, ftol=1e-5, maxfev=300)[0]
        return Fit(model, found, self.misfit(found, model), self)

    def measures(self, model: str, parameters: Floats) -> Floats:
        """The log of the fastest rate, the lag, the plateau, the blank, and that rate's time."""
        times = GRID * self.times[-1]
        population, blank = self.population(model, parameters, times)
        logs = np.log(population + 1e-300)
        # Far below the noise, a model's rate is all extrapolation.
        rates = np.diff(logs) / times[1] * (population[1:] > self.sd.min() / 5)
        at = rates.argmax()
        lag = times[at] - (logs[at] - logs[0]) / rates[at]
        return np.array([np.log(rates[at]), lag, population[-1], blank, times[at]])


def smoothed(values: Floats) -> Floats:
    return np.asarray(median_filter(values, 2 * (len(values) // 40) + 1, mode="mirror"))


def is_one_rise(times: Floats, values: Floats) -> bool:
    """Whether it starts low, rises well clear of its noise, and does not come in waves."""
    level = smoothed(values)
    start, top = level[0], level.max()
    # Differences of the scatter take out the bend of a curve that has few rows.
    noise = max(np.median(np.abs(np.diff(scatter(times, values)))) / 1.23, rounding(values))
    if top - start <= max(LEAST_RISE * noise, (LEAST_RATIO - 1) * abs(start)):
        return False
    level = (level - start) / (top - start)
    # What follows the first collapse may regrow, as after lysis, but not to a second wave.
    highest = np.maximum.accumulate(level)
    after = level[np.maximum.accumulate((level < 0.4 * highest) & (highest > 0.3))]
    regrown = after - np.minimum.accumulate(after)
    waves = (after > 0.85).any() or (np.maximum.accumulate(regrown) - regrown > 0.3).any()
    return bool(level.min() > -0.25 and not waves)


def fit_curve(times: Floats, values: Floats, blank: Blank | None) -> Curve | None:
    """Of values that are one rise. None where a random walk or a drift would do as well."""
    level = smoothed(values)
    span, start, size = float(np.ptp(times)), level[0], level.max() - level[0]
    times = (times - times[0]) / span
    values, level = (values - start) / size, (level - start) / size
    blanks = {blank and Blank((blank.level - start) / size, blank.sd / size): 0.0}
    if blank is None and start > 0:
        blanks[Blank(-start / size)] = _cost_of_no_background(start, size)
    with np.errstate(all="ignore"):
        fits = _fit_models(times, values, blanks)
        # A second phase or a decline is in no model, and must not bend the fit of the first rise.
        misfits = _autocorrelation(fits[0].residuals[:-1]) > 2.5 / np.sqrt(len(values))
        if misfits and (rows := max(LEAST_ROWS, _first_rise(level))) < len(values):
            fits = _fit_models(times[:rows], values[:rows], blanks)
        best, inflation = fits[0], _inflation(fits[0])
        shares = zip(fits, softmax([-_bic(fit, inflation) / 2 for fit in fits]), strict=True)
        drawn = np.vstack([_draws(fit, share, inflation) for fit, share in shares if share > 0.005])
        population, own_blank = best.readings.population(best.model, best.parameters, GRID)
    climb = np.diff(population) / GRID[1]
    drifts = size < start and climb[0] > 0.8 * climb.max()  # As an incubator warms up.
    # Blank wells show how far readings wander with no growth.
    clear = blank is not None and 0 < LEAST_RISE * blank.sd < size
    if drifts or (not clear and _may_be_random_walk(best, values)) or not np.isfinite(drawn).all():
        return None
    log_rate, lag, plateau, background, time = np.quantile(drawn, [0.5, 0.025, 0.975], axis=0).T
    rate = np.exp(log_rate.clip(-20, 20))
    if misfits and len(blanks) > 1:  # No shape holds, so none can show that there is a background.
        rate[1] = min(rate[1], (climb / (population[1:] + own_blank + start / size)).max())
    if misfits:
        plateau = 1 - background[[0, 2, 1]] + scatter(times, values).std() * np.array([0, -2, 2])
        population = np.interp(GRID, times, level) - background[0]
    before, last = population[[-len(GRID) // 8, -1]]
    levelled = last - before < LEVELLED * rate[0] * last / 8 or last < 0.9 * plateau[0]
    return Curve(
        model=best.model,
        max_rate=Estimate(*rate / span),
        time=span * time[0].clip(0, 1),
        lag=Estimate(*span * lag.clip(0, 1)),
        plateau=Estimate(*size * plateau) if levelled else None,
        blank=Estimate(*(start + size * background).round(12) + 0.0),
    )


def _cost_of_no_background(start: float, rise: float) -> float:
    """Twice the log of the prior odds that the first reading holds a background.

    A lag and a background can look exactly alike. Readings that start near 0 probably have none.
    """
    if rise < 4 and start < RAW_ABSORBANCE[1]:
        return 4.0 if start > RAW_ABSORBANCE[0] else -8.0
    return float(np.clip(6 * np.log(start / rise / (2 * INOCULUM)), -8, 8))


def _fit_models(times: Floats, values: Floats, blanks: dict[Blank | None, float]) -> list[Fit]:
    """Each model on each background, best first. A pilot fit shows how noise grows with height."""
    steps = np.abs(np.diff(values))
    height = np.maximum(
        median_filter(values, 3), 3 * max(np.median(steps[:3]), steps[steps > 0].min())
    )
    sd = 0.02 * np.hypot(height, min(0.2, 30 * height.min()))
    pilot = Readings(times, values, sd, next(iter(blanks))).fit("Baranyi with lag")
    shapes = np.hypot(np.geomspace(1e-8, 10, 28)[:, None], height)
    sizes = np.sqrt(np.square(pilot.residuals[:-1] * sd / shapes).mean(axis=1)) + 1e-9
    best = (np.log(sizes) + np.log(shapes).mean(axis=1)).argmin()
    sd = sizes[best] * shapes[best] * np.sqrt(_inflation(pilot))
    readings = [Readings(times, values, sd, blank, cost) for blank, cost in blanks.items()]
    fits = [each.fit(model) for each in readings for model in MODELS]
    # Readings that start clear of 0 had no more than their background subtracted.
    zero = [blank.level for blank in list(blanks)[1:] if blank and blank.level < -INOCULUM / 2]
    least = max(zero, default=-np.inf) - INOCULUM
    return sorted((f for f in fits if f.readings.population(*f[:2], GRID[:1])[1] > least), key=_bic)


def _draws(fit: Fit, share: float, inflation: float) -> Floats:
    """[draws, measures]: a model's share of the likely values, by the delta method."""
    readings, identity = fit.readings, np.eye(len(fit.parameters))
    nudged, centre = fit.parameters + NUDGE * identity, readings.measures(*fit[:2])
    effects = np.array([readings.measures(fit.model, each) - centre for each in nudged]) / NUDGE
    effects[:, -1] = 0  # The time moves along a grid, and has no slope.
    jacobian = np.array([readings.misfit(each, fit.model) - fit.residuals for each in nudged]).T
    freedom = len(readings.times) - len(nudged)
    jacobian[:-1] /= np.sqrt(inflation * np.square(fit.residuals[:-1]).sum() / freedom) + 1e-9
    # The identity bounds a parameter that the data leave free.
    root = np.linalg.pinv(np.linalg.qr(np.vstack([jacobian / NUDGE, identity / 3]), "r"))
    random, count = np.random.default_rng(0), round(share * DRAWS / 2)
    errors = random.standard_t(freedom, (count, len(nudged))) @ root.T @ np.nan_to_num(effects)
    errors[:, 0] += random.normal(0, MODEL_ERROR, count)
    return np.asarray(centre + np.vstack([errors, -errors]))


def _may_be_random_walk(fit: Fit, values: Floats) -> bool:
    """Unless the model foretells the rise's steps, or steps are like the last, or mostly rise."""
    steps, errors = np.diff(fit.readings.values) / fit.readings.sd[1:], fit.residuals[:-1]
    innovations = errors[1:] - _autocorrelation(errors) * errors[:-1]
    by_model = -len(steps) * np.log(innovations @ innovations / (steps @ steps) + 1e-300)
    ranks = rankdata(np.diff(values).round(9))
    by_last_step = -len(ranks) * np.log1p(-(_autocorrelation(ranks - ranks.mean()) ** 2))
    signs = np.sign(np.diff(values))
    by_sign = signs.sum().clip(0) ** 2 / np.abs(signs).sum()
    return bool(by_model < RANDOM_WALK[0] and max(by_last_step, by_sign) < RANDOM_WALK[1])


def _first_rise(level: Floats) -> int:
    """The rows until, past a third of the height, the climb first slows to half its steepest."""
    lag = max(1, len(level) // 32)
    climb = level[lag:] - level[:-lag]
    slowed = (climb < 0.5 * np.maximum.accumulate(climb)) & (level[:-lag] > 1 / 3)
    return int(slowed.argmax()) + lag if slowed.any() else len(level)


def _bic(fit: Fit, inflation: float = 1) -> float:
    """Autocorrelated residuals count as fewer rows."""
    rows, errors = (len(fit.residuals) - 1) / inflation, fit.residuals[:-1]
    misfit = rows * np.log(np.square(errors).mean() + 1e-12) + fit.residuals[-1] ** 2
    free = len(fit.parameters) - (fit.readings.blank is not None)
    return float(misfit + free * np.log(max(rows, 3)) + fit.readings.cost)


def _autocorrelation(errors: Floats) -> float:
    return float(np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300), 0, 0.9))


def _inflation(fit: Fit) -> float:
    """Of the estimates' variance, by the residuals' autocorrelation."""
    correlation = _autocorrelation(fit.residuals[:-1])
    return (1 + correlation) / (1 - correlation)
