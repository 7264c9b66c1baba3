"""A series with its newest rows as they are expected to end up."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import level_key
from tvnn.series.arrays import Floats, Integers
from tvnn.series.chain_ladder import Estimate, estimate, reporting_triangle
from tvnn.series.frame import Frame, with_nulls


@dataclass(frozen=True, eq=False)
class Nowcast:
    reported: Frame
    estimates: dict[int, tuple[Integers, Integers, Estimate]]
    """For each column that is revised: its unsettled rows, their ages, and their estimate."""

    @classmethod
    def of(cls, frame: Frame, known: Collection[str] = ()) -> "Nowcast | None":
        """None where no column is revised. Drivers, which are `known`, are left as they are."""
        if (versions := frame.versions) is None:
            return None
        estimates, ticks = {}, frame.axis.ticks
        period = 7 if frame.axis.step.rows_in("week") == 7 else 1
        for place, name in enumerate(frame.columns):
            rows = np.flatnonzero(~np.isnan(frame.values[:, place]))
            if name in known or not len(rows):
                continue
            own, ages = (
                replace(versions, values=versions.values[:, [place]]),
                ticks[rows[-1]] - ticks[rows],
            )
            if found := estimate(reporting_triangle(own, ticks[rows[-1]]), period):
                unsettled = ages < len(found.expected)
                estimates[place] = rows[unsettled], ages[unsettled], found
        return cls(replace(frame, versions=None), estimates) if estimates else None

    def frame(self, score: float = 0, together: bool = False) -> Frame:
        """The corrected series, or else the one that is so many standard deviations from it.

        With `together` those are of the error that its rows share, and otherwise of each row's.
        """
        values = self.reported.values.copy()
        for place, (rows, ages, found) in self.estimates.items():
            own = found.quantile(score * (found.shared if together else 1))
            values[rows, place] = (own if score else found.expected)[ages]
        return replace(self.reported, values=values)

    @property
    def columns(self) -> list[str]:
        return [self.reported.columns[place] for place in self.estimates]

    @property
    def rows(self) -> slice:
        """From the first that has not settled to the last that is reported."""
        rows = np.concatenate([rows for rows, *_ in self.estimates.values()])
        return slice(int(rows.min()), int(rows.max()) + 1)

    @property
    def notices(self) -> list[Notice]:
        place, (rows, _, first) = next(iter(self.estimates.items()))
        message = (
            f"Nowcast the newest {count(self.rows.stop - self.rows.start, 'row')}, which will "
            f"still be revised: the last of {quote(self.columns[0])} stands at "
            f"{self.reported.values[rows[-1], place]:.7g}, and is expected to end near "
            f"{first.expected[0]:.{7 if first.unit == 1 else 3}g}."
        )
        notices = [Notice(code="nowcast", message=message)]
        pairs = zip(self.columns, self.estimates.values(), strict=True)
        if untested := [name for name, (*_, found) in pairs if not found.tested]:
            message = (
                f"There are too few versions to show how {quote_some(untested)} fills in, so the "
                "nowcast is rough, and the bands are widened."
            )
            notices.append(Notice(code="few_versions", message=message))
        return notices

    def payload(self, levels: Sequence[float]) -> dict[str, Any]:
        """A `NowcastRows`."""

        def cells(frame: Frame) -> list[list[float | None]]:
            return with_nulls(frame.values[self.rows, [*self.estimates]])

        return {
            "columns": self.columns,
            "time": self.reported.axis.times(self.rows.start, self.rows.stop),
            "reported": cells(self.reported),
            "values": cells(self.frame()),
            "quantiles": {
                level_key(level): cells(self.frame(NormalDist().inv_cdf(level))) for level in levels
            },
        }


def corrected(frames: Sequence[Frame], nowcast: bool = True) -> tuple[list[Frame], list[Notice]]:
    """For an analysis that takes the expected values alone."""
    nowcasts = [Nowcast.of(frame) if nowcast else None for frame in frames]
    pairs = zip(frames, nowcasts, strict=True)
    return [n.frame() if n else replace(f, versions=None) for f, n in pairs], notices_of(nowcasts)


def notices_of(nowcasts: Sequence[Nowcast | None]) -> list[Notice]:
    """Of several series, the first of each kind."""
    notices: dict[str, Notice] = {}
    for each in filter(None, nowcasts):
        name = f"In {quote(each.reported.id)}, for one: " if len(nowcasts) > 1 else ""
        for notice in each.notices:
            notices.setdefault(notice.code, Notice(code=notice.code, message=name + notice.text))
    return [*notices.values()]


def settled_values(frame: Frame) -> Floats:
    """NaN where a value has not had time to settle."""
    values = frame.values.copy()
    if nowcast := Nowcast.of(frame):
        for place, (rows, *_) in nowcast.estimates.items():
            values[rows, place] = np.nan
    return values
