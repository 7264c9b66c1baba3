"""A line and a cosine, fitted to many columns at once under AR(1) noise.

Times are in rows and frequencies in cycles a row. Every array has a first axis of columns.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import rankdata

from tvnn.series.arrays import Flags, Floats, Integers

NEIGHBOURS = (8, 24)
"""The fewest and the most frequencies around a wave from which the noise there is judged."""


class Wave(NamedTuple):
    weights: Floats  # [columns, terms]: level, slope, cosine, sine and any further term.
    covariance: Floats  # [columns, terms, terms], for noise of variance 1.
    near_variance: Floats  # Of the noise, at frequencies near the wave's.
    near_freedom: Floats

    @property
    def amplitude(self) -> Floats:
        return np.asarray(np.hypot(self.weights[:, 2], self.weights[:, 3]))


@dataclass(frozen=True, eq=False)
class Columns:
    """Each column's measured values come first in its row. Nothing is filled in."""

    times: Floats  # From `centre`.
    values: Floats  # Less their straight line, and in units of `scale`.
    valid: Flags
    linked: Flags  # [columns, rows - 1]: whether a value follows the last with no unusual gap.
    count: Integers
    centre: Floats
    mean: Floats
    span: Floats
    spacing: Floats
    scale: Floats  # 0 where nothing is left of a column but its line.
    independent: bool  # Whether the values are separate samples, with no autocorrelation.
    trend: bool  # Whether a line is fitted, or only a level.

    @classmethod
    def of(cls, positions: Floats, values: Floats, independent: bool, trend: bool) -> Self:
        """`values` is [columns, rows], with at least three measured in each column."""
        order = np.isnan(values).argsort(axis=1, kind="stable")
        values, times = np.take_along_axis(values, order, axis=1), positions[order]
        valid = values == values
        count, each = valid.sum(axis=1), np.arange(len(values))
        gaps = np.where(valid[:, 1:] & (np.diff(times) > 0), np.diff(times), np.inf)
        spacing = np.sort(gaps)[each, ((gaps < np.inf).sum(axis=1) - 1) // 2].clip(1)
        span = times[each, count - 1] - times[:, 0] + spacing
        centre = times.mean(axis=1, where=valid)
        times = (times - centre[:, None]) * valid
        mean = values.mean(axis=1, where=valid)
        values, scale = _about_line(times * trend, values, valid)
        linked = gaps < 1.5 * spacing[:, None]
        return cls(
            times,
            values,
            valid,
            linked,
            count,
            centre,
            mean,
            span,
            spacing,
            scale,
            independent,
            trend,
        )

    def ranked(self) -> Self:
        """With ranks for values, so that a spiky wave counts as much as a round one.

        They are ranks about Theil's line, the median slope between values half the series apart.
        """
        rows = np.arange(self.valid.shape[1])
        later = np.minimum(rows + self.count[:, None] // 2, rows[-1])
        rise, run = (np.take_along_axis(a, later, axis=1) - a for a in (self.values, self.times))
        paired = rows < (self.count - self.count // 2)[:, None]
        slopes = np.sort(np.divide(rise, run, np.full(run.shape, np.inf), where=paired))
        slope = slopes[np.arange(len(slopes)), (paired.sum(axis=1) - 1) // 2]
        flat = np.where(self.valid, self.values - slope[:, None] * self.times, np.inf).round(9)
        return replace(self, values=_about_line(self.times, rankdata(flat, axis=1), self.valid)[0])

    def terms(self, frequency: Floats) -> Floats:
        """[columns, 4, rows]."""
        angles = 2 * np.pi * frequency[:, None] * self.times
        line = [self.valid, self.trend * self.times / self.span[:, None]]
        return np.stack([*line, np.cos(angles) * self.valid, np.sin(angles) * self.valid], axis=1)

    def under_memories(self, terms: Floats, memories: Floats) -> tuple[Floats, Floats]:
        """For each AR(1) coefficient: the share of what the line leaves that all terms leave too,
        and the restricted log-likelihood of the line alone."""
        rows = np.concatenate([terms, self.values[:, None]], axis=1)
        now, before = rows[..., 1:] * self.linked[:, None], rows[..., :-1] * self.linked[:, None]
        own, cross, past = (
            (a @ b.mT)[:, None] for a, b in ((now, now), (now, before), (before, before))
        )
        fresh, memory = (rows @ rows.mT)[:, None] - own, memories[:, None, None]
        moments = own - memory * (cross + cross.mT) + memory**2 * past + (1 - memory**2) * fresh
        factor = np.linalg.cholesky(
            moments + 1e-10 * self.count[:, None, None, None] * np.eye(rows.shape[1])
        )
        left = np.square(factor[..., -1, 2:]).sum(axis=-1)
        starts = self.count - self.linked.sum(axis=1)
        likelihood = (
            starts[:, None] / 2 * np.log(1 - memories**2)
            - np.log(factor[..., 0, 0] * factor[..., 1, 1])
            - (self.count[:, None] - 2) / 2 * np.log(left)
        )
        return factor[..., -1, -1] ** 2 / left, likelihood

    def fit(self, terms: Floats, frequency: Floats, memory: Floats) -> Wave:
        """Generalised least squares, with one AR(1) coefficient for each column."""
        white = np.concatenate([terms, self.values[:, None]], axis=1)
        if not self.independent:
            innovations = white[..., 1:] - memory[:, None, None] * white[..., :-1]
            white *= np.sqrt(1 - memory**2)[:, None, None]
            np.copyto(white[..., 1:], innovations, where=self.linked[:, None])
        inputs, size = white[:, :-1], terms.shape[1]
        covariance = np.linalg.inv(inputs @ inputs.mT + 1e-10 * np.eye(size))
        weights = covariance @ (inputs @ white[:, -1:].mT)
        residuals = white[:, -1] - (weights.mT @ inputs)[:, 0]
        freedom = (self.count - size + (not self.trend)).astype(float)
        variance = np.vecdot(residuals, residuals) / freedom + 1e-20
        whole = (self.count <= 2 * NEIGHBOURS[1]) | self.independent
        if whole.all():
            return Wave(weights[..., 0], np.asarray(covariance), variance, freedom)
        # Real noise is seldom quite AR(1), so its level is also read beside the wave's frequency.
        power = np.square(np.abs(np.fft.rfft(residuals)))[:, 1:] / self.count[:, None]
        place = frequency * self.spacing * residuals.shape[1] - 1
        near, bins = (2 * place).round().clip(*NEIGHBOURS), np.arange(power.shape[1])
        first = (place - near / 2).round().clip(0, len(bins) - near - 1)[:, None]
        total = power.sum(axis=1, where=(bins >= first) & (bins <= first + near[:, None]))
        return Wave(
            weights[..., 0],
            np.asarray(covariance),
            np.where(whole, variance, total / near + 1e-20),
            np.where(whole, freedom, 2 * near),
        )


def _about_line(times: Floats, values: Floats, valid: Flags) -> tuple[Floats, Floats]:
    """Less their least-squares line and at unit variance, and the scale that was taken out."""
    size = np.abs(values).max(axis=1, where=valid, initial=0)
    values = np.where(valid, values - values.mean(axis=1, where=valid, keepdims=True), 0)
    values -= times * (np.vecdot(times, values) / np.vecdot(times, times).clip(1e-300))[:, None]
    scale = np.sqrt(np.vecdot(values, values) / valid.sum(axis=1))
    scale[scale <= 1e-12 * size] = 0
    return values / np.where(scale > 0, scale, np.inf)[:, None], scale
