"""What the drivers add to one target, fitted on its own past.

A regression with autoregressive errors: on a scale that suits it, the target is the drivers'
responses plus a remainder that follows its own lags. So a driver is judged by what it adds to the
target's own past, not by a season or a trend that the two merely share.

A response's prior is a mixture: none, or a Gaussian process over lags, of some decay, smoothness
and variance. The evidence weighs its parts, so the response to noise shrinks with no threshold.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Floats, Integers
from tvnn_forecast.inference.covariate_values import (
    Covariate,
    inlier_values,
    max_outliers,
    outliers,
)

QUADRATIC_ODDS = 0.3
"""The prior odds that a driver's square has an effect, over those that the driver has one."""
POWERS = (1.0, 0.5, 0.0)
"""Effects add on one of these Box–Cox scales. On the last, the logarithm, they multiply."""
OFFSET = 0.01
"""The share of its mean that a target is raised by, so that 0 has a logarithm."""
ZERO_TOLERANCE = 0.05
"""A 0 stays 0 under an effect below this many deviations, since the network notes exact zeros."""
AR_LAGS = 32
STUDENT_DF = 5.0
"""The errors are Student's t, with these degrees of freedom."""
LOCAL, NEAR = 0.7, 16
"""This share of an error's variance follows that of the errors up to this many rows away.
The rest is their plain mean square, which a series of mostly zeros cannot drive to nothing."""
ROUNDS, GRADIENT_STEPS = 4, 12

KNOTS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 36, 48, 64])
"""A response is linear between these lags."""
DECAY_LENGTHS = (1, 3, 8, 24)
"""The rows in which it falls to 1/e. One more kind acts in its own row alone."""
LENGTH_SCALES = (0.2, 0.8)
"""How smooth it is, over the logarithm of the lag."""
SIGNAL_VARIANCES = 4.0 ** np.arange(-4, 7)
"""The variance that it adds to a row's error, as a multiple of the noise's."""
SWEEPS = 3


class Terms(NamedTuple):
    values: Floats  # [terms, rows past and ahead], standardised in the past
    odds: Floats
    uncertainty: Floats  # [drivers, rows past]. The drivers are the first terms.


class BoxCox(NamedTuple):
    size: float
    power: float
    floored: bool

    def apply(self, values: Floats) -> Floats:
        if not self.floored:
            return values / self.size
        raised = values.clip(min=0) / self.size + OFFSET
        return np.asarray(raised**self.power / self.power if self.power else np.log(raised))

    def undo(self, scaled: Floats) -> Floats:
        if not self.floored:
            return scaled * self.size
        scaled = scaled.clip(min=self.floor)
        raised = (scaled * self.power) ** (1 / self.power) if self.power else np.exp(scaled)
        return np.asarray((raised - OFFSET).clip(min=0) * (scaled > self.floor) * self.size)

    @property
    def floor(self) -> float:
        return float(self.apply(np.zeros(1))[0])


class Effect(NamedTuple):
    scale: BoxCox
    added: Floats  # [rows past and ahead], on that scale
    widening: float
    """Errors ahead over those left in the fitted rows, as in Akaike's final prediction error."""

    def taken_from(self, values: Floats, rows: Integers) -> Floats:
        """A value below the floor is an error, which is left for the forecaster to report."""
        remainder = self.scale.undo(self.scale.apply(values) - self.added[rows])
        return np.where(self.scale.floored & (values < 0), values, remainder)

    def added_to(self, values: Floats, rows: Integers) -> Floats:
        """To quantiles [levels, rows], the median first."""
        scaled = self.scale.apply(values)
        return self.scale.undo(scaled[0] + self.widening * (scaled - scaled[0]) + self.added[rows])


def terms_of(drivers: Sequence[Covariate]) -> Terms:
    """Each driver and, unless it is a flag, the part of its square that it does not explain.

    The more drivers there are, the less likely each is to matter.
    """
    quadratics = []
    values, uncertainty = map(np.array, zip(*drivers, strict=True))
    rows = uncertainty.shape[1]
    for driver in values:
        past = driver[:rows]
        held = driver.clip(past.min(), past.max())  # Past these, it follows its tangent.
        quadratic = held * (2 * driver - held) - np.polyval(np.polyfit(past, past**2, 1), driver)
        if (spread := quadratic[:rows].std()) > 1e-6:
            quadratics.append(quadratic / spread)
    odds = np.repeat([1, QUADRATIC_ODDS], [len(drivers), len(quadratics)]) / (1 + len(drivers))
    return Terms(np.array([*values, *quadratics]), odds, uncertainty)


def fit_effect(target: Floats, terms: Terms) -> Effect | None:
    """On the likeliest scale. None if the target has never varied."""
    rising = np.sort(target[~np.isnan(target)])
    floored = len(rising) > 0 and bool(rising[max_outliers(rising)] >= 0)
    if floored:
        target = np.where(target < 0, np.nan, target)
    inliers = inlier_values(target)
    if len(inliers) < 4 or np.ptp(inliers) == 0:
        return None
    fits = []
    for power in POWERS if floored else POWERS[:1]:
        scale = BoxCox(float(abs(inliers).mean()), power, floored)
        scaled, plain = scale.apply(target), scale.apply(inliers)
        added, widening, likelihood = _regress((scaled - plain.mean()) / plain.std(), terms)
        added *= plain.std()
        if floored:  # The remainder keeps the floor too.
            past = added[: len(target)]
            added += min(0, np.nanmin(scaled - past - scale.floor))
            past[(target == 0) & (past > -ZERO_TOLERANCE * plain.std())] = 0
        # The Jacobian, so that likelihoods on different scales compare.
        likelihood += (power - 1) * np.log(abs(inliers) / scale.size + OFFSET).mean()
        fits.append((likelihood - np.log(plain.std()), Effect(scale, added, widening)))
    return max(fits, key=lambda fit: fit[0])[1]


def _regress(target: Floats, terms: Terms) -> tuple[Floats, float, float]:
    """The effect on a standardised target, its `widening`, and a row's mean log-likelihood.

    The remainder's lags and the responses are fitted in turn (Cochrane–Orcutt), on reweighted rows.
    """
    rows, observed = len(target), ~np.isnan(target)
    lags, own = (
        _lag_basis(observed.sum() // 4),
        _lag_basis(np.clip(observed.sum() // 8, 1, AR_LAGS))[:, 1:],
    )
    used = observed & (observed.cumsum() >= len(own))
    responses = np.zeros((len(terms.odds), lags.shape[1]))
    added, weights = np.zeros(terms.values.shape[1]), np.ones(used.sum())
    for turn in range(ROUNDS + 1):
        rest = target - added[:rows]
        # A far cell must not teach the autoregression, but a driver may yet explain it.
        screened = _interpolated(np.where(outliers(rest), np.nan, rest))
        others = np.c_[_lagged(screened, own), np.ones(rows)][used]
        for _ in range(1 if turn else 2):
            slopes = _least_squares(others, screened[used], weights)
            whiten = np.append(1, -own[1:] @ slopes[:-1])
            errors = np.convolve(_interpolated(rest), whiten)[:rows][used] - slopes[-1]
            variances, likelihood = _student(screened[used] - others @ slopes)
            weights = 1 / (STUDENT_DF * variances + errors**2)
        if turn == ROUNDS:
            break
        shares, root = weights / weights.sum(), np.sqrt(weights)
        design = np.empty((len(responses), len(errors), lags.shape[1]))
        for term, values in enumerate(terms.values):
            lagged = _lagged(np.convolve(values, whiten)[:rows], lags)[used]
            design[term] = (lagged - shares @ lagged) * root[:, None]
        errors = (errors - shares @ errors) * root
        free = max(0, len(errors) - others.shape[1])
        responses, fitted = _posterior_mean(design, errors, responses, terms.odds, free)
        added = _convolved(terms.values, responses @ lags.T)[: len(added)]
    if terms.uncertainty.any():  # Or the remainder would keep the effect of what was missing.
        by_lag = responses[: len(terms.uncertainty)] @ lags.T
        left, precisions = np.zeros((2, rows))
        left[used], precisions[used] = screened[used] - others @ slopes, 1 / variances
        whitened = np.array([np.convolve(each, whiten) for each in by_lag])
        missed = _convolved(
            _imputation_errors(terms.uncertainty, whitened, left, precisions), by_lag
        )
        added[: len(missed)] += missed[: len(added)]
    share = min(fitted / max(1, free), 0.9)
    return added, ((1 + share) / (1 - share)) ** 0.5, likelihood


def _least_squares(design: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = design.T * weights
    ridge = 1e-9 * weights.sum() * np.eye(len(weighted))
    return np.asarray(np.linalg.solve(weighted @ design + ridge, weighted @ values))


def _student(errors: Floats) -> tuple[Floats, float]:
    """The square of each error's scale, which follows its neighbours', and the log-likelihood."""
    squares, window = errors**2 + 1e-12, np.hanning(2 * NEAR + 1)
    window[NEAR] = 0
    shares = np.convolve(np.ones(len(errors)), window)[NEAR:-NEAR]
    variances = np.full(len(errors), squares.mean())
    for _ in range(ROUNDS):
        weighted = squares * (STUDENT_DF + 1) / (STUDENT_DF + squares / variances)
        near = np.convolve(weighted, window)[NEAR:-NEAR] / shares
        variances = LOCAL * near + (1 - LOCAL) * squares.mean()
    deviance = np.log(variances) + (STUDENT_DF + 1) * np.log1p(squares / variances / STUDENT_DF)
    return variances, -0.5 * deviance.mean()


def _imputation_errors(
    uncertainty: Floats, responses: Floats, errors: Floats, weights: Floats
) -> Floats:
    """[drivers, rows]: how far off the filled values were, going by the errors that they left.

    The posterior mean, by conjugate gradients. `weights` are the errors' precisions.
    """
    rows = len(errors)

    def causes(errors: Floats) -> Floats:
        backwards = (errors * weights)[::-1]
        each = [np.convolve(backwards, response)[:rows][::-1] for response in responses]
        return np.asarray(uncertainty * each)

    found = np.zeros(uncertainty.shape)
    left = direction = causes(errors)
    for _ in range(GRADIENT_STEPS):
        if (size := np.vdot(left, left)) < 1e-12:
            break
        moved = direction + causes(_convolved(uncertainty * direction, responses)[:rows])
        step = size / np.vdot(direction, moved)
        found, left = found + step * direction, left - step * moved
        direction = left + np.vdot(left, left) / size * direction
    return np.asarray(found * uncertainty)


def _convolved(series: Floats, responses: Floats) -> Floats:
    """Of each series through its response over lags."""
    return np.asarray(sum(map(np.convolve, series, responses)))


def _interpolated(values: Floats) -> Floats:
    observed = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), observed, values[observed])


def _lagged(series: Floats, basis: Floats) -> Floats:
    """[rows, knots]: the series through each hat function. Before its first row, it is 0."""
    padded = np.append(np.zeros(len(basis) - 1), series)
    return np.asarray(sliding_window_view(padded, len(basis)).copy() @ basis[::-1].copy())


def _lag_basis(longest: int) -> Floats:
    """[lags, knots]: each knot's share of each lag, for the knots up to `longest`."""
    return _prior(int(KNOTS.searchsorted(longest, "right")))[0]


def _posterior_mean(
    design: Floats, errors: Floats, start: Floats, odds: Floats, free: int
) -> tuple[Floats, float]:
    """The responses [terms, knots], and the degrees of freedom that they use.

    `design` is [terms, rows, knots], and leaves white `errors`, of `free` degrees of freedom, at
    the responses `start`. `odds` are each term's prior odds of having a response. The terms take
    rotations to explain what the others leave, the strongest first.
    """
    roots = _prior(design.shape[2])[1]
    grams = design.swapaxes(1, 2) @ design
    energies, rotations = np.linalg.eigh(roots.swapaxes(1, 2) @ grams[:, None] @ roots)
    energies, bases = energies.clip(min=0)[:, :, None], roots @ rotations
    # [terms, kinds, strengths, knots]. A term that the target's lags explain has almost no energy.
    variances = SIGNAL_VARIANCES[:, None] / (
        energies.sum(axis=3, keepdims=True) / len(errors) + 1e-3
    )
    gains = variances / (1 + variances * energies)
    costs = 0.5 * np.log1p(variances * energies).sum(axis=3)
    costs -= np.log(odds / costs[0].size)[:, None, None]

    def weigh(term: int, errors: Floats) -> tuple[Floats, Floats]:
        """Each part's log odds against no response, with the noise's variance integrated out."""
        moments = errors @ design[term] @ bases[term]
        explained = (gains[term] * moments[:, None] ** 2).sum(axis=2) / (errors @ errors + 1e-30)
        return -0.5 * free * np.log1p(-explained.clip(max=1 - 1e-12)) - costs[term], moments

    responses, fitted = start.copy(), np.zeros(len(design))
    strength = [weigh(at, errors + own @ start[at])[0].max() for at, own in enumerate(design)]
    for term in np.argsort(strength)[::-1].tolist() * SWEEPS:
        errors = errors + design[term] @ responses[term]
        evidence, moments = weigh(term, errors)
        posterior = np.exp(evidence - np.logaddexp.reduce(evidence, axis=None, initial=0))
        gain = (posterior[..., None] * gains[term]).sum(axis=1)
        responses[term] = np.einsum("skj,sj->k", bases[term], gain * moments)
        fitted[term] = (gain * energies[term, :, 0]).sum()
        errors = errors - design[term] @ responses[term]
    return responses, fitted.sum()


@cache
def _prior(count: int) -> tuple[Floats, Floats]:
    """The lag basis, and a square root of each kind's covariance, for the first `count` knots."""
    knots = KNOTS[:count]
    shares = [np.interp(range(knots[-1] + 1), knots, each) for each in np.eye(count)]
    apart = np.log(knots + 2) - np.log(knots[:, None] + 2)
    kinds = [
        np.exp(-(knots + knots[:, None]) / reach - 0.5 * (apart / width) ** 2)
        for reach in DECAY_LENGTHS
        for width in LENGTH_SCALES
    ]
    values, vectors = np.linalg.eigh([np.diag(knots == 0), *kinds])
    return np.transpose(shares), vectors * np.sqrt(values.clip(min=0))[:, None]
