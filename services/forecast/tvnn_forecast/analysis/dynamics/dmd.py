"""Hankel (time-delay) dynamic mode decomposition, with the cycles that noise makes left out."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.dynamics.break_tests import fit_operator
from tvnn_forecast.inference.components import leading_directions

Complexes = NDArray[np.complex128]

MIN_ROWS = 8
MAX_DELAYS = 256
COARSENING = 16
MAX_GROWTH_PER_CYCLE = 2.0  # As a logarithm. A faster rise or fall leaves no second peak to see.
PEAK_LOG_P = 7.0  # Minus the logarithm of the p-value that a spectral peak must reach.
MAX_WINDOWS = 2048
MAX_RANK = 24
NOISE_MARGIN = 1.6
SPIKE = 0.02  # A mode that shrinks or grows by more than this factor in a row is a spike.


@dataclass(frozen=True, eq=False)
class DMDMode:
    """A mode in time. The series holds the real part of a multiple of its trajectory."""

    eigenvalue: complex
    trajectory: Complexes  # [rows]; NaN where no window reaches.

    @property
    def period(self) -> float:
        """In rows; infinite for a mode that does not oscillate."""
        angle = abs(cmath.phase(self.eigenvalue))
        return 2 * math.pi / angle if angle else math.inf


def dmd_modes(components: Floats, lengths: Sequence[int]) -> list[DMDMode]:
    """What is slower than a window is taken from block means, as in multi-resolution DMD."""
    typical = int(np.median(np.repeat(lengths, lengths)))  # The run that a typical row is in.
    if typical < MIN_ROWS:
        return []
    delays = min(MAX_DELAYS, max(4, typical // 3))
    modes = _drop_spurious_cycles(_decompose(components, lengths, delays), components, delays)
    spans = list(pairwise(np.cumsum([0, *lengths])))
    if typical > 3 * MAX_DELAYS:
        longest = slice(*spans[int(np.argmax(lengths))])
        modes = [_refine_frequency(mode, longest, delays) for mode in modes]
    if typical < 6 * MAX_DELAYS:
        return modes
    blocks = [np.arange(start, stop, COARSENING) for start, stop in spans]
    firsts = np.concatenate(blocks)
    sizes = np.diff(firsts, append=len(components))
    means = np.add.reduceat(components, firsts) / sizes[:, None]
    middles, rows = firsts + (sizes - 1) / 2, np.arange(len(components))
    slow = [
        DMDMode(mode.eigenvalue ** (1 / COARSENING), np.interp(rows, middles, mode.trajectory))
        for mode in dmd_modes(means, [len(block) for block in blocks])
        if mode.period > delays / COARSENING
    ]
    return [mode for mode in modes if mode.period <= 1.1 * delays] + slow


def _drop_spurious_cycles(modes: list[DMDMode], components: Floats, delays: int) -> list[DMDMode]:
    """DMD writes even a random walk as a sum of waves. A real cycle is a peak in the spectrum."""
    # Differences flatten the spectrum of a wandering level, and the taper keeps a peak narrow.
    changes = np.diff(components, axis=0)
    rows = len(changes)
    power = np.abs(np.fft.rfft(changes * np.hanning(rows)[:, None], 2 * rows, axis=0)) ** 2
    frequencies = np.fft.rfftfreq(2 * rows)

    def is_spectral_peak(period: float) -> bool:
        distance = np.abs(frequencies - 1 / period)
        peak = distance <= max(0.25 / delays, 0.5 / rows)
        around = (distance > 2 / rows) & (distance < max(1 / period, 8 / rows))
        if not around.any():
            return True
        background = np.median(power[around], axis=0) / math.log(2) + 1e-12 * power.max()
        # Under noise the sum is close to a gamma variable, with one unit of shape for each value.
        independent = max(1.0, peak.sum() / 4)
        shape = independent * components.shape[1]
        total = independent * (power[peak].mean(axis=0) / background).sum()
        return bool(total > shape + math.sqrt(2 * shape * PEAK_LOG_P) + PEAK_LOG_P)

    def repeats(period: float) -> bool:
        """A train of outbreaks has a comb of harmonics, among which no one peak stands out."""
        whole, half = (
            np.square(components[lag:] - components[:-lag]).mean()
            for lag in (round(period), round(period / 2))
        )
        return bool(whole < 0.75 * half)

    def dominates(mode: DMDMode) -> bool:
        return bool(2 * np.nansum(np.abs(mode.trajectory) ** 2) > 0.6 * np.square(components).sum())

    def is_harmonic(period: float) -> bool:
        multiples = (abs(1 / period - n / each.period) for each in cycles for n in (2, 3))
        return any(distance < 0.15 / delays for distance in multiples)

    trends: list[DMDMode] = []
    cycles: list[DMDMode] = []
    for mode in modes:
        size, period = abs(mode.eigenvalue), mode.period
        if period > 1.1 * rows or abs(math.log(size)) * period > MAX_GROWTH_PER_CYCLE:
            trends.append(DMDMode(complex(size), mode.trajectory))
        elif (
            (period < rows / 1.5 and (is_spectral_peak(period) or repeats(period)))
            # A few cycles leave a spectrum no room for a peak, so there the main pattern counts.
            or (period > rows / 4 and dominates(mode))
            or is_harmonic(period)
        ):
            cycles.append(mode)
    return trends + cycles


def _refine_frequency(mode: DMDMode, run: slice, delays: int) -> DMDMode:
    """Moves the frequency to the nearest peak of a whole run, which resolves more than a window."""
    if not mode.eigenvalue.imag:
        return mode
    size = 2 ** math.ceil(math.log2(max(2**17, 8 * (run.stop - run.start))))
    power = np.abs(np.fft.fft(np.nan_to_num(mode.trajectory[run]), size))
    bins = np.arange(size // 2)
    near = bins[np.abs(bins / size - 1 / mode.period) < 0.25 / delays]
    if len(near) == 0:
        return mode
    frequency = near[power[near].argmax()] / size
    return DMDMode(cmath.rect(abs(mode.eigenvalue), 2 * math.pi * frequency), mode.trajectory)


def _decompose(components: Floats, lengths: Sequence[int], delays: int) -> list[DMDMode]:
    """`components` is runs of the given `lengths`, end to end. No window crosses two of them."""
    remaining = np.concatenate([np.arange(length, 0, -1) for length in lengths])
    starts = np.flatnonzero(remaining > delays)
    sampled = len(starts) > MAX_WINDOWS
    if sampled:
        # At random, because an even stride could land on one phase of a cycle.
        starts = np.random.default_rng(0).choice(starts, MAX_WINDOWS, replace=False)
    windows = sliding_window_view(components, delays, axis=0)
    before, after = (windows[starts + shift].reshape(len(starts), -1) for shift in (0, 1))
    # Centring each side fits a constant too, so growth from any baseline keeps its true rate.
    before -= before.mean(axis=0)
    energies, basis = leading_directions(before, MAX_RANK)
    basis = basis[:, : _signal_rank(energies, before)]
    if basis.size == 0:
        return []
    states = np.stack([before @ basis, after @ basis])
    states[1] -= states[1].mean(axis=0)
    pairs = np.hstack([*states])
    eigenvalues, vectors = np.linalg.eig(fit_operator(pairs.T @ pairs, basis.shape[1]).T)
    amplitudes = states @ np.linalg.pinv(vectors).T  # [before and after, windows, modes]
    shapes = (basis @ vectors).T.reshape(len(eigenvalues), -1, delays)  # [modes, columns, delays]
    sizes, next_sizes = np.linalg.norm(amplitudes, axis=1)

    rows = len(components)
    starts, amplitudes = np.concatenate([starts, starts + 1]), np.concatenate(amplitudes)
    coverage = _overlap_add(starts, np.ones(len(starts)), np.ones(delays), rows).real
    coverage[coverage == 0] = np.nan
    modes = []
    directions = np.linalg.svd(shapes, full_matrices=False)[0][:, :, 0].conj()
    for members in _unresolved_groups(eigenvalues.astype(complex), directions, sizes, delays):
        leader = members[0]
        direction = directions[leader]
        trajectory = sum(
            (_overlap_add(starts, amplitudes[:, i], direction @ shapes[i], rows) for i in members),
            start=np.zeros(rows, dtype=complex),
        )
        trajectory *= 1 / coverage
        # Least squares reads noise as decay. A mode's size after a step, over its size before,
        # does not (forward-backward DMD). With sampled windows it is read off the trajectory.
        size, next_size = sizes[leader], next_sizes[leader]
        steps = np.flatnonzero((remaining[:-1] > 1) & np.isfinite(trajectory[:-1] + trajectory[1:]))
        if sampled:
            size, next_size = (
                np.linalg.norm(trajectory[steps]),
                np.linalg.norm(trajectory[steps + 1]),
            )
        value = complex(eigenvalues[leader])
        if value.imag and len(members) > 1:  # A group has its trajectory's mean frequency.
            value = cmath.rect(
                abs(value), cmath.phase(np.vdot(trajectory[steps], trajectory[steps + 1]))
            )
        if abs(value) > SPIKE and SPIKE * size < next_size < size / SPIKE:
            modes.append(
                DMDMode(value / abs(value) * float(next_size / size), np.asarray(trajectory))
            )
    return modes


def _signal_rank(energies: Floats, matrix: Floats) -> int:
    """The most directions whose weakest clears the Marchenko-Pastur edge of what they leave."""
    rows, columns = len(matrix) - 1, matrix.shape[1]
    total = float(np.vdot(matrix, matrix))
    for rank in range(min(len(energies), (min(rows, columns) + 1) // 2), 0, -1):
        free_rows, free_columns = max(1, rows - rank), max(1, columns - rank)
        noise = (total - energies[:rank].sum()) / (free_rows * free_columns)
        edge = noise * (np.sqrt(rows) + np.sqrt(columns)) ** 2
        if energies[rank - 1] > max(NOISE_MARGIN * edge, 1e-12 * total):
            return rank
    return 0


def _unresolved_groups(
    eigenvalues: Complexes, directions: Complexes, sizes: Floats, delays: int
) -> list[list[int]]:
    """Modes that a window cannot tell apart, largest first: one cycle whose strength varies."""
    groups: list[list[int]] = []
    for index in np.argsort(-sizes).tolist():
        value = eigenvalues[index]
        if value.imag < 0:  # Its conjugate stands for both.
            continue
        for group in groups:
            leader = eigenvalues[group[0]]
            same_columns = abs(np.vdot(directions[index], directions[group[0]])) > 0.8
            reach = (math.pi if same_columns and value.imag else 1) / delays
            if abs(value - leader) < reach and (value.imag == 0) == (leader.imag == 0):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups


def _overlap_add(
    starts: NDArray[np.intp], amplitudes: Floats | Complexes, shape: Floats | Complexes, rows: int
) -> Complexes:
    """The sum of `shape`, laid down at each start and scaled by its amount."""
    impulses = np.zeros(rows - len(shape) + 1, dtype=complex)
    np.add.at(impulses, starts, amplitudes)
    return np.convolve(impulses, shape)
