"""Tests whether the operator before a split differs from the operator after it."""

import math

import numpy as np

from tvnn_forecast.dynamics.operator_fit import Indices, OperatorFits

FALSE_ALARM_RATE = 0.005
# Chosen on simulated oscillators, epidemics and heavy-tailed noise: see docs/dynamics.md.
WANDER_FACTOR = 8.0
PARTS = 3


class ShiftTest:
    """A shift must be more than noise explains, and far more than either side varies in itself.

    The second condition keeps a nonlinear or bursty system, whose best linear operator always
    wanders, from giving a change point at every turn. Places are counted in cells.
    """

    def __init__(self, fits: OperatorFits, lag: int) -> None:
        self.fits = fits
        self.freedom = fits.inputs * fits.targets
        self.part = math.ceil(max(8, 1.5 * fits.inputs + fits.targets) / fits.cell)
        # Just after a change the inputs still hold the old regime, so those rows fit neither side.
        self.settling = math.ceil(lag / fits.cell)
        self.shortest = 2 * self.part + self.settling
        # Laurent and Massart's bound on the χ² tail, shared among the places that are tried.
        surprise = math.log(max(1, fits.cells / self.shortest) / FALSE_ALARM_RATE)
        self.threshold = self.freedom + 2 * math.sqrt(self.freedom * surprise) + 2 * surprise

    def proposals(self) -> list[tuple[float, int]]:
        """Strength and place of each peak of the gain between adjacent windows, at every width.

        The windows of one width are a sixth of it apart, so all widths together take linear time.
        """
        cells = self.fits.cells
        peaks = []
        width = self.shortest
        while width <= cells - self.shortest:
            places = np.arange(self.shortest, cells - self.shortest + 1, max(1, width // 6))
            starts, stops = (places - width).clip(0), (places + width).clip(max=cells)
            strength = self.fits.split_gain(starts, places, stops) / self.threshold
            peaks += [
                (float(strength[index]), int(places[index]))
                for index in np.flatnonzero(strength > 1)
                if strength[index] == strength[max(0, index - 3) : index + 4].max()
            ]
            width *= 2
        return peaks

    def evidence(self, start: int, split: int, stop: int) -> float:
        """The gain of a split as a multiple of the gain that it needs."""
        if min(split - start, stop - split) < self.shortest:
            return 0.0
        starts: Indices = np.array([start, split]) + self.settling
        stops: Indices = np.array([split, stop])
        within, comparisons = 0.0, 0
        for first, last in zip(starts, stops, strict=True):
            parts = min(PARTS, int(last - first) // self.part)
            edges = first + np.arange(parts + 1) * (last - first) // parts
            within += float(self.fits.gain(edges[:-1], edges[1:]))
            comparisons += parts - 1
        wander = max(0.0, within / comparisons - self.freedom)
        return float(self.fits.gain(starts, stops) / (self.threshold + WANDER_FACTOR * wander))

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
