"""A rhythm's period, amplitude and peak, each with the half-width of its 95% interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.rhythms.cosinor import Columns, Wave

REFINEMENTS = 3
SNAP = 1.5
"""A calendar cycle within this many half-widths of the best frequency is taken to be the period."""


class Estimates(NamedTuple):
    frequency: Floats
    lowest_frequency: Floats
    highest_frequency: Floats
    amplitude: Floats
    amplitude_margin: Floats
    peak: Floats  # The position of one near the middle of the series.
    peak_margin: Floats


def estimate(
    columns: Columns, frequency: Floats, memory: Floats, cycles: Sequence[float] | None
) -> Estimates:
    """`cycles` are the calendar's frequencies; None where `frequency` was given, and stays."""
    low = high = frequency
    if cycles is not None:
        frequency, margin = _refined(columns, frequency, memory)
        low, high = frequency - margin, frequency + margin
        for cycle in cycles:
            near = np.abs(frequency - cycle) <= np.minimum(SNAP * margin, 0.5 / columns.span)
            frequency = np.where(near, cycle, frequency)
    wave = columns.fit(columns.terms(frequency), frequency, memory)
    angle = np.arctan2(wave.weights[:, 3], wave.weights[:, 2])
    along, across = (
        _margin(wave, np.column_stack([0 * turn, 0 * turn, np.cos(turn), np.sin(turn)]))
        for turn in (angle, angle + np.pi / 2)
    )
    # Where the amplitude's interval holds 0, the peak may be at any time.
    arc = np.where(
        across < wave.amplitude, np.arcsin(across / np.maximum(wave.amplitude, across)), np.pi
    )
    return Estimates(
        frequency=frequency,
        lowest_frequency=np.minimum(low, frequency),
        highest_frequency=np.maximum(high, frequency),
        amplitude=wave.amplitude * columns.scale,
        amplitude_margin=along * columns.scale,
        peak=columns.centre + angle / (2 * np.pi * frequency),
        peak_margin=arc / (2 * np.pi * frequency),
    )


def _refined(columns: Columns, start: Floats, memory: Floats) -> tuple[Floats, Floats]:
    """Gauss–Newton steps, which stay on the peak that they start from."""
    frequency, reach = start, 0.5 / columns.span
    weights = columns.fit(columns.terms(start), start, memory).weights
    for _ in range(REFINEMENTS):
        terms = columns.terms(frequency)
        turning = weights[:, 3, None] * terms[:, 2] - weights[:, 2, None] * terms[:, 3]
        by_cycle = (2 * np.pi * terms[:, 1] * turning)[:, None]
        wave = columns.fit(np.concatenate([terms, by_cycle], axis=1), frequency, memory)
        weights = wave.weights
        frequency = (frequency + weights[:, 4] / columns.span).clip(start - reach, start + reach)
        frequency = np.minimum(frequency, 0.49 / columns.spacing)
    return frequency, _margin(wave, np.eye(5)[None, 4]) / columns.span


def _margin(wave: Wave, direction: Floats) -> Floats:
    """Of the weights' sum along a direction."""
    unit = (direction[:, None] @ wave.covariance @ direction[..., None])[:, 0, 0]
    return np.asarray(stdtrit(wave.near_freedom, 0.975) * np.sqrt(unit * wave.near_variance))
