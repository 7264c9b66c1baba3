"""Turns a forecast into quantiles, by the errors that its model made on held-out rows."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from tvnn.series.arrays import Flags, Floats

PAST_ROWS = 96
SPANS = np.array([[12], [PAST_ROWS]])
LOGITS = np.linspace(-7, 7, 57)
"""The levels at which the errors' distribution is kept, as log(p / (1 − p))."""


@cache
def _averages(rows: int) -> Floats:
    """[real rows, 2, changes]: the weights of a mean over each span, or over the real rows."""
    age = np.arange(rows - 1, 0, -1)
    inside = age < np.minimum(np.arange(rows + 1).clip(min=2)[:, None, None], SPANS)
    weights: Floats = inside / inside.sum(axis=2, keepdims=True)
    return weights


@dataclass(frozen=True, eq=False)
class ErrorScale:
    """The space in which errors are measured, and what makes them larger there."""

    rooted: Flags
    """The columns with a floor at zero. Their errors are measured on roots, and so are skewed."""
    exponents: Floats
    """Of the root; then of the three signs of doubt; then of the forecast's level."""
    floors: Floats
    """[4, columns]: added to each of those, so that none is 0."""

    def root(self, sizes: Floats) -> Floats:
        """`sizes` are values over their column's scale."""
        if self.exponents[0] == 1:
            return sizes
        roots = np.sqrt(np.maximum(sizes, 0))
        return np.where(self.rooted, roots if self.exponents[0] == 0.5 else np.sqrt(roots), sizes)

    def power(self, roots: Floats) -> Floats:
        if self.exponents[0] == 1:
            return roots
        raised = np.square(np.maximum(roots, 0))
        return np.where(self.rooted, raised if self.exponents[0] == 0.5 else raised * raised, roots)

    def doubts(
        self, past: Floats, measured: Flags, known: Floats, forecast: Floats, apart: Floats
    ) -> Floats:
        """[batch, 3, columns]: the mean size of the newest changes, of those further back, and of
        the members' disagreement. `known` counts the real rows of `past`, and changes are taken
        between its `measured` cells only: a line across a gap would look calm."""
        rows, steps = past.shape[1], apart.shape[1]
        roots = self.root(np.concatenate([past, forecast, forecast + apart], axis=1))
        weights = _averages(rows)[np.minimum(known, rows).astype(np.intp)]
        if measured.all():
            changes = weights @ np.abs(roots[:, 1:rows] - roots[:, : rows - 1])
        else:
            last = np.maximum.accumulate(measured * np.arange(rows)[:, None], axis=1)
            moves = np.abs(np.diff(np.take_along_axis(roots, last, axis=1), axis=1))
            shares = weights @ measured[:, 1:]
            changes = weights @ moves / np.maximum(shares, 1e-9)
            changes = np.where(shares > 0, changes, changes[:, 1:])
        gaps = (roots[:, -steps:] - roots[:, rows:-steps]).sum(axis=1, keepdims=True) / steps
        return np.concatenate([changes, gaps], axis=1)

    def factor(self, doubts: Floats, roots: Floats) -> Floats:
        """How much wider than usual the errors of the forecast `roots` should be."""
        factor: Floats = np.exp(self.exponents[None, 1:4] @ np.log(doubts + self.floors[:3]))
        if of_level := self.exponents[4]:
            factor = factor * (np.abs(roots) * self.rooted + self.floors[3]) ** of_level
        return factor


@dataclass(frozen=True, eq=False)
class ErrorModel:
    scale: ErrorScale
    widths: Floats
    """[steps, columns], never falling with the step."""
    distribution: Floats
    """The errors, in widths, at each of LOGITS. It rises, and its median is 0."""
    samples: Floats
    """[1]: about how many independent errors it rests on."""

    def quantiles(self, doubts: Floats, forecast: Floats, levels: tuple[float, ...]) -> Floats:
        """[batch, levels, horizon, columns], for a forecast over its columns' scale."""
        horizon, steps = forecast.shape[1], len(self.widths)
        widths = self.widths[:horizon]
        if horizon > steps:  # Unmeasured, so they grow as a random walk's do.
            growth = np.sqrt(np.arange(steps + 1, horizon + 1) / steps)
            widths = np.concatenate([widths, widths[-1] * growth[:, None]])
        errors = np.interp(
            [math.log(level / (1 - level)) for level in levels], LOGITS, self.distribution
        )
        roots = self.scale.root(forecast)
        spread = widths * self.scale.factor(doubts, roots)
        return self.scale.power(roots[:, None] + errors[:, None, None] * spread[:, None])

    def thin_levels(self, levels: tuple[float, ...]) -> list[float]:
        """The levels with fewer than three held-out errors beyond them."""
        least = 3 / float(self.samples[0])
        return [level for level in levels if min(level, 1 - level) < least and level != 0.5]
