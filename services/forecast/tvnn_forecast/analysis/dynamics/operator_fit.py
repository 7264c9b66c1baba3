"""Least-squares operators of any stretch of a series, each at a cost that ignores its length."""

import numpy as np
from numpy.typing import NDArray

from tvnn.series.arrays import Floats

Indices = NDArray[np.intp]

# As if every value carried noise of 1% of a standard deviation. Without it, an exact series
# would make the smallest imperfection of a linear model look like overwhelming evidence.
NOISE_FLOOR = 1e-4


def operator_of(moments: Floats, inputs: int) -> Floats:
    """The least-squares K of y′ = y · K (Eq. 13), from the sums of products of the rows (y, y′)."""
    return np.asarray(
        np.linalg.solve(moments[..., :inputs, :inputs], moments[..., :inputs, inputs:])
    )


class OperatorFits:
    """Regresses `targets` on `inputs` over ranges of cells, a cell being `cell` rows."""

    def __init__(self, inputs: Floats, targets: Floats, cell: int) -> None:
        self.inputs = inputs.shape[1]
        self.targets = targets.shape[1]
        self.cell = cell
        self.cells = len(inputs) // cell
        self._rows = np.hstack([inputs, targets])
        cells = self._rows[: self.cells * cell].reshape(self.cells, cell, -1)
        size = cells.shape[2]
        self._sums = np.zeros((self.cells + 1, size, size))
        np.matmul(cells.transpose(0, 2, 1), cells, out=self._sums[1:])
        self._sums[1:] += NOISE_FLOOR * cell * np.eye(size)
        np.cumsum(self._sums, axis=0, out=self._sums)

    def gain(self, starts: Indices, stops: Indices) -> Floats:
        """Twice the log-likelihood that ranges gain from an operator each, over a shared one.

        The last axis lists the ranges that are compared. Where they do share an operator and the
        errors are independent, the gain is χ² with inputs × targets degrees of freedom for each
        range after the first (Wilks' Λ with Bartlett's correction).
        """
        moments = self._sums[stops] - self._sums[starts]
        apart = self._error_products(moments).sum(axis=-3)
        shared = self._error_products(moments.sum(axis=-3))
        ranges = starts.shape[-1]
        rows = (stops - starts).sum(axis=-1) * self.cell
        effective = rows - (self.inputs * (ranges + 1) + self.targets + 1) / 2
        ratio = np.linalg.slogdet(shared)[1] - np.linalg.slogdet(apart)[1]
        return np.asarray(effective * ratio)

    def split_gain(self, starts: Indices | int, splits: Indices, stops: Indices | int) -> Floats:
        """The gain of cutting each range in two."""
        first, middle, last = np.broadcast_arrays(starts, splits, stops)
        return self.gain(np.stack([first, middle], -1), np.stack([middle, last], -1))

    def errors_within_cells(self) -> Floats:
        """The sums of products of the errors, where each cell has an operator of its own."""
        return np.asarray(self._error_products(np.diff(self._sums, axis=0)).sum(axis=0))

    def best_row(self, start: int, split: int, stop: int, reach: int) -> int:
        """The row, within `reach` cells of `split`, where the later operator best takes over."""
        moments = self._sums[[split, stop]] - self._sums[[start, split]]
        size = self.inputs
        operators = operator_of(moments, size)
        covariance = self._error_products(moments).sum(axis=0)
        first = max(start, split - reach) * self.cell
        rows = self._rows[first : min(stop, split + reach) * self.cell]
        errors = rows[:, size:] - rows[:, :size] @ operators
        before, after = (errors @ np.linalg.inv(covariance) * errors).sum(axis=-1)
        return first + int(np.argmin(np.cumsum(before - after)[:-1])) + 1

    def _error_products(self, moments: Floats) -> Floats:
        factor = np.linalg.cholesky(moments)[..., self.inputs :, self.inputs :]
        return np.asarray(factor @ np.swapaxes(factor, -1, -2))
