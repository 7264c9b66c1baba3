"""What the drivers add to one target, fitted on its own past.

A regression with autoregressive errors: on a scale that suits it, the target is the drivers'
responses plus a remainder that follows its own lags. So a driver is judged by what it adds to the
target's own past, not by a season or a trend that the two merely share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Floats, Integers
from tvnn_forecast.inference.driver_cells import Driver, doubted, far_cells, usual_cells
from tvnn_forecast.inference.driver_responses import hats, posterior_mean

BEND = 0.3
"""The prior odds that a driver's square has an effect, over those that the driver has one."""
POWERS = (1.0, 0.5, 0.0)
"""Effects add on one of these Box–Cox scales. On the last, the logarithm, they multiply."""
OFFSET = 0.01
"""The share of its mean that a target is raised by, so that 0 has a logarithm."""
RESTING = 0.05
"""A 0 stays 0 under an effect below this many deviations, since the network notes exact zeros."""
OWN_LAGS = 32
TAILS = 5.0
"""The errors are Student's t, with these degrees of freedom."""
LOCAL, NEAR = 0.7, 16
"""This share of an error's variance follows that of the errors up to this many rows away.
The rest is their plain mean square, which a series of mostly zeros cannot drive to nothing."""
ROUNDS, GRADIENT_STEPS = 4, 12


class Terms(NamedTuple):
    values: Floats  # [terms, rows past and ahead], standardised in the past
    odds: Floats
    doubt: Floats  # [drivers, rows past]. The drivers are the first terms.


class Scale(NamedTuple):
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
    scale: Scale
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


def terms_of(drivers: Sequence[Driver]) -> Terms:
    """Each driver and, unless it is a flag, the part of its square that it does not explain.

    The more drivers there are, the less likely each is to matter.
    """
    bends = []
    values, doubt = map(np.array, zip(*drivers, strict=True))
    rows = doubt.shape[1]
    for driver in values:
        past = driver[:rows]
        held = driver.clip(past.min(), past.max())  # Past these, it follows its tangent.
        bend = held * (2 * driver - held) - np.polyval(np.polyfit(past, past**2, 1), driver)
        if (spread := bend[:rows].std()) > 1e-6:
            bends.append(bend / spread)
    odds = np.repeat([1, BEND], [len(drivers), len(bends)]) / (1 + len(drivers))
    return Terms(np.array([*values, *bends]), odds, doubt)


def fit_effect(target: Floats, terms: Terms) -> Effect | None:
    """On the likeliest scale. None if the target has never varied."""
    rising = np.sort(target[~np.isnan(target)])
    floored = len(rising) > 0 and bool(rising[doubted(rising)] >= 0)
    if floored:
        target = np.where(target < 0, np.nan, target)
    usual = usual_cells(target)
    if len(usual) < 4 or np.ptp(usual) == 0:
        return None
    fits = []
    for power in POWERS if floored else POWERS[:1]:
        scale = Scale(float(abs(usual).mean()), power, floored)
        scaled, plain = scale.apply(target), scale.apply(usual)
        added, widening, likelihood = _regress((scaled - plain.mean()) / plain.std(), terms)
        added *= plain.std()
        if floored:  # The remainder keeps the floor too.
            past = added[: len(target)]
            added += min(0, np.nanmin(scaled - past - scale.floor))
            past[(target == 0) & (past > -RESTING * plain.std())] = 0
        # The Jacobian, so that likelihoods on different scales compare.
        likelihood += (power - 1) * np.log(abs(usual) / scale.size + OFFSET).mean()
        fits.append((likelihood - np.log(plain.std()), Effect(scale, added, widening)))
    return max(fits, key=lambda fit: fit[0])[1]


def _regress(target: Floats, terms: Terms) -> tuple[Floats, float, float]:
    """The effect on a standardised target, its `widening`, and a row's mean log-likelihood.

    The remainder's lags and the responses are fitted in turn (Cochrane–Orcutt), on reweighted rows.
    """
    rows, seen = len(target), ~np.isnan(target)
    lags, own = hats(seen.sum() // 4), hats(np.clip(seen.sum() // 8, 1, OWN_LAGS))[:, 1:]
    used = seen & (seen.cumsum() >= len(own))
    responses = np.zeros((len(terms.odds), lags.shape[1]))
    added, weights = np.zeros(terms.values.shape[1]), np.ones(used.sum())
    for turn in range(ROUNDS + 1):
        rest = target - added[:rows]
        # A far cell must not teach the autoregression, but a driver may yet explain it.
        calm = _bridged(np.where(far_cells(rest), np.nan, rest))
        others = np.c_[_lagged(calm, own), np.ones(rows)][used]
        for _ in range(1 if turn else 2):
            slopes = _least_squares(others, calm[used], weights)
            whiten = np.append(1, -own[1:] @ slopes[:-1])
            errors = np.convolve(_bridged(rest), whiten)[:rows][used] - slopes[-1]
            variances, likelihood = _student(calm[used] - others @ slopes)
            weights = 1 / (TAILS * variances + errors**2)
        if turn == ROUNDS:
            break
        shares, root = weights / weights.sum(), np.sqrt(weights)
        design = np.empty((len(responses), len(errors), lags.shape[1]))
        for term, values in enumerate(terms.values):
            lagged = _lagged(np.convolve(values, whiten)[:rows], lags)[used]
            design[term] = (lagged - shares @ lagged) * root[:, None]
        errors = (errors - shares @ errors) * root
        free = max(0, len(errors) - others.shape[1])
        responses, fitted = posterior_mean(design, errors, responses, terms.odds, free)
        added = _summed(terms.values, responses @ lags.T)[: len(added)]
    if terms.doubt.any():  # Or the remainder would keep the effect of what was missing.
        by_lag = responses[: len(terms.doubt)] @ lags.T
        left, precisions = np.zeros((2, rows))
        left[used], precisions[used] = calm[used] - others @ slopes, 1 / variances
        whitened = np.array([np.convolve(each, whiten) for each in by_lag])
        missed = _summed(_unfilled(terms.doubt, whitened, left, precisions), by_lag)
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
        tamed = squares * (TAILS + 1) / (TAILS + squares / variances)
        near = np.convolve(tamed, window)[NEAR:-NEAR] / shares
        variances = LOCAL * near + (1 - LOCAL) * squares.mean()
    surprise = np.log(variances) + (TAILS + 1) * np.log1p(squares / variances / TAILS)
    return variances, -0.5 * surprise.mean()


def _unfilled(doubt: Floats, responses: Floats, errors: Floats, weights: Floats) -> Floats:
    """[drivers, rows]: how far off the filled values were, going by the errors that they left.

    The posterior mean, by conjugate gradients. `weights` are the errors' precisions.
    """
    rows = len(errors)

    def causes(errors: Floats) -> Floats:
        backwards = (errors * weights)[::-1]
        each = [np.convolve(backwards, response)[:rows][::-1] for response in responses]
        return np.asarray(doubt * each)

    found = np.zeros(doubt.shape)
    left = direction = causes(errors)
    for _ in range(GRADIENT_STEPS):
        if (size := np.vdot(left, left)) < 1e-12:
            break
        moved = direction + causes(_summed(doubt * direction, responses)[:rows])
        step = size / np.vdot(direction, moved)
        found, left = found + step * direction, left - step * moved
        direction = left + np.vdot(left, left) / size * direction
    return np.asarray(found * doubt)


def _summed(series: Floats, responses: Floats) -> Floats:
    """Of each series through its response over lags."""
    return np.asarray(sum(map(np.convolve, series, responses)))


def _bridged(values: Floats) -> Floats:
    seen = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), seen, values[seen])


def _lagged(series: Floats, hats: Floats) -> Floats:
    """[rows, knots]: the series through each hat. Before its first row, it is 0."""
    padded = np.append(np.zeros(len(hats) - 1), series)
    return np.asarray(sliding_window_view(padded, len(hats)).copy() @ hats[::-1].copy())
