"""What a `point-1` model stores beside its graphs: its scaling, and its held-out errors."""

import math
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tvnn.series.arrays import Flags, Floats

PAST_ROWS = 96
SPANS = np.array([[12], [PAST_ROWS]])
LOGITS = np.linspace(-7, 7, 57)
"""The levels at which the errors' distribution is kept, as log(p / (1 − p))."""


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
    """Of the root; then of the three `error_scales`; then of the forecast's level."""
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

    def error_scales(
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

    def factor(self, error_scales: Floats, roots: Floats) -> Floats:
        """How much wider than usual the errors of the forecast `roots` should be."""
        factor: Floats = np.exp(self.exponents[None, 1:4] @ np.log(error_scales + self.floors[:3]))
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

    def quantiles(
        self, error_scales: Floats, forecast: Floats, levels: tuple[float, ...]
    ) -> Floats:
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
        spread = widths * self.scale.factor(error_scales, roots)
        return self.scale.power(roots[:, None] + errors[:, None, None] * spread[:, None])

    def thin_levels(self, levels: tuple[float, ...]) -> list[float]:
        """The levels with fewer than three held-out errors beyond them."""
        least = 3 / float(self.samples[0])
        return [level for level in levels if min(level, 1 - level) < least and level != 0.5]


@dataclass(frozen=True, eq=False)
class ServingArrays:
    scaling: Scaling
    errors: ErrorModel
    summary_center: Floats
    summary_basis: Floats
    """[columns, at most 8]: takes centred values to the coordinates of level and amplitude."""
    season: Floats
    global_operator: Floats

    def summarised(self, values: Floats) -> Floats:
        return (values - self.summary_center) @ self.summary_basis

    def dump(self) -> bytes:
        groups: dict[str, Any] = {"": self, "scaling.": self.scaling, "errors.": self.errors}
        return safetensors.numpy.save(
            {
                prefix + name: np.ascontiguousarray(value)
                for prefix, group in {**groups, "errors.scale.": self.errors.scale}.items()
                for name in (field.name for field in fields(group))
                if isinstance(value := getattr(group, name), np.ndarray)
            }
        )

    @classmethod
    def load(cls, data: bytes) -> Self:
        groups: dict[str, dict[str, np.ndarray]] = {}
        for key, value in safetensors.numpy.load(data).items():
            group, _, name = key.rpartition(".")
            groups.setdefault(group, {})[name] = value
        errors = ErrorModel(ErrorScale(**groups["errors.scale"]), **groups["errors"])
        return cls(Scaling(**groups["scaling"]), errors, **groups[""])
