"""The rows of a series that lie between two times, which the user wrote as the series does."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.series.axis import RESOLUTION, WEEK, JsonTime, first_days
from tvnn.series.frame import Frame
from tvnn.series.timestamps import Timestamps, UnreadableTimeError, parse_times


def until(frames: Sequence[Frame], start: JsonTime | None, end: JsonTime | None) -> list[Frame]:
    """Each without its rows after `end`. Refuses a window that holds no row of any."""
    cut = [f if end is None else f.head(_rows_before(f, end, "--end")) for f in frames]
    if not any(first_row(frame, start) < len(frame) for frame in cut):
        window = [
            f"{word} {quote(t)}" for word, t in (("from", start), ("to", end)) if t is not None
        ]
        axis = max(frames, key=len).axis
        raise InputError(
            f"No row lies in the window {' '.join(window)}. The longest series runs from "
            f"{quote(axis.time(0))} to {quote(axis.time(len(axis) - 1))}.",
            code="too_few_rows",
        )
    return cut


def first_row(frame: Frame, start: JsonTime | None) -> int:
    """At or after that time."""
    return 0 if start is None else _rows_before(frame, start, "--start")


def _rows_before(frame: Frame, time: JsonTime, option: str) -> int:
    """Before that time begins or, for `--end`, before it is over."""
    own = parse_times([frame.axis.time(0)])
    bound = _like(own, frame, time, option)
    # A time with no UTC offset is read on the series' own clock.
    offset = 0 if own.offsets is None or bound.offsets is None else bound.offsets[0]
    zoned = own.offsets is not None and bound.offsets is not None

    def moment(row: int) -> float:
        stamp = parse_times([frame.axis.time(row)])
        return float((stamp.instants() if zoned else stamp.values)[0])

    edge = _over_at(bound) if option == "--end" else bound.values[0]
    return bisect_left(range(len(frame)), edge - offset, key=moment)


def _like(own: Timestamps, frame: Frame, time: JsonTime, option: str) -> Timestamps:
    try:
        bound = parse_times([time.strip() if isinstance(time, str) else time])
    except UnreadableTimeError:
        bound = None
    if (
        bound is None
        or bound.kind != own.kind
        or bound.affixes not in (None, ("", ""), own.affixes)
    ):
        raise InputError(
            f"{option} is {quote(time)}. Write it like the series' own times, as they were read: "
            f"{quote(frame.axis.time(0))}.",
            code="invalid_time",
        )
    return bound


def _over_at(time: Timestamps) -> float:
    """The first moment after it. A date lasts its whole day, and likewise a week or a month."""
    value = float(time.values[0])
    if time.kind == "calendar" and time.precision == "M":
        month = np.array([int(value)], "M8[us]").astype("M8[M]").astype(np.int64)
        return float(first_days(month + 1)[0]) * RESOLUTION["D"]
    if time.kind == "calendar" and time.precision in ("W", "D"):
        return value + (WEEK if time.precision == "W" else RESOLUTION["D"])
    return float(np.nextafter(value, np.inf))
