"""What the drivers add to each target, fitted on its own past.

A regression with autoregressive errors: on a scale that suits it, the target is the drivers'
responses plus a remainder that follows its own lags. So a driver is judged by what it adds to the
target's own past, not by a season or a trend that the two merely share.

A response's prior is a mixture: none, or a Gaussian process over lags, of some decay, smoothness
and variance. The evidence weighs its parts, so the response to noise shrinks with no threshold.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Flags, Floats, Integers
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
"""With no pilot fit, a scale is dropped once its log-likelihood trails the best by this much."""
SETTLED, SETTLED_ROWS = 1.4, 256
"""A target needs no further round if its rows' weights have kept within this factor, either way.
With fewer rows each counts for more, and the factor shrinks with them."""
PILOT_COLUMNS, PILOT_SHARE = 24, 0.125
"""The pilot fit reads the terms' first lags: at most so many, and this share of the rows."""
CELLS_IN_CACHE = 100_000

KNOTS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 36, 48, 64])
"""A response is linear between these lags."""
DECAY_LENGTHS = (1, 3, 8, 24)
"""The rows in which it falls to 1/e. One more kind acts in its own row alone."""
LENGTH_SCALES = (0.2, 0.8)
"""How smooth it is, over the logarithm of the lag."""
SIGNAL_VARIANCES = 4.0 ** np.arange(-4, 7)
"""The variance that it adds to a row's error, as a multiple of the noise's."""


class Solver(NamedTuple):
    """How the fit iterates. That moves a forecast a little, so each graph interface keeps one."""

    pilot: bool
    """A pilot fit picks the scale, and a target stops once it has settled. Otherwise every likely
    scale has every round."""
    scale_steps: int
    sweeps: int
    rank_tolerance: float
    """A prior's directions with less than this share of its largest variance are dropped."""


QUICK, FULL = Solver(True, 2, 2, 1e-4), Solver(False, 4, 3, 1e-9)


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
    log_jacobians: Floats
    """Of each row. With them, likelihoods on different scales compare."""
    inlier_jacobian: float
    """Their mean over the inliers."""


def fit_effects(targets: Mapping[str, Floats], terms: Terms, solver: Solver) -> dict[str, Effect]:
    """Each on its likeliest scale. A target that has never varied has none.

    Those that miss the same rows are fitted side by side, as arrays.
    """
    alike, effects = defaultdict(list), {}
    for name, target in targets.items():
        if scales := _on_scales(name, target):
            alike[np.isnan(scales[0].standardised).tobytes()].append(scales)
    # A target holds a few copies of its rows, its Gram matrix, and its prior's directions.
    width = len(terms.odds) * len(KNOTS)
    cells = 4 * terms.values.shape[1] + width * (width + 100)
    size = 1 + CELLS_IN_BATCH // (cells if solver.pilot else cells * len(POWERS))
    for group in alike.values():
        for at in range(0, len(group), size):
            for fit, added, widening in _regress([*chain(*group[at : at + size])], terms, solver):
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
    logs = np.log(abs(target.clip(inliers.min(), inliers.max())) / size + OFFSET)
    mean_log = np.log(abs(inliers) / size + OFFSET).mean()
    for power in POWERS if floored else POWERS[:1]:
        scale = BoxCox(size, power, floored)
        plain = scale.apply(inliers)
        mean, deviation = plain.mean(), plain.std()
        jacobians = ((power - 1) * each - np.log(deviation) for each in (logs, mean_log))
        standardised = (scale.apply(target) - mean) / deviation
        found.append(_Scaled(name, scale, standardised, mean, deviation, *jacobians))
    return found


class _Noise(NamedTuple):
    """What an autoregression makes of the targets' remainders. Each array has the fits first."""

    whiten: Floats  # The filter that leaves its errors.
    errors: Floats  # [fits, rows used], of the remainders without their far cells
    variances: Floats
    weights: Floats
    likelihoods: Floats


def _regress(
    fits: list[_Scaled], terms: Terms, solver: Solver
) -> Iterator[tuple[_Scaled, Floats, float]]:
    """Each target on its likeliest scale, the effect on it in deviations, and its `widening`.

    A pilot fit, on the target's own lags and the terms' first ones, picks the scale and weighs
    the rows. Then the responses and the remainder's lags are fitted in turn (Cochrane–Orcutt),
    on reweighted rows. Every array here has the fits first.
    """
    targets = np.array([each.standardised for each in fits])
    rows, observed = targets.shape[1], ~np.isnan(targets[0])
    knots = _knots(observed.sum() // 4)
    own = _knots(np.clip(observed.sum() // 8, 1, AR_LAGS))
    used = observed & (observed.cumsum() > KNOTS[own - 1])
    lags, past, free = _hats(knots), terms.values[:, :rows], max(0, used.sum() - own)
    first = int(min(PILOT_COLUMNS, PILOT_SHARE * used.sum())) // len(past)
    pilot, autoregression = None, partial(_autoregression, own, used, solver.scale_steps)
    if first and solver.pilot:
        pilot = _lagged(past, knots, used)[:, :first].reshape(-1, used.sum())

    weights = (noise := autoregression(targets, None, pilot)).weights
    if solver.pilot:
        scores = noise.likelihoods + [fit.log_jacobians[used].mean() for fit in fits]
        kept = _behind_best(fits, scores) == 0
        fits, targets, weights = [*compress(fits, kept)], targets[kept], weights[kept]
        joint = _Noise(*(each[kept] for each in noise))
    # The lags come first to whatever they can explain, such as a season.
    noise = autoregression(targets, weights)
    if pilot is not None:  # It fits the row of a rare flag, whether or not that has an effect.
        leverage = np.vecdot(pilot.T, pilot.T @ np.linalg.pinv(pilot @ pilot.T, 1e-9, True))
        # A term that repeats exactly, as a weekly closure does, would leave them nothing to tell it
        # by. Its own lags then lack full rank, and it comes first where the BIC prefers that.
        gain, rank = (joint.likelihoods - noise.likelihoods) * used.sum(), round(leverage.sum())
        better = (gain[:, None] > rank / 2 * np.log(used.sum())) & (rank < len(pilot))
        noise = noise._replace(
            whiten=np.where(better, joint.whiten, noise.whiten),
            weights=weights ** (1 - leverage) * noise.weights**leverage,
        )
    responses, rests = np.zeros((len(fits), len(past), knots)), targets
    for turn in range(1, ROUNDS + 1):
        gram = _gram(past, rests, knots, used, noise)
        responses, fitted = _posterior_mean(gram, responses, terms.odds, used.sum(), free, solver)
        by_lag = responses @ lags.T
        added = np.array([_filtered(terms.values, each).sum(axis=0) for each in by_lag])
        rests, before = targets - added[:, :rows], noise.weights
        noise = autoregression(rests, before)
        if solver.pilot:
            change = np.ptp(np.log(noise.weights / before), axis=1)
            again = (change > 2 * np.log(SETTLED) * min(1, rows / SETTLED_ROWS)) & (turn < ROUNDS)
            done = ~again
        else:
            behind = _behind_best(fits, noise.likelihoods + [fit.inlier_jacobian for fit in fits])
            again = (behind * used.sum() < MARGIN) & (turn < ROUNDS)
            done = (behind == 0) & ~again
        for at in np.flatnonzero(done).tolist():
            if terms.uncertainty.any():
                missed = _missed_effect(terms, by_lag[at], used, _Noise(*(a[at] for a in noise)))
                added[at, : len(missed)] += missed[: added.shape[1]]
            share = min(fitted[at] / max(1, free), 0.9)
            yield fits[at], added[at], np.sqrt((1 + share) / (1 - share))
        if not again.any():
            return
        fits, noise = [*compress(fits, again)], _Noise(*(each[again] for each in noise))
        targets, rests, responses = targets[again], rests[again], responses[again]


def _behind_best(fits: Sequence[_Scaled], scores: Floats) -> Floats:
    """How far each fit's score lies below that of its target's likeliest scale."""
    best = {fits[at].name: scores[at] for at in scores.argsort().tolist()}
    return np.asarray([best[fit.name] for fit in fits] - scores)


def _autoregression(
    knots: int,
    used: Flags,
    scale_steps: int,
    rests: Floats,
    weights: Floats | None,
    shared: Floats | None = None,
) -> _Noise:
    """By weighted least squares, beside a constant and any `shared` [columns, rows used]."""
    # A far cell must not teach the autoregression, but a driver may yet explain it.
    screened = _interpolated(np.where(outliers(rests), np.nan, rests))
    shared = np.ones((1, used.sum())) if shared is None else np.r_[np.ones_like(shared[:1]), shared]
    width = knots + len(shared)
    gram = np.empty((len(rests), width, width))
    slopes, errors = np.empty((len(rests), width - 1)), np.empty((len(rests), used.sum()))
    gram[:, knots:, knots:], ridge = shared @ shared.T, 1e-9 * used.sum() * np.eye(width - 1)
    for part in _parts(len(rests), knots * used.sum()):
        own, weighted = gram[part], (lagged := _lagged(screened[part], knots, used))
        if weights is not None:
            shares = (weights[part] / weights[part].mean(axis=1, keepdims=True))[:, None]
            weighted, own[:, knots:, knots:] = lagged * shares, shared * shares @ shared.T
        own[:, :knots, :knots], own[:, :knots, knots:] = weighted @ lagged.mT, weighted @ shared.T
        own[:, knots:, :knots] = own[:, :knots, knots:].mT
        slopes[part] = np.linalg.solve(own[:, 1:, 1:] + ridge, own[:, 1:, :1])[..., 0]
        of_lags, of_shared = np.split(slopes[part], [knots - 1], axis=1)
        errors[part] = lagged[:, 0] - np.vecmat(of_lags, lagged[:, 1:]) - of_shared @ shared
    whiten = np.c_[np.ones(len(rests)), -slopes[:, : knots - 1]] @ _hats(knots).T
    variances, likelihoods = _student(errors, scale_steps)
    whole = errors + _filtered(_interpolated(rests) - screened, whiten)[:, used]
    return _Noise(whiten, errors, variances, 1 / (STUDENT_DF * variances + whole**2), likelihoods)


def _gram(terms: Floats, rests: Floats, knots: int, used: Flags, noise: _Noise) -> Floats:
    """The weighted products, about their means, of each term at each knot and lastly the rests.

    All are whitened first.
    """
    width = len(terms) * knots + 2
    gram = np.empty((len(rests), width, width))
    errors = _filtered(_interpolated(rests), noise.whiten)[:, used]
    for part in _parts(len(rests), width * used.sum()):
        whitened = np.array([_filtered(terms, [each] * len(terms)) for each in noise.whiten[part]])
        lagged = _lagged(whitened, knots, used).reshape(len(whitened), width - 2, -1)
        columns = np.empty((len(lagged), width, errors.shape[1]))
        columns[:, -1] = root = np.sqrt(noise.weights[part])
        np.multiply(lagged, root[:, None], out=columns[:, :-2])
        columns[:, -2] = errors[part] * root
        gram[part] = columns @ columns.mT
    sums = gram[:, :-1, -1:]
    return gram[:, :-1, :-1] - sums * (sums.mT / gram[:, -1:, -1:])


def _parts(count: int, cells: int) -> Iterator[slice]:
    size = max(1, CELLS_IN_CACHE // cells)
    return (slice(at, at + size) for at in range(0, count, size))


def _student(errors: Floats, steps: int) -> tuple[Floats, Floats]:
    """The square of each error's scale, which follows its neighbours', and the log-likelihoods."""
    squares, window = errors**2 + 1e-12, np.hanning(2 * NEAR + 1)
    window[NEAR] = 0
    shares = np.convolve(np.ones(errors.shape[1]), window)[NEAR:-NEAR]
    variances = overall = squares.mean(axis=1, keepdims=True)
    for _ in range(steps):
        weighted = squares * (STUDENT_DF + 1) / (STUDENT_DF + squares / variances)
        near = np.array([np.convolve(each, window)[NEAR:-NEAR] for each in weighted]) / shares
        variances = LOCAL * near + (1 - LOCAL) * overall
    deviance = np.log(variances) + (STUDENT_DF + 1) * np.log1p(squares / variances / STUDENT_DF)
    return variances, -0.5 * deviance.mean(axis=1)


def _missed_effect(terms: Terms, by_lag: Floats, used: Flags, noise: _Noise) -> Floats:
    """On one target, of what the drivers' filled values missed. Or its remainder would keep it."""
    spaced, by_lag = np.zeros((2, len(used))), by_lag[: len(terms.uncertainty)]
    spaced[:, used] = noise.errors, 1 / noise.variances
    whitened = np.array([np.convolve(each, noise.whiten) for each in by_lag])
    return _convolved(_imputation_errors(terms.uncertainty, whitened, *spaced), by_lag)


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


def _filtered(series: Floats, filters: Iterable[Floats]) -> Floats:
    """Each of [series, rows] through its own filter."""
    return np.array([*map(np.convolve, series, filters)])[:, : series.shape[1]]


def _interpolated(series: Floats) -> Floats:
    filled, missing = series.copy(), np.isnan(series)
    for at in np.flatnonzero(missing.any(axis=1)).tolist():
        observed = np.flatnonzero(~missing[at])
        filled[at] = np.interp(np.arange(series.shape[1]), observed, series[at, observed])
    return filled


def _knots(longest: int) -> int:
    """How many lie at or below that lag."""
    return int(KNOTS.searchsorted(longest, "right"))


@cache
def _hats(count: int) -> Floats:
    """[lags, knots]: each of the first knots' share of each lag."""
    lags = range(KNOTS[count - 1] + 1)
    return np.transpose([np.interp(lags, KNOTS[:count], each) for each in np.eye(count)])


@cache
def _bends(count: int) -> tuple[Integers, Floats]:
    """The lags at which the hats have a second difference, and those [knots, such lags]."""
    bends = np.diff(np.pad(_hats(count), ((2, 2), (0, 0))), 2, axis=0)
    lags = np.flatnonzero(abs(bends).max(axis=1) > 1e-9)
    return lags, bends[lags].T


def _lagged(series: Floats, knots: int, used: Flags) -> Floats:
    """[..., knots, rows used]: the series through each knot's hat. Before row 0, it is 0.

    A hat is piecewise linear, so it takes only three lags of the series' second running sum.
    """
    (lags, bends), rows = _bends(knots), series.shape[-1]
    sums = np.zeros((*series.shape[:-1], lags[-1] + rows))
    series.cumsum(axis=-1).cumsum(axis=-1, out=sums[..., lags[-1] :])
    start = int(used.argmax())
    windows = sliding_window_view(sums[..., start:], rows - start, axis=-1)
    lagged: Floats = bends @ windows[..., lags[-1] - lags, :]
    return lagged if used[start:].all() else lagged.compress(used[start:], axis=-1)


def _posterior_mean(
    gram: Floats, start: Floats, odds: Floats, rows: int, free: int, solver: Solver
) -> tuple[Floats, Floats]:
    """The responses [targets, terms, knots], and the degrees of freedom that each target's use.

    `gram` is of the design and of the white errors that the responses `start` leave, in so many
    `rows` with `free` degrees of freedom. `odds` are each term's of having a response. The terms
    take turns to explain what the others leave, the strongest first.
    """
    (count, terms, knots), roots = start.shape, _prior(start.shape[2], solver.rank_tolerance)
    crossed = gram[:, :-1, :-1].reshape(count, terms, knots, terms, knots)
    grams = np.einsum("ftktl->ftkl", crossed).copy()
    spectra = [np.linalg.eigh(root.T @ grams @ root) for root in roots]
    # Each kind has its own directions. All of them lie along the last axis.
    of_kind = np.repeat(np.eye(len(roots)), [root.shape[1] for root in roots], axis=0)
    energies = np.concatenate([each.eigenvalues for each in spectra], axis=2).clip(min=0)
    bases = np.concatenate([r @ s.eigenvectors for r, s in zip(roots, spectra, strict=True)], 3)
    # [targets, terms, strengths, directions]. A term that the lags explain has almost no energy.
    totals = energies @ of_kind @ of_kind.T / rows + 1e-3
    variances = SIGNAL_VARIANCES[:, None] / totals[:, :, None]
    growth = 1 + variances * energies[:, :, None]
    gains, costs = variances / growth, 0.5 * np.log(growth) @ of_kind
    costs -= np.log(odds / costs[0, 0].size)[:, None, None]

    def weigh(at: Any, moments: Floats, squares: Floats) -> Floats:
        """Each part's log odds against no response, with the noise's variance integrated out."""
        explained = gains[at] * (moments**2 / (squares[..., None] + 1e-30))[..., None, :] @ of_kind
        return np.asarray(-0.5 * free * np.log1p(-np.minimum(explained, 1 - 1e-12)) - costs[at])

    def without(at: Any, of_errors: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """The errors' moments in each direction, and their squares, with no response to a term."""
        own = of_errors[at] + np.matvec(grams[at], responses[at])
        squares = squares + np.vecdot(responses[at], own + of_errors[at])
        return np.vecmat(own, bases[at]), squares.clip(min=0)

    responses, fitted = start.copy(), np.zeros((count, terms))
    of_errors, squares = gram[:, -1, :-1].reshape(start.shape).copy(), gram[:, -1, -1]
    strength = weigh(..., *without(..., of_errors, squares[:, None]))
    for term in [*strength.max(axis=(2, 3)).argsort()[:, ::-1].T] * solver.sweeps:
        at = np.arange(count), term
        moments, alone = without(at, of_errors, squares)
        evidence = weigh(at, moments, alone)
        top = evidence.max(axis=(1, 2), keepdims=True, initial=0)
        posterior = np.exp(evidence - top)
        posterior /= posterior.sum(axis=(1, 2), keepdims=True) + np.exp(-top)
        gain = (posterior @ of_kind.T * gains[at]).sum(axis=1)
        change, before = np.matvec(bases[at], gain * moments) - responses[at], of_errors[at]
        of_errors -= np.vecmat(change, crossed[at].reshape(count, knots, -1)).reshape(start.shape)
        squares = squares - np.vecdot(change, before + of_errors[at])
        responses[at] += change
        fitted[at] = np.vecdot(gain, energies[at])
    return responses, fitted.sum(axis=1)


@cache
def _prior(count: int, rank_tolerance: float) -> list[Floats]:
    """A square root of each kind's covariance, for the first `count` knots."""
    knots = KNOTS[:count]
    apart = np.log(knots + 2) - np.log(knots[:, None] + 2)
    kinds = [
        np.exp(-(knots + knots[:, None]) / reach - 0.5 * (apart / width) ** 2)
        for reach in DECAY_LENGTHS
        for width in LENGTH_SCALES
    ]
    roots = []
    for values, vectors in map(np.linalg.eigh, [np.diag(knots == 0), *kinds]):
        kept = values > rank_tolerance * values[-1]
        roots.append(vectors[:, kept] * np.sqrt(values[kept]))
    return roots
