"""Where a backtest cuts its data: at a time, within a window of times, or between subjects."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.series.axis import RESOLUTION, WEEK, JsonTime, first_days
from tvnn.series.frame import Frame
from tvnn.series.timestamps import Timestamps, UnreadableTimeError, parse_times

TRAINING_SHARE = 0.8


def training_part(frames: Sequence[Frame], horizon: int) -> list[Frame]:
    """The oldest 80% of the rows, or fewer if that would not leave a whole horizon."""
    cut = default_cut(frames, horizon)
    heads = (frame.head(rows_until(frame, cut)) for frame in frames)
    return [head for head in heads if len(head)]


def default_cut(frames: Sequence[Frame], horizon: int) -> float:
    """The axis position of the last training row."""
    positions = np.sort(np.concatenate([frame.axis.positions() for frame in frames]))
    share = positions[max(0, int(TRAINING_SHARE * len(positions)) - 1)]
    return float(min(share, positions[-1] - horizon))


def rows_until(frame: Frame, position: float) -> int:
    # Half a step of slack: the same time can round differently, or sit on a shifted grid.
    earlier = np.flatnonzero(frame.axis.positions() < position + 0.5)
    return int(earlier[-1]) + 1 if len(earlier) else 0


def columns_as_subjects(frame: Frame, known: Sequence[str]) -> list[Frame]:
    """A plate's wells, each as a series of its own, with the drivers."""
    return [
        replace(frame.select([name, *known]), columns=("value", *known), id=name)
        for name in frame.columns
        if name not in known
    ]


def split_subjects(
    frames: Sequence[Frame], chosen: Sequence[Frame] | None
) -> tuple[list[Frame], list[Frame]]:
    """Those to train on, and those to score: the chosen ones, or else every third by id."""
    if len(frames) < 2:
        raise InputError(
            option("hold_out") + " needs several subjects, and the data is one series. Name their "
            "column with " + option("id_column") + "."
        )
    if chosen is None:
        ordered = sorted(frames, key=lambda frame: frame.id or "")
        chosen = ordered[2::3] or ordered[-1:]
    held_out = set(chosen)
    if len(held_out) == len(frames):
        raise InputError(option("id") + " holds out every subject. Leave some to train on.")
    return [frame for frame in frames if frame not in held_out], list(chosen)


def until(frames: Sequence[Frame], start: JsonTime | None, end: JsonTime | None) -> list[Frame]:
    """Each without its rows after `end`. Refuses a window that holds no row of any."""
    cut = [f if end is None else f.head(_rows_before(f, end, "end")) for f in frames]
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
    return 0 if start is None else _rows_before(frame, start, "start")


def _rows_before(frame: Frame, time: JsonTime, side: str) -> int:
    """Before that time begins or, for the `end`, before it is over."""
    own = parse_times([frame.axis.time(0)])
    bound = _like(own, frame, time, side)
    # A time with no UTC offset is read on the series' own clock.
    offset = 0 if own.offsets is None or bound.offsets is None else bound.offsets[0]
    zoned = own.offsets is not None and bound.offsets is not None

    def moment(row: int) -> float:
        stamp = parse_times([frame.axis.time(row)])
        return float((stamp.instants() if zoned else stamp.values)[0])

    edge = _over_at(bound) if side == "end" else bound.values[0]
    return bisect_left(range(len(frame)), edge - offset, key=moment)


def _like(own: Timestamps, frame: Frame, time: JsonTime, side: str) -> Timestamps:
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
            option(side) + f" is {quote(time)}. Write it like the series' own times, as they were "
            f"read: {quote(frame.axis.time(0))}.",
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
