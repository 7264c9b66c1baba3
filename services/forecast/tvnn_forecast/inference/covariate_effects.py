"""What the drivers add to each target, fitted on its own past.

A regression with autoregressive errors: on a scale that suits it, the target is the drivers'
responses plus a remainder that follows its own lags. So a driver is judged by what it adds to the
target's own past, not by a season or a trend that the two merely share.

A response's prior is a mixture: none, or a Gaussian process over lags, of some decay, smoothness
and variance. The evidence weighs its parts, so the response to noise shrinks with no threshold.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Floats, Integers
from tvnn_forecast.inference.context import CELLS_IN_BATCH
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
MARGIN = 20.0
"""After each round, a scale is dropped if its log-likelihood trails the best by this much."""

KNOTS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 36, 48, 64])
"""A response is linear between these lags."""
DECAY_LENGTHS = (1, 3, 8, 24)
"""The rows in which it falls to 1/e. One more kind acts in its own row alone."""
LENGTH_SCALES = (0.2, 0.8)
"""How smooth it is, over the logarithm of the lag."""
SIGNAL_VARIANCES = 4.0 ** np.arange(-4, 7)
"""The variance that it adds to a row's error, as a multiple of the noise's."""
SWEEPS = 3
RANK_TOLERANCE = 1e-9
"""A prior's directions with less than this share of its largest variance are dropped."""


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


class _Scaled(NamedTuple):
    """A target on one scale."""

    name: str
    scale: BoxCox
    standardised: Floats
    mean: float
    deviation: float
    log_jacobian: float
    """Of a row, on average. With it, likelihoods on different scales compare."""


def fit_effects(targets: Mapping[str, Floats], terms: Terms) -> dict[str, Effect]:
    """Each on its likeliest scale. A target that has never varied has none.

    Those that miss the same rows are fitted side by side, as arrays.
    """
    alike, effects = defaultdict(list), {}
    for name, target in targets.items():
        if scales := _on_scales(name, target):
            alike[np.isnan(scales[0].standardised).tobytes()].append(scales)
    size = max(1, CELLS_IN_BATCH // (terms.values.size * len(KNOTS) * len(POWERS)))
    for group in alike.values():
        for at in range(0, len(group), size):
            for fit, added, widening in _regress([*chain(*group[at : at + size])], terms):
                added *= fit.deviation
                if fit.scale.floored:  # The remainder keeps the floor too.
                    scaled = fit.standardised * fit.deviation + fit.mean
                    past = added[: len(scaled)]
                    added += min(0, np.nanmin(scaled - past - fit.scale.floor))
                    past[(targets[fit.name] == 0) & (past > -ZERO_TOLERANCE * fit.deviation)] = 0
                effects[fit.name] = Effect(fit.scale, added, widening)
    return effects


def _on_scales(name: str, target: Floats) -> list[_Scaled]:
    rising = np.sort(target[~np.isnan(target)])
    floored = len(rising) > 0 and bool(rising[max_outliers(rising)] >= 0)
    if floored:
        target = np.where(target < 0, np.nan, target)
    inliers = inlier_values(target)
    if len(inliers) < 4 or np.ptp(inliers) == 0:
        return []
    size, found = float(abs(inliers).mean()), []
    for power in POWERS if floored else POWERS[:1]:
        scale = BoxCox(size, power, floored)
        plain = scale.apply(inliers)
        mean, deviation = plain.mean(), plain.std()
        jacobian = (power - 1) * np.log(abs(inliers) / size + OFFSET).mean() - np.log(deviation)
        standardised = (scale.apply(target) - mean) / deviation
        found.append(_Scaled(name, scale, standardised, mean, deviation, jacobian))
    return found


def _regress(fits: list[_Scaled], terms: Terms) -> list[tuple[_Scaled, Floats, float]]:
    """Each target on its likeliest scale, the effect on it in deviations, and its `widening`.

    The remainder's lags and the responses are fitted in turn (Cochrane–Orcutt), on reweighted rows.
    Every array here has the fits first.
    """
    targets = np.array([each.standardised for each in fits])
    (count, rows), observed = targets.shape, ~np.isnan(targets[0])
    lags = _lag_basis(observed.sum() // 4)
    own = _lag_basis(np.clip(observed.sum() // 8, 1, AR_LAGS))[:, 1:]
    used = np.flatnonzero(observed & (observed.cumsum() >= len(own)))
    free = max(0, len(used) - own.shape[1] - 1)
    responses = np.zeros((count, len(terms.odds), lags.shape[1]))
    added, weights = np.zeros((count, terms.values.shape[1])), np.ones((count, len(used)))
    # [delays, knots, lags]: the knots' hat functions, at each delay that whitening reads.
    delayed = np.zeros((len(own), lags.shape[1], len(lags) + len(own) - 1))
    for delay, hats in enumerate(delayed):
        hats[:, delay : delay + len(lags)] = lags.T
    for turn in range(ROUNDS + 1):
        rests = targets - added[:, :rows]
        # A far cell must not teach the autoregression, but a driver may yet explain it.
        screened = np.array([_interpolated(np.where(outliers(r), np.nan, r)) for r in rests])
        others = np.dstack([_recent(screened, len(own), used) @ own, np.ones(weights.shape)])
        for _ in range(1 if turn else 2):
            slopes = _least_squares(others, screened[:, used], weights)
            whiten = np.c_[np.ones(len(targets)), -slopes[:, :-1] @ own[1:].T]
            filtered = np.array([*map(np.convolve, map(_interpolated, rests), whiten)])
            errors = filtered[:, used] - slopes[:, -1:]
            left = screened[:, used] - np.matvec(others, slopes)
            variances, likelihoods = _student(left)
            weights = 1 / (STUDENT_DF * variances + errors**2)
        trailing = _behind_best(fits, likelihoods) * len(used)
        if turn == ROUNDS:
            break
        if turn:
            kept = trailing < MARGIN
            fits, targets, responses = [*compress(fits, kept)], targets[kept], responses[kept]
            whiten, errors, weights = whiten[kept], errors[kept], weights[kept]
        shares, root = weights / weights.sum(axis=1, keepdims=True), np.sqrt(weights)
        filters = np.tensordot(whiten, delayed, axes=1)
        design = np.empty((*responses.shape, len(used)))
        for term, values in enumerate(terms.values):
            lagged = np.tensordot(filters, _recent(values, filters.shape[2], used).T, axes=1)
            lagged -= lagged @ shares[..., None]
            np.multiply(lagged, root[:, None], out=design[:, term])
        errors = (errors - np.vecdot(shares, errors)[:, None]) * root
        responses, fitted = _posterior_mean(design, errors, responses, terms.odds, free)
        added = np.array([_convolved(terms.values, each) for each in responses @ lags.T])
        added = added[:, : terms.values.shape[1]]
    if terms.uncertainty.any():  # Or the remainder would keep the effect of what was missing.
        for at, by_lag in enumerate(responses[:, : len(terms.uncertainty)] @ lags.T):
            spaced = np.zeros((2, rows))
            spaced[:, used] = left[at], 1 / variances[at]
            whitened = np.array([np.convolve(each, whiten[at]) for each in by_lag])
            missed = _convolved(_imputation_errors(terms.uncertainty, whitened, *spaced), by_lag)
            added[at, : len(missed)] += missed[: added.shape[1]]
    share = np.minimum(fitted / max(1, free), 0.9)
    widening = np.sqrt((1 + share) / (1 - share))
    return [*compress(zip(fits, added, widening, strict=True), trailing == 0)]


def _behind_best(fits: Sequence[_Scaled], likelihoods: Floats) -> Floats:
    """How far each fit's mean log-likelihood lies below that of its target's likeliest scale."""
    scores, best = likelihoods + [fit.log_jacobian for fit in fits], dict[str, float]()
    for fit, score in zip(fits, scores, strict=True):
        best[fit.name] = max(score, best.get(fit.name, score))
    return np.asarray([best[fit.name] for fit in fits] - scores)


def _least_squares(design: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = design.mT * weights[:, None]
    ridge = 1e-9 * weights.sum(axis=1)[:, None, None] * np.eye(design.shape[2])
    return np.linalg.solve(weighted @ design + ridge, weighted @ values[..., None])[..., 0]


def _student(errors: Floats) -> tuple[Floats, Floats]:
    """The square of each error's scale, which follows its neighbours', and the log-likelihoods."""
    squares, window = errors**2 + 1e-12, np.hanning(2 * NEAR + 1)
    window[NEAR] = 0
    shares = np.convolve(np.ones(errors.shape[1]), window)[NEAR:-NEAR]
    variances = overall = squares.mean(axis=1, keepdims=True)
    for _ in range(ROUNDS):
        weighted = squares * (STUDENT_DF + 1) / (STUDENT_DF + squares / variances)
        near = np.array([np.convolve(each, window)[NEAR:-NEAR] for each in weighted]) / shares
        variances = LOCAL * near + (1 - LOCAL) * overall
    deviance = np.log(variances) + (STUDENT_DF + 1) * np.log1p(squares / variances / STUDENT_DF)
    return variances, -0.5 * deviance.mean(axis=1)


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


def _recent(series: Floats, lags: int, rows: Integers) -> Floats:
    """[..., rows, lags]: the values up to each row, newest first. Before row 0, they are 0."""
    padded = np.concatenate([series[..., ::-1], np.zeros((*series.shape[:-1], lags - 1))], axis=-1)
    return sliding_window_view(padded, lags, axis=-1)[..., ::-1, :][..., rows, :]


def _lag_basis(longest: int) -> Floats:
    """[lags, knots]: each knot's share of each lag, for the knots up to `longest`."""
    return _prior(int(KNOTS.searchsorted(longest, "right")))[0]


def _posterior_mean(
    design: Floats, errors: Floats, start: Floats, odds: Floats, free: int
) -> tuple[Floats, Floats]:
    """The responses [targets, terms, knots], and the degrees of freedom that each target's use.

    `design` is [targets, terms, knots, rows], and leaves white `errors`, of `free` degrees of
    freedom, at the responses `start`. `odds` are each term's prior odds of having a response. The
    terms take turns to explain what the others leave, the strongest first.
    """
    roots, grams = _prior(design.shape[2])[1], design @ design.mT
    spectra = [np.linalg.eigh(root.T @ grams @ root) for root in roots]
    # Each kind has its own directions. All of them lie along the last axis.
    of_kind = np.repeat(np.eye(len(roots)), [root.shape[1] for root in roots], axis=0)
    energies = np.concatenate([each.eigenvalues for each in spectra], axis=2).clip(min=0)
    bases = np.concatenate([r @ s.eigenvectors for r, s in zip(roots, spectra, strict=True)], 3)
    # [targets, terms, strengths, directions]. A term that the lags explain has almost no energy.
    totals = energies @ of_kind @ of_kind.T / errors.shape[1] + 1e-3
    variances = SIGNAL_VARIANCES[:, None] / totals[:, :, None]
    growth = 1 + variances * energies[:, :, None]
    gains, costs = variances / growth, 0.5 * np.log(growth) @ of_kind
    costs -= np.log(odds / costs[0, 0].size)[:, None, None]

    def weigh(at: Any, moments: Floats, squares: Floats) -> Floats:
        """Each part's log odds against no response, with the noise's variance integrated out."""
        explained = gains[at] * (moments**2 / (squares[..., None] + 1e-30))[..., None, :] @ of_kind
        return np.asarray(-0.5 * free * np.log1p(-np.minimum(explained, 1 - 1e-12)) - costs[at])

    alone = errors[:, None] + np.vecmat(start, design)
    strength = weigh(..., np.vecmat(np.matvec(design, alone), bases), np.vecdot(alone, alone))
    responses, fitted = start.copy(), np.zeros(start.shape[:2])
    for terms in [*strength.max(axis=(2, 3)).argsort()[:, ::-1].T] * SWEEPS:
        at = np.arange(len(design)), terms
        own, basis = design[at], bases[at]
        errors = errors + np.vecmat(responses[at], own)
        moments = np.vecmat(np.matvec(own, errors), basis)
        evidence = weigh(at, moments, np.vecdot(errors, errors))
        top = evidence.max(axis=(1, 2), keepdims=True, initial=0)
        posterior = np.exp(evidence - top)
        posterior /= posterior.sum(axis=(1, 2), keepdims=True) + np.exp(-top)
        gain = (posterior @ of_kind.T * gains[at]).sum(axis=1)
        responses[at], fitted[at] = np.matvec(basis, gain * moments), np.vecdot(gain, energies[at])
        errors = errors - np.vecmat(responses[at], own)
    return responses, fitted.sum(axis=1)


@cache
def _prior(count: int) -> tuple[Floats, list[Floats]]:
    """The lag basis, and a square root of each kind's covariance, for the first `count` knots."""
    knots = KNOTS[:count]
    shares = [np.interp(range(knots[-1] + 1), knots, each) for each in np.eye(count)]
    apart = np.log(knots + 2) - np.log(knots[:, None] + 2)
    kinds = [
        np.exp(-(knots + knots[:, None]) / reach - 0.5 * (apart / width) ** 2)
        for reach in DECAY_LENGTHS
        for width in LENGTH_SCALES
    ]
    roots = []
    for values, vectors in map(np.linalg.eigh, [np.diag(knots == 0), *kinds]):
        kept = values > RANK_TOLERANCE * values[-1]
        roots.append(vectors[:, kept] * np.sqrt(values[kept]))
    return np.transpose(shares), roots
