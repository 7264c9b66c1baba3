"""Likelihood-ratio tests for a structural break: in a linear operator, or in a variance."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tvnn.series.arrays import Floats

Indices = NDArray[np.intp]

# As if every value carried noise of 1% of a standard deviation. Without it, an exact series
# would make the smallest imperfection of a linear model look like overwhelming evidence.
NOISE_FLOOR = 1e-4
FALSE_ALARM_RATE = 0.005
DISPERSION_FACTOR = 8.0
PARTS = 3
VARIANCE_ROWS = 32
VARIANCE_FACTOR = 2.0


def fit_operator(moments: Floats, inputs: int) -> Floats:
    """The least-squares K of y′ = y · K (Eq. 13), from the sums of products of the rows (y, y′)."""
    return np.asarray(
        np.linalg.solve(moments[..., :inputs, :inputs], moments[..., :inputs, inputs:])
    )


def ramps(rows: int, centres: Floats, widths: Floats) -> Floats:
    """[ramps, rows]: for each centre and width, broadcast together, a line from 0 up to 1."""
    centres, widths = (each.reshape(-1, 1) for each in np.broadcast_arrays(centres, widths))
    return np.asarray(((np.arange(rows) + 0.5 - centres) / widths + 0.5).clip(0, 1))


def ar1_errors(series: Floats, shapes: Floats, weights: Floats) -> Floats:
    """For each of `shapes`, the least sum of squares of a regression on it with AR(1) errors.

    The coefficient is searched from 0 to 1 (Hildreth and Lu 1960). At 1, the regression's constant
    is the drift of a random walk. `weights` has one for each row but the first.
    """
    both = np.vstack([series, shapes])
    now, last = (
        (each - (each @ weights**2)[:, None] / (weights @ weights)) * weights
        for each in (both[:, 1:], both[:, :-1])
    )
    # Each sum of products of (now − ρ · last) is a quadratic in ρ.
    powers = np.vander(-np.linspace(0, 1, 21), 3)
    squares = powers @ [(last**2).sum(1), 2 * (now * last).sum(1), (now**2).sum(1)]
    products = powers @ [last @ last[0], now @ last[0] + last @ now[0], now @ now[0]]
    errors = squares[:, :1] - products[:, 1:] ** 2 / (squares[:, 1:] + 1e-9)
    return np.asarray(errors.min(axis=0).clip(0))


class OperatorFits:
    """Regresses `targets` on `inputs` over a range of blocks of `block` rows, in constant time."""

    def __init__(self, inputs: Floats, targets: Floats, block: int) -> None:
        self.inputs = inputs.shape[1]
        self.targets = targets.shape[1]
        self.block = block
        self.blocks = len(inputs) // block
        self._rows = np.hstack([inputs, targets])
        blocks = self._rows[: self.blocks * block].reshape(self.blocks, block, -1)
        size = blocks.shape[2]
        self._sums = np.zeros((self.blocks + 1, size, size))
        np.matmul(blocks.transpose(0, 2, 1), blocks, out=self._sums[1:])
        self._sums[1:] += NOISE_FLOOR * block * np.eye(size)
        np.cumsum(self._sums, axis=0, out=self._sums)

    def gain(self, starts: Indices, stops: Indices) -> Floats:
        """Twice the log-likelihood that ranges gain from an operator each, over a shared one.

        The last axis lists the ranges that are compared. Where they do share an operator and the
        errors are independent, the gain is χ² with inputs × targets degrees of dof for each
        range after the first (Wilks' Λ with Bartlett's correction).
        """
        moments = self._sums[stops] - self._sums[starts]
        apart = self._error_products(moments).sum(axis=-3)
        shared = self._error_products(moments.sum(axis=-3))
        ranges = starts.shape[-1]
        rows = (stops - starts).sum(axis=-1) * self.block
        effective = rows - (self.inputs * (ranges + 1) + self.targets + 1) / 2
        ratio = np.linalg.slogdet(shared)[1] - np.linalg.slogdet(apart)[1]
        return np.asarray(effective * ratio)

    def split_gain(self, starts: Indices | int, splits: Indices, stops: Indices | int) -> Floats:
        """The gain of cutting each range in two."""
        first, middle, last = np.broadcast_arrays(starts, splits, stops)
        return self.gain(np.stack([first, middle], -1), np.stack([middle, last], -1))

    def errors_within_blocks(self) -> Floats:
        """The sums of products of the errors, where each block has an operator of its own."""
        return np.asarray(self._error_products(np.diff(self._sums, axis=0)).sum(axis=0))

    def best_row(self, start: int, split: int, stop: int, reach: int) -> int:
        """The row, within `reach` blocks of `split`, where the later operator best takes over."""
        moments = self._sums[[split, stop]] - self._sums[[start, split]]
        size = self.inputs
        operators = fit_operator(moments, size)
        covariance = self._error_products(moments).sum(axis=0)
        first = max(start, split - reach) * self.block
        rows = self._rows[first : min(stop, split + reach) * self.block]
        errors = rows[:, size:] - rows[:, :size] @ operators
        before, after = (errors @ np.linalg.inv(covariance) * errors).sum(axis=-1)
        return first + int(np.argmin(np.cumsum(before - after)[:-1])) + 1

    def _error_products(self, moments: Floats) -> Floats:
        factor = np.linalg.cholesky(moments)[..., self.inputs :, self.inputs :]
        return np.asarray(factor @ np.swapaxes(factor, -1, -2))


class ChowTest:
    """Chow's test of a break in a regression, corrected for overdispersion within each side.

    The correction keeps a nonlinear or bursty system, whose best linear operator always drifts,
    from giving a change point in every cycle. Positions are counted in blocks.
    """

    def __init__(self, fits: OperatorFits, lag: int, min_rows: int = 8) -> None:
        self.fits = fits
        self.dof = fits.inputs * fits.targets
        self.part = math.ceil(max(min_rows, 1.5 * fits.inputs + fits.targets) / fits.block)
        # Just after a change the inputs still hold the old regime, so those rows fit neither side.
        self.burn_in = math.ceil(lag / fits.block)
        self.min_size = 2 * self.part + self.burn_in
        # Laurent and Massart's bound on the χ² tail, shared among the positions tried.
        log_p = math.log(max(1, fits.blocks / self.min_size) / FALSE_ALARM_RATE)
        self.threshold = self.dof + 2 * math.sqrt(self.dof * log_p) + 2 * log_p

    def candidates(self) -> list[tuple[float, int]]:
        """Strength and position of each peak in the gain of adjacent windows, at every width."""
        peaks = []
        for _, positions, gains in self._scans():
            strength = gains / self.threshold
            peaks += [
                (float(strength[index]), int(positions[index]))
                for index in np.flatnonzero(strength > 1)
                if strength[index] == strength[max(0, index - 3) : index + 4].max()
            ]
        return peaks

    def score(self, start: int, split: int, stop: int) -> float:
        """The gain of a split over its critical value."""
        if min(split - start, stop - split) < self.min_size:
            return 0.0
        starts: Indices = np.array([start, split]) + self.burn_in
        stops: Indices = np.array([split, stop])
        dispersions = np.add(*map(self.dispersion, starts, stops))
        return float(self.fits.gain(starts, stops) / self.critical_value(dispersions))

    def dispersion(self, start: int, stop: int) -> Floats:
        """The gain of cutting a range into a few parts, and the number of cuts."""
        parts = max(1, min(PARTS, int(stop - start) // self.part))
        edges = start + np.arange(parts + 1) * (stop - start) // parts
        return np.array([self.fits.gain(edges[:-1], edges[1:]), parts - 1])

    def critical_value(self, dispersions: Floats) -> Floats:
        """The gain that tells two ranges apart, from the sum of their dispersions."""
        excess = dispersions[..., 0] / np.maximum(dispersions[..., 1], 1) - self.dof
        return np.asarray(self.threshold + DISPERSION_FACTOR * np.maximum(excess, 0))

    def best_split(self, start: int, split: int, stop: int) -> int:
        """Where the gain peaks, searched on ever finer grids."""
        low, high = start + self.min_size, stop - self.min_size
        while low <= high:
            stride = max(1, (high - low) // 16)
            positions = np.append(np.arange(low, high + 1, stride), split)
            split = int(
                positions[self.fits.split_gain(start + self.burn_in, positions, stop).argmax()]
            )
            if stride == 1:
                break
            low, high = max(low, split - stride), min(high, split + stride)
        return split

    def _scans(self) -> Iterator[tuple[int, Indices, Floats]]:
        """Each width, some positions, and the gain between the windows on either side of them.

        The positions are a sixth of the width apart, so all widths together take linear time.
        """
        blocks, width = self.fits.blocks, self.min_size
        while width <= blocks - self.min_size:
            positions = np.arange(self.min_size, blocks - self.min_size + 1, max(1, width // 6))
            starts, stops = (positions - width).clip(0), (positions + width).clip(max=blocks)
            yield width, positions, self.fits.split_gain(starts, positions, stops)
            width *= 2


class VarianceTest(ChowTest):
    """A break in log variance, against the median gain between adjacent windows of the series.

    Variance may drift or fade within a regime, as a muscle's does, so only a jump counts.
    """

    def __init__(self, fits: OperatorFits) -> None:
        super().__init__(fits, 0, VARIANCE_ROWS)
        self._thresholds = {
            width: self.threshold + VARIANCE_FACTOR * max(0.0, float(np.median(gains)) - self.dof)
            for width, _, gains in self._scans()
            if width <= max(self.min_size, fits.blocks // 8)
        }

    def score(self, start: int, split: int, stop: int) -> float:
        return self._best_width(start, split, stop)[0]

    def best_split(self, start: int, split: int, stop: int) -> int:
        reach = max(self._best_width(start, split, stop)[1], 2 * self.min_size)
        return super().best_split(max(start, split - reach), split, min(stop, split + reach))

    def _best_width(self, start: int, split: int, stop: int) -> tuple[float, int]:
        widths = np.array(
            [each for each in self._thresholds if each <= min(split - start, stop - split)]
        )
        if not len(widths):
            return 0.0, 0
        gains = self.fits.split_gain(split - widths, np.array(split), split + widths)
        scores = gains / [self._thresholds[each] for each in widths]
        return float(scores.max()), int(widths[scores.argmax()])
