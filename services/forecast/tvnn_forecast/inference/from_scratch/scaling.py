"""Each column's units and what its training values allow us to assume."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tvnn.series.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """The network works on (x − center) / scale. Every array has one entry for each column."""

    center: Floats
    scale: Floats
    low: Floats
    high: Floats
    fades: Flags
    """None negative, and they slow down or come to rest as they near zero."""

    @classmethod
    def fit(cls, values: Floats) -> Self:
        low, high, mean = values.min(axis=0), values.max(axis=0), values.mean(axis=0)
        size = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)
        spread = (values / size).std(axis=0) * size  # Squares of the raw values could overflow.
        scale = np.where(high > low, spread, np.where(high == 0, 1.0, size))
        fades = (low >= 0) & (high > low) & _fades(values, low, high)
        return cls(np.where(fades, 0.0, mean), scale, low, high, fades)

    @cached_property
    def constant(self) -> Flags:
        constant: Flags = self.low == self.high
        return constant

    @cached_property
    def any_constant(self) -> bool:
        return bool(self.constant.any())

    @cached_property
    def size(self) -> Floats:
        """The largest magnitude, or 1 for a column of zeros."""
        size = np.maximum(-self.low, self.high)
        return np.where(size > 0, size, 1.0)

    @cached_property
    def gain(self) -> Floats:
        """Zero for a constant column: the network learned nothing of it, and must not see it."""
        return ~self.constant / self.scale

    def apply(self, values: Floats) -> Floats:
        return (values - self.center) * self.gain

    def for_graph(self, values: Floats) -> NDArray[np.float32]:
        """Clipped, so that no square inside the graph can overflow."""
        scaled = self.apply(values)
        np.minimum(np.maximum(scaled, -1e6, out=scaled), 1e6, out=scaled)
        return scaled.astype(np.float32)

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.center


def _fades(values: Floats, low: Floats, high: Floats) -> Flags:
    """Being positive so far proves no floor: summer temperatures are, and frost follows.

    A quantity that cannot cross zero shows it by resting there, or by moving less when it is low.
    """
    level, move = (values[1:] + values[:-1]) / 2, np.abs(np.diff(values, axis=0))
    is_low = level <= np.median(level, axis=0)
    low_move = (move * is_low).sum(axis=0) / np.maximum(is_low.sum(axis=0), 1)
    high_move = (move * ~is_low).sum(axis=0) / np.maximum((~is_low).sum(axis=0), 1)
    rests = (values == 0).mean(axis=0) > 0.02
    fades: Flags = rests | ((low < high / 3) & (low_move < 0.7 * high_move))
    return fades
