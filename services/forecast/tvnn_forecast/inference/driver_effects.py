"""What the drivers add to one target, fitted on its own past.

A regression with autoregressive errors: on a scale that suits it, the target is the drivers'
responses plus a remainder that follows its own lags and the calendar. So a driver gets no credit
for a season or a trend that it merely shares with the target.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Floats, Integers
from tvnn_forecast.inference.driver_cells import Driver, doubted, far_cells, usual_cells
from tvnn_forecast.inference.driver_responses import hats, posterior_mean

ODDS, BEND_ODDS = 0.5, 0.15
"""Before any evidence: that a driver has an effect, and that its square has one too."""
POWERS = (1.0, 0.5, 0.0)
"""Effects add on one of these Box–Cox scales. On the last, the logarithm, they multiply."""
OFFSET = 0.1
"""The share of its mean that a target is raised by, so that 0 has a logarithm."""
OWN_LAGS, HARMONICS = 32, 3
TAILS = 5.0
"""The errors are Student's t, with these degrees of freedom."""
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

    def taken_from(self, values: Floats, rows: Integers) -> Floats:
        """A value below the floor is an error, which is left for the forecaster to report."""
        remainder = self.scale.undo(self.scale.apply(values) - self.added[rows])
        return np.where(self.scale.floored & (values < 0), values, remainder)

    def added_to(self, values: Floats, rows: Integers) -> Floats:
        return self.scale.undo(self.scale.apply(values) + self.added[rows])


def terms_of(drivers: Sequence[Driver]) -> Terms:
    """Each driver and, unless it is a flag, the part of its square that it does not explain."""
    bends = []
    values, doubt = map(np.array, zip(*drivers, strict=True))
    rows = doubt.shape[1]
    for driver in values:
        past = driver[:rows]
        held = driver.clip(past.min(), past.max())  # A parabola is not extrapolated.
        bend = held**2 - np.polyval(np.polyfit(past, past**2, 1), held)
        if (spread := bend[:rows].std()) > 1e-6:
            bends.append(bend / spread)
    odds = np.repeat([ODDS, BEND_ODDS], [len(drivers), len(bends)])
    return Terms(np.array([*values, *bends]), odds, doubt)


def fit_effect(target: Floats, terms: Terms, periods: Sequence[float]) -> Effect | None:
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
        added, likelihood = _regress((scaled - plain.mean()) / plain.std(), terms, periods)
        added *= plain.std()
        if floored:  # The remainder keeps the floor too.
            added += min(0, np.nanmin(scaled - added[: len(target)] - scale.floor))
        stretch = (power - 1) * np.log(abs(usual) / scale.size + OFFSET).mean() - np.log(
            plain.std()
        )
        fits.append((likelihood + stretch, Effect(scale, added)))
    return max(fits, key=lambda fit: fit[0])[1]


def _regress(target: Floats, terms: Terms, periods: Sequence[float]) -> tuple[Floats, float]:
    """The effect, and a row's mean log-likelihood, by Gauss–Newton steps on reweighted rows."""
    rows, seen = len(target), ~np.isnan(target)
    lags, own = hats(seen.sum() // 4), hats(np.clip(seen.sum() // 8, 1, OWN_LAGS))[:, 1:]
    used = seen & (seen.cumsum() >= len(own))
    calendar = _calendar(rows, periods)[used]
    responses = np.zeros((len(terms.odds), lags.shape[1]))
    added, weights = np.zeros(terms.values.shape[1]), np.ones(used.sum())
    for turn in range(ROUNDS + 1):
        rest = target - added[:rows]
        # A far cell must not teach the autoregression, but a driver may yet explain it.
        calm = _bridged(np.where(far_cells(rest), np.nan, rest))
        others = np.hstack([_lagged(calm, own)[used], calendar])
        for _ in range(1 if turn else 2):
            slopes = _solver(others, weights) @ calm[used]
            whiten = np.append(1, -own[1:] @ slopes[: own.shape[1]])
            errors = _lagged(_bridged(rest), whiten)[used] - calendar @ slopes[own.shape[1] :]
            variance, likelihood = _student(calm[used] - others @ slopes)
            weights = 1 / (TAILS + errors**2 / variance)
        if turn == ROUNDS:
            break
        solver, root = _solver(others, weights), np.sqrt(weights)
        design = _lagged(_lagged(terms.values[:, :rows], whiten), lags)[:, used]
        design = (design - others @ (solver @ design)) * root[:, None]
        errors = (errors - others @ (solver @ errors)) * root
        free = max(0, len(errors) - others.shape[1])
        responses = posterior_mean(design, errors, responses, terms.odds, free)
        added = _summed(terms.values, responses @ lags.T)[: len(added)]
    if terms.doubt.any():
        by_lag = responses[: len(terms.doubt)] @ lags.T
        left, precisions = np.zeros((2, rows))
        left[used], precisions[used] = calm[used] - others @ slopes, 1 / variance
        whitened = np.array([np.convolve(each, whiten) for each in by_lag])
        missed = _summed(_unfilled(terms.doubt, whitened, left, precisions), by_lag)
        added[: len(missed)] += missed[: len(added)]
    return added, likelihood


def _solver(design: Floats, weights: Floats) -> Floats:
    """Gives the weighted least-squares slopes of what it multiplies."""
    weighted = design.T * weights
    gram = weighted @ design
    return np.linalg.inv(gram + 1e-9 * weights.sum() * np.eye(len(gram))) @ weighted


def _student(errors: Floats) -> tuple[float, float]:
    """The square of the errors' scale, and their mean log-likelihood."""
    squares = errors**2 + 1e-12
    variance = squares.mean()
    for _ in range(4):
        variance = (squares * (TAILS + 1) / (TAILS + squares / variance)).mean()
    surprise = np.log(variance) + (TAILS + 1) * np.log1p(squares / variance / TAILS).mean()
    return variance, -0.5 * surprise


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


def _lagged(series: Floats, weights: Floats) -> Floats:
    """[..., rows] and [lags, ...] give [..., rows, ...]. Before its first row, a series is 0."""
    padded = np.concatenate([np.zeros((*series.shape[:-1], len(weights) - 1)), series], axis=-1)
    return sliding_window_view(padded, len(weights), axis=-1).copy() @ weights[::-1].copy()


def _calendar(rows: int, periods: Sequence[float]) -> Floats:
    """A constant, and the first harmonics of each period that has begun to repeat."""
    repeated = [period for period in periods if 1.5 * period <= rows]
    turns = [k / period for period in repeated for k in range(1, HARMONICS + 1) if 2 * k <= period]
    angles = 2 * np.pi * np.outer(np.arange(rows), turns)
    return np.hstack([np.ones((rows, 1)), np.cos(angles), np.sin(angles)])
