"""The leading modes of a whole series, in the user's time unit and columns."""

import math

import numpy as np

from tvnn.schemas.dynamics import Loading, Mode
from tvnn.series.arrays import Flags, Floats
from tvnn.series.axis import TimeAxis
from tvnn.series.clock import cycle_phase
from tvnn_forecast.analysis.dynamics.dmd import DMDMode, dmd_modes
from tvnn_forecast.analysis.dynamics.standardised import Standardised
from tvnn_forecast.inference.components import principal_components

MAX_MODES = 8
MAX_COMPONENTS = 8
MIN_SHARE = 0.005


def leading_modes(series: Standardised, axis: TimeAxis) -> list[Mode]:
    components = principal_components(series.values, MAX_COMPONENTS, 1e-6)
    modes = dmd_modes(components, series.lengths)
    if not modes:
        return []
    covered = np.isfinite(np.sum([mode.trajectory for mode in modes], axis=0))
    values = series.values[covered]
    values -= values.mean(axis=0)
    parts = [_real_parts(mode, covered) for mode in modes]
    shares = _shares(parts, values)
    chosen = sorted(shares, key=lambda index: -shares[index])
    if not chosen:
        return []
    weights = np.linalg.pinv(np.hstack([parts[index] for index in chosen])) @ values
    edges = np.cumsum([parts[index].shape[1] for index in chosen])[:-1]
    positions = axis.positions()[series.rows[covered]]
    return [
        _payload(modes[index], parts[index], weight, shares[index], series, positions, axis)
        for index, weight in zip(chosen, np.split(weights, edges), strict=True)
    ]


def _real_parts(mode: DMDMode, covered: Flags) -> Floats:
    trajectory = mode.trajectory[covered] - mode.trajectory[covered].mean()
    parts = np.column_stack([trajectory.real, trajectory.imag])
    if mode.eigenvalue.imag:
        return parts
    return np.asarray(parts @ np.linalg.svd(parts, full_matrices=False)[2][:1].T)


def _shares(parts: list[Floats], values: Floats) -> dict[int, float]:
    """Takes modes greedily, each for what it adds, so that the shares never sum past 1."""
    total = float(np.vdot(values, values))
    shares: dict[int, float] = {}
    left = dict(enumerate(parts))
    while left and len(shares) < MAX_MODES:
        bases = {index: np.linalg.qr(part)[0] for index, part in left.items()}
        added = {index: float(np.square(basis.T @ values).sum()) for index, basis in bases.items()}
        best = max(added, key=lambda index: added[index])
        if added[best] <= MIN_SHARE * total:
            break
        shares[best] = min(1.0, added[best] / total)
        left = {i: part - bases[best] @ (bases[best].T @ part) for i, part in left.items()}
        left = {
            index: part
            for index, part in left.items()
            if np.linalg.norm(part) > 0.3 * np.linalg.norm(parts[index])
        }
    return shares


def _payload(
    mode: DMDMode,
    parts: Floats,
    weights: Floats,
    share: float,
    series: Standardised,
    positions: Floats,
    axis: TimeAxis,
) -> Mode:
    """`weights` is [parts, columns]: each column's regression on the mode's real parts."""
    period, step = mode.period, axis.step.size
    sizes = np.sqrt(((parts.T @ parts / len(parts)) @ weights * weights).sum(axis=0))
    order = np.argsort(-sizes, kind="stable")
    if math.isinf(period):
        amplitudes = sizes * np.sign(weights[0] * weights[0, order[0]]) * series.scales
        peaks: list[float | None] = [None] * len(order)
    else:
        amplitudes = sizes * (math.sqrt(2) if parts.shape[1] == 2 else 1) * series.scales
        elapsed = positions - positions[0]
        early = elapsed < 3 * period
        angles = 2 * np.pi * elapsed[early] / period
        waves = np.column_stack([np.cos(angles), np.sin(angles)])
        cosine, sine = np.linalg.lstsq(waves, parts[early], rcond=1e-6)[0] @ weights
        highest = positions[0] + period * np.arctan2(sine, cosine) / (2 * np.pi)
        peaks = (step * cycle_phase(axis, highest, period)).tolist()
    return Mode(
        period=None if math.isinf(period) else period * step,
        period_rows=None if math.isinf(period) else period,
        growth_rate=math.log(abs(mode.eigenvalue)) / step,
        eigenvalue=(mode.eigenvalue.real, mode.eigenvalue.imag),
        share=share,
        loadings=[
            Loading(
                column=series.columns[index],
                weight=sizes[index] / sizes[order[0]],
                amplitude=amplitudes[index],
                peak=peaks[index],
            )
            for index in order.tolist()
        ],
    )
