"""Tests whether the operator before a split differs from the one after it, or the size does."""

import math
from collections.abc import Iterator

import numpy as np

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.dynamics.operator_fit import Indices, OperatorFits

FALSE_ALARM_RATE = 0.005
# Chosen on simulated oscillators, epidemics and heavy-tailed noise: see docs/regimes.md.
WANDER_FACTOR = 8.0
PARTS = 3
JUMP_PART = 32
JUMP_FACTOR = 2.0


class ShiftTest:
    """A shift must be more than noise explains, and far more than either side varies in itself.

    The second condition keeps a nonlinear or bursty system, whose best linear operator always
    wanders, from giving a change point at every turn. Places are counted in cells.
    """

    def __init__(self, fits: OperatorFits, lag: int, least_rows: int = 8) -> None:
        self.fits = fits
        self.freedom = fits.inputs * fits.targets
        self.part = math.ceil(max(least_rows, 1.5 * fits.inputs + fits.targets) / fits.cell)
        # Just after a change the inputs still hold the old regime, so those rows fit neither side.
        self.settling = math.ceil(lag / fits.cell)
        self.shortest = 2 * self.part + self.settling
        # Laurent and Massart's bound on the χ² tail, shared among the places that are tried.
        surprise = math.log(max(1, fits.cells / self.shortest) / FALSE_ALARM_RATE)
        self.threshold = self.freedom + 2 * math.sqrt(self.freedom * surprise) + 2 * surprise

    def proposals(self) -> list[tuple[float, int]]:
        """Strength and place of each peak of the gain between adjacent windows, at every width."""
        peaks = []
        for _, places, gains in self._scans():
            strength = gains / self.threshold
            peaks += [
                (float(strength[index]), int(places[index]))
                for index in np.flatnonzero(strength > 1)
                if strength[index] == strength[max(0, index - 3) : index + 4].max()
            ]
        return peaks

    def evidence(self, start: int, split: int, stop: int) -> float:
        """The gain of a split as a multiple of the gain that it needs."""
        if min(split - start, stop - split) < self.shortest:
            return 0.0
        starts: Indices = np.array([start, split]) + self.settling
        stops: Indices = np.array([split, stop])
        wanders = np.add(*map(self.wander, starts, stops))
        return float(self.fits.gain(starts, stops) / self.needed(wanders))

    def wander(self, start: int, stop: int) -> Floats:
        """The gain of cutting a range into a few parts, and the number of cuts."""
        parts = max(1, min(PARTS, int(stop - start) // self.part))
        edges = start + np.arange(parts + 1) * (stop - start) // parts
        return np.array([self.fits.gain(edges[:-1], edges[1:]), parts - 1])

    def needed(self, wanders: Floats) -> Floats:
        """The gain that tells two ranges apart, from the sum of their wanders."""
        excess = wanders[..., 0] / np.maximum(wanders[..., 1], 1) - self.freedom
        return np.asarray(self.threshold + WANDER_FACTOR * np.maximum(excess, 0))

    def best_split(self, start: int, split: int, stop: int) -> int:
        """Where the gain peaks, searched on ever finer grids."""
        low, high = start + self.shortest, stop - self.shortest
        while low <= high:
            stride = max(1, (high - low) // 16)
            places = np.append(np.arange(low, high + 1, stride), split)
            split = int(places[self.fits.split_gain(start + self.settling, places, stop).argmax()])
            if stride == 1:
                break
            low, high = max(low, split - stride), min(high, split + stride)
        return split

    def _scans(self) -> Iterator[tuple[int, Indices, Floats]]:
        """Each width, and the gain between the windows of that width on either side of some places.

        The places are a sixth of the width apart, so all widths together take linear time.
        """
        cells, width = self.fits.cells, self.shortest
        while width <= cells - self.shortest:
            places = np.arange(self.shortest, cells - self.shortest + 1, max(1, width // 6))
            starts, stops = (places - width).clip(0), (places + width).clip(max=cells)
            yield width, places, self.fits.split_gain(starts, places, stops)
            width *= 2


class JumpTest(ShiftTest):
    """A jump must stand out from the usual difference between adjacent windows of the series.

    It is for the size of a signal, which may drift or fade within a regime, as a muscle's does.
    """

    def __init__(self, fits: OperatorFits) -> None:
        super().__init__(fits, 0, JUMP_PART)
        self._bars = {
            width: self.threshold + JUMP_FACTOR * max(0.0, float(np.median(gains)) - self.freedom)
            for width, _, gains in self._scans()
            if width <= max(self.shortest, fits.cells // 8)
        }

    def evidence(self, start: int, split: int, stop: int) -> float:
        return self._best_width(start, split, stop)[0]

    def best_split(self, start: int, split: int, stop: int) -> int:
        reach = max(self._best_width(start, split, stop)[1], 2 * self.shortest)
        return super().best_split(max(start, split - reach), split, min(stop, split + reach))

    def _best_width(self, start: int, split: int, stop: int) -> tuple[float, int]:
        widths = np.array([each for each in self._bars if each <= min(split - start, stop - split)])
        if not len(widths):
            return 0.0, 0
        gains = self.fits.split_gain(split - widths, np.array(split), split + widths)
        evidence = gains / [self._bars[each] for each in widths]
        return float(evidence.max()), int(widths[evidence.argmax()])
