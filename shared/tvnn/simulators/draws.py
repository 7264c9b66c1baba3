"""The random parameters and noise processes that every simulator draws.

A table's columns are correlated: they get similar parameters and share part of each random input.
So any process that is written for one column also gives coupled columns.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""[tables, columns, rows], or 1 along an axis where the value does not vary."""


def standardised(values: Array) -> Array:
    centred = values - values.mean(axis=-1, keepdims=True)
    result: Array = centred / (np.sqrt(np.square(centred).mean(axis=-1, keepdims=True)) + 1e-12)
    return result


@dataclass(frozen=True)
class Draws:
    rng: np.random.Generator
    columns: int
    rows: int
    calendar: Array
    """[tables, 1, 2]: the rows in the two shortest of a day, a week and a year; 0 for none."""
    heterogeneity: Array
    """The SD of a column's parameters about its table's, as a share of their range."""
    max_correlation: Array
    """The largest share of a random input's variance that a table's columns have in common."""

    @classmethod
    def start(cls, rng: np.random.Generator, calendar: Array, columns: int, rows: int) -> Self:
        size = len(calendar), 1, 1
        heterogeneity = np.exp(rng.uniform(np.log(0.02), np.log(0.5), size))
        return cls(rng, columns, rows, calendar[:, None], heterogeneity, rng.random(size) ** 0.5)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.calendar), self.columns, self.rows

    @property
    def shared(self) -> Self:
        """Draws that all the columns of a table share."""
        return replace(self, columns=1)

    @property
    def time(self) -> Array:
        return np.arange(self.rows, dtype=np.float32)

    def uniform(self, low: Array | float = 0.0, high: Array | float = 1.0) -> Array:
        deviation = self.heterogeneity * self.rng.standard_normal((*self.shape[:2], 1))
        share = np.abs((self.rng.random(self.heterogeneity.shape) + deviation + 1) % 2 - 1)
        return np.asarray(low + (high - low) * share, np.float32)

    def log_uniform(self, low: Array | float, high: Array | float) -> Array:
        return np.asarray(np.exp(self.uniform(np.log(low), np.log(high))))

    def normal(self, count: int = 1) -> Array:
        """[tables, columns, count], partly shared."""
        tables, columns, _ = self.shape
        own = self.rng.standard_normal((tables, columns, count), np.float32)
        if columns == 1:
            return own
        common = self.rng.standard_normal((tables, 1, count), np.float32)
        share = (self.max_correlation * self.shared.uniform() ** 0.4).astype(np.float32)
        return np.asarray(np.sqrt(share) * common + np.sqrt(1 - share) * own)

    def chance(self, probability: float) -> Array:
        return self.uniform() < probability

    def mixture(self, probability: float, first: Array | float, second: Array | float) -> Array:
        return np.where(self.shared.chance(probability), first, second).astype(np.float32)

    def irregularity(self) -> Array:
        """A factor on all of a cycle's variation: 1 in most tables, and far less in the rest."""
        return self.mixture(0.16, self.shared.uniform(0.05, 0.6), 1)

    def shocks(self, count: int | None = None) -> Array:
        """Standardised white noise: Gaussian, heavy-tailed, skewed or heteroscedastic."""
        count = count or self.rows
        noise = self.normal(count)
        tails = self.chance(0.5) * self.uniform(0, 0.13)
        skew = self.chance(0.35) * self.uniform(-0.15, 0.35)
        place = np.arange(count, dtype=np.float32) / np.float32(4 * 25 ** self.rng.random())
        knots, index = self.normal(int(place[-1]) + 2), place.astype(np.intp)
        log_volatility = knots[..., index] + np.diff(knots)[..., index] * (place % 1)
        log_volatility = log_volatility * (self.chance(0.35) * self.uniform(0.1, 0.6))
        bent = noise * np.exp(skew * noise + tails * np.minimum(noise * noise, 14) + log_volatility)
        return standardised(bent)

    def noise(self) -> Array:
        """Measurement error: mostly white, at times smoothed or differenced by the instrument."""
        shocks = self.shocks(self.rows + 1)
        carried = self.shared.chance(0.3) * self.shared.uniform(-0.4, 0.9)
        return np.asarray(shocks[..., 1:] + carried * shocks[..., :-1])

    @property
    def backshift(self) -> Array:
        """The backshift operator, at each frequency of `filtered`."""
        return np.exp(-2j * np.pi * np.fft.rfftfreq(2 * self.rows)).astype(np.complex64)

    def filtered(self, response: Array, drive: Array | None = None) -> Array:
        """Shocks, or else `drive`, through a causal filter with this frequency response."""
        drive = self.shocks(2 * self.rows) if drive is None else drive
        spectrum = np.fft.rfft(drive, 2 * self.rows) * response
        return np.fft.irfft(spectrum)[..., : self.rows].astype(np.float32)

    def red_noise(
        self, fastest: Array | float, slowest: Array | float, roughness: Array | None = None
    ) -> Array:
        """Standardised low-pass noise, with a time constant between those two, in rows."""
        memory = np.exp(-1 / self.shared.log_uniform(fastest, slowest))
        order = self.shared.uniform(0.6, 2.4) if roughness is None else 1 / roughness
        return standardised(self.filtered((1 - memory * self.backshift) ** -order))

    def events(self, rate: Array) -> Array:
        """True in the rows where something happens, often to all the columns at once."""
        tables, _, rows = self.shape
        own = self.rng.random(self.shape, np.float32)
        together = self.shared.uniform() < self.max_correlation
        return np.where(together, self.rng.random((tables, 1, rows), np.float32), own) < rate

    def random_steps(self, rate: Array) -> Array:
        """A piecewise constant signal, with a new normal draw at each event."""
        return self.per_cycle(self.events(rate).cumsum(axis=-1))

    def per_cycle(self, phase: Array) -> Array:
        """One normal draw for each cycle. `phase` counts cycles."""
        index = np.broadcast_to(phase - np.floor(phase.min()), self.shape).astype(np.intp)
        return np.take_along_axis(self.normal(int(index.max()) + 1), index, axis=-1)

    def period(self) -> Array:
        """A cycle of the calendar, the longer one at times; or any, where there is none."""
        short, long = self.calendar[..., :1], self.calendar[..., 1:]
        cycle = np.where((long > 0) & (long < self.rows / 2) & self.shared.chance(0.4), long, short)
        free = self.shared.log_uniform(4, max(40, self.rows / 4))
        return np.where((cycle > 0) & (cycle < self.rows), cycle, free).astype(np.float32)

    def waveform(self, phase: Array, max_sharpness: float = 40) -> Array:
        """A standardised repeating shape: a few harmonics, or a few bumps of any width."""
        angle = np.linspace(0, 2 * np.pi, 257, dtype=np.float32)
        decay, offset = self.uniform(0.8, 4), self.shared.uniform(0, 7)
        waves, bumps = np.zeros((2, *self.shape[:2], len(angle)), np.float32)
        for index in range(1, 6):
            size = 1 if index == 1 else self.normal()
            waves += size * index**-decay * np.cos(index * angle + self.uniform(0, 7))
            height = 1 if index == 1 else 0.3 * self.normal() * self.chance(0.5)
            away = angle - offset - self.uniform(0, 1 if index == 1 else 5)
            away = away + self.uniform(-0.3, 0.7) * (np.cos(away) - 1)
            bumps += height * np.exp(self.log_uniform(0.5, max_sharpness) * (np.cos(away) - 1))
        shape = standardised(self.mixture(0.5, waves, bumps))
        place = np.broadcast_to(phase % 1 * 255.999, self.shape)
        cell = place.astype(np.intp)
        start, rise = (np.take_along_axis(part, cell, -1) for part in (shape, np.diff(shape)))
        return np.asarray(start + rise * (place - cell), np.float32)
