"""Dynamic mode decomposition of delay windows, truncated to the rank that stands above noise."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.dynamics.operator_fit import operator_of
from tvnn_forecast.inference.components import leading_directions

Complexes = NDArray[np.complex128]

MAX_WINDOWS = 2048
MAX_RANK = 24
NOISE_MARGIN = 1.6
SPIKE = 0.02  # A mode that shrinks or grows by more than this factor in a row is a spike.


@dataclass(frozen=True, eq=False)
class Course:
    """One mode's path through the rows. The series holds the real part of a multiple of it."""

    eigenvalue: complex
    path: Complexes  # [rows]; NaN where no window reaches.

    @property
    def period(self) -> float:
        """In rows; infinite for a mode that does not oscillate."""
        angle = abs(cmath.phase(self.eigenvalue))
        return 2 * math.pi / angle if angle else math.inf


def decompose(components: Floats, lengths: Sequence[int], delays: int) -> list[Course]:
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
    eigenvalues, vectors = np.linalg.eig(operator_of(pairs.T @ pairs, basis.shape[1]).T)
    amounts = states @ np.linalg.pinv(vectors).T  # [before and after, windows, modes]
    shapes = (basis @ vectors).T.reshape(len(eigenvalues), -1, delays)  # [modes, columns, delays]
    sizes, next_sizes = np.linalg.norm(amounts, axis=1)

    rows = len(components)
    starts, amounts = np.concatenate([starts, starts + 1]), np.concatenate(amounts)
    coverage = _overlap_add(starts, np.ones(len(starts)), np.ones(delays), rows).real
    coverage[coverage == 0] = np.nan
    courses = []
    directions = np.linalg.svd(shapes, full_matrices=False)[0][:, :, 0].conj()
    for members in _unresolved_groups(eigenvalues.astype(complex), directions, sizes, delays):
        leader = members[0]
        direction = directions[leader]
        path = sum(
            (_overlap_add(starts, amounts[:, i], direction @ shapes[i], rows) for i in members),
            start=np.zeros(rows, dtype=complex),
        )
        path *= 1 / coverage
        # Least squares reads noise as decay. A mode's size after a step, over its size before,
        # does not (forward-backward DMD). Scattered windows measure that poorly; the path does not.
        size, next_size = sizes[leader], next_sizes[leader]
        steps = np.flatnonzero((remaining[:-1] > 1) & np.isfinite(path[:-1] + path[1:]))
        if sampled:
            size, next_size = np.linalg.norm(path[steps]), np.linalg.norm(path[steps + 1])
        value = complex(eigenvalues[leader])
        if value.imag and len(members) > 1:  # A group turns at its path's mean rate.
            value = cmath.rect(abs(value), cmath.phase(np.vdot(path[steps], path[steps + 1])))
        if abs(value) > SPIKE and SPIKE * size < next_size < size / SPIKE:
            courses.append(Course(value / abs(value) * float(next_size / size), np.asarray(path)))
    return courses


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
    starts: NDArray[np.intp], amounts: Floats | Complexes, shape: Floats | Complexes, rows: int
) -> Complexes:
    """The sum of `shape`, laid down at each start and scaled by its amount."""
    places = (starts[:, None] + np.arange(len(shape))).ravel()
    pieces = np.outer(amounts, shape).ravel()
    real, imaginary = (np.bincount(places, part, rows) for part in (pieces.real, pieces.imag))
    return np.asarray(real + 1j * imaginary)
