"""Phases and durations in a series' own unit of time, as peaks and rates are reported."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.series.arrays import Floats
from tvnn.series.axis import DAY, MONDAY, ClockGrid, TimeAxis
from tvnn.series.frame import Frame
from tvnn.series.step import SECONDS, Step

HOUR = SECONDS["hour"]


def cycle_phase(axis: TimeAxis, positions: Floats, periods: Floats | float) -> Floats:
    """Those positions, modulo their periods. All are in rows, as `axis.positions` counts them.

    Numbers count from their own 0. Dates count from the midnight, the Monday or the New Year before
    the first row, whichever cycle the period is nearest to.
    """
    if axis.step.kind == "calendar":
        cycles = np.array([axis.step.rows_in(name) or 1 for name in ("day", "week", "year")])
        monday = MONDAY / DAY * cycles[0] * isinstance(axis.grid, ClockGrid)
        first = axis.positions(0, 1)[0]
        starts = first - (first - np.array([0, monday, 0])) % cycles
        positions = positions - starts[np.abs(np.log(np.divide.outer(periods, cycles))).argmin(-1)]
    return np.asarray((positions / periods).round(9) % 1 * periods)


def in_one_unit(frames: Sequence[Frame], clocks: Sequence[str] = ()) -> list[Frame]:
    """With their steps in the first one's unit, or in hours where a clock runs on for hours."""
    # Sent alone, a series of one row has no step, so it takes that of the others.
    first = next((frame for frame in frames if len(frame) > 1), frames[0]).axis.step
    longest = max(np.ptp(f.axis.ticks) * (f.axis.step.seconds or 0) for f in frames)
    fine = (first.kind != "number" or first.unit in clocks) and (first.seconds or HOUR) < HOUR
    unit = "hour" if fine and longest > 3 * HOUR else first.unit

    def converted(frame: Frame) -> Frame:
        step = frame.axis.step if len(frame) > 1 else first
        if step.unit == unit:
            return replace(frame, axis=replace(frame.axis, step=step))
        if step.seconds is None or unit not in SECONDS:
            raise InputError(
                f"The series have unlike units of time: {quote_some([unit, step.unit])}."
            )
        step = step.model_copy(update={"size": step.seconds / SECONDS[unit], "unit": unit})
        return replace(frame, axis=replace(frame.axis, step=step))

    return list(map(converted, frames))


def in_hours(frames: Sequence[Frame]) -> list[Frame]:
    """The same, with numbers of seconds as a clock too, since plate readers count in them."""
    return in_one_unit(frames, clocks=("second", "millisecond"))


def in_words(step: Step, length: float) -> str:
    """A length in the step's unit: '23.9 hours'."""
    return step.model_copy(update={"size": float(f"{length:.3g}")}).describe()
