"""Finds the rows that lie outside the band that `tvnn/base` forecast for them from earlier rows.

An unusual row does not move the baseline: the rows after it are compared with the same forecast,
until one is back near it. A run that held an anomaly is then hidden from later forecasts, unless
it has lasted so long that it is accepted as a new level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count
from tvnn.progress import Progress
from tvnn.schemas.anomalies import AnomaliesResponse, Anomaly, AnomalySettings, NewLevel
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.nowcast import Nowcast, notices_of
from tvnn_forecast.analysis.backtest.split import first_row, until
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query
from tvnn_forecast.inference.prediction import Prediction

WARM_UP = 8
"""The values that a column needs before one is judged."""
UNUSUAL = 0.8
"""A row outside the band of this level is kept out of the next row's baseline."""
HIGHEST_COUNT_LEVEL = 0.9875
"""A count's higher quantiles allow for outbreaks, which are what is sought. So its band reaches
further by stretching this one, on square roots."""
GUARD_ROWS = 2
"""For so many rows, unless one of them is an anomaly. EARS C2 leaves the same gap."""
NEW_LEVEL_ROWS, NEW_LEVEL_DAYS = 12, 28
ORIGINS_AT_ONCE = 24


def find_anomalies(
    frames: Sequence[Frame],
    settings: AnomalySettings,
    notices: Sequence[Notice] = (),
    progress: Progress | None = None,
) -> AnomaliesResponse:
    """Each column is judged on its own past."""
    level, start = settings.level, settings.start
    until(frames, start, None)
    nowcasts = [Nowcast.of(frame) if settings.nowcast else None for frame in frames]
    scans, total = [], sum(frame.values.size for frame in frames)
    done, score = 0, NormalDist().inv_cdf((1 + level) / 2)
    for frame, found in zip(frames, nowcasts, strict=True):
        versions = [found.frame(z) if found else frame for z in (0, -score, score)]
        for name in frame.columns:
            expected, least, most = (each.select([name]) for each in versions)
            scan = _Scan(expected, least, most, level, first_row(frame, start))
            for row in scan.run():
                if progress:
                    progress((done + row) / total, "comparing")
            scans.append(scan)
            done += len(frame)
    if not (judged := sum(scan.judged for scan in scans)):
        raise InputError(
            f"A value is judged on at least {WARM_UP} earlier ones, and the longest series has "
            f"{count(max(map(len, frames)), 'row')}. Send more of its history.",
            code="too_few_rows",
        )
    new_levels = [each for scan in scans for each in scan.new_levels]
    return AnomaliesResponse(
        anomalies=[each for scan in scans for each in scan.anomalies],
        new_levels=new_levels,
        level=level,
        judged=judged,
        notices=[*notices, *notices_of(nowcasts), *_notices(scans, new_levels)],
    )


def lead_in(frame: Frame) -> int:
    """The rows before a `start` that are scanned too, in case it falls in an outbreak."""
    return 2 * _longest_run(frame)


def _longest_run(frame: Frame) -> int:
    return NEW_LEVEL_DAYS if frame.axis.step.rows_in("week") == 7 else NEW_LEVEL_ROWS


class _Scan:
    """Goes through one column, and reports from row `first` on.

    `least` and `most` are the column at the edges of its nowcast's band, if it has one.
    """

    def __init__(self, frame: Frame, least: Frame, most: Frame, level: float, first: int) -> None:
        self.frame, self._first, self._longest = frame, first, _longest_run(frame)
        self._values = frame.values[:, 0]
        self._doubts = np.nan_to_num(np.hstack([most.values, least.values]) - frame.values)
        self._baseline = replace(frame, values=frame.values.copy(), versions=None)
        unusual = min(level, UNUSUAL)
        top, inner = (1 + level) / 2, min((1 + level) / 2, HIGHEST_COUNT_LEVEL)
        self._levels = (1 - level) / 2, top, (1 - unusual) / 2, (1 + unusual) / 2, inner
        self._stretch = NormalDist().inv_cdf(top) / NormalDist().inv_cdf(inner)
        self.anomalies: list[Anomaly] = []
        self.new_levels: list[NewLevel] = []
        self.judged = 0

    def run(self) -> Iterator[int]:
        """Yields the row that it has come to."""
        measured = np.flatnonzero(~np.isnan(self._values))[WARM_UP:]
        after = self._first - lead_in(self.frame)
        while origins := measured[measured.searchsorted(after) :][:ORIGINS_AT_ONCE].tolist():
            query, hidden = Query(self._baseline, self._longest, self._levels), False
            outcomes = pipeline.forecast(load_base(), [query._replace(origin=o) for o in origins])
            for origin, made in zip(origins, outcomes, strict=True):
                # Once rows are hidden, the forecasts that have read them are made again.
                if origin >= after and not hidden:
                    after = origin + 1
                    if isinstance(made, Prediction):
                        after, hidden = self._follow(origin, made)
            yield after

    def _follow(self, origin: int, made: Prediction) -> tuple[int, bool]:
        """Compares rows with one forecast for as long as they are unusual.

        Gives the next row to judge, and whether these were hidden from the baseline.
        """
        ticks = self.frame.axis.ticks[origin - 1 : origin + self._longest]
        steps = ticks[1:][ticks[1:] <= ticks[0] + self._longest] - ticks[0] - 1
        rows = origin + np.arange(len(steps))
        values, (expected, low, high, lower, upper) = (
            self._values[rows],
            self._bands(made, steps, rows),
        )
        side = (values > upper).astype(int) - (values < lower)
        outside = (values > high) | (values < low)
        # A run ends at two ordinary rows, since an outbreak has its quiet days.
        ordinary = (side[:1] == 0) | ((side != side[:1]) & ~np.isnan(values))
        length = int(np.append(ordinary & np.append(ordinary[1:], True), True).argmax())
        if not outside[: min(length, 1 + GUARD_ROWS)].any():
            self.judged += len(rows) > 0 and origin >= self._first
            return origin + 1, False

        reported = (rows >= self._first) & (rows < origin + length) & ~np.isnan(values)
        self.judged += int(reported.sum())
        id, column, time = self.frame.id, self.frame.columns[0], self.frame.axis.time
        self.anomalies += [
            Anomaly(
                id=id,
                column=column,
                time=time(rows[at]),
                value=values[at],
                expected=expected[at],
                low=low[at],
                high=high[at],
            )
            for at in np.flatnonzero(outside & reported).tolist()
        ]
        lasting = length >= self._longest - 1 and len(rows) == self._longest
        if not lasting:
            self._baseline.values[rows[:length]] = np.nan
        elif reported.any():
            self.new_levels.append(
                NewLevel(
                    id=id,
                    column=column,
                    start=time(origin),
                    accepted=time(origin + length - 1),
                    expected=expected[:length].mean(),
                    value=np.nanmean(values[:length]),
                )
            )
        return origin + length, not lasting

    def _bands(self, made: Prediction, steps: Integers, rows: Integers) -> Floats:
        """[5, rows]: the median, and the quantiles at the first four levels."""
        assert made.support is not None
        places = [0, *(1 + made.levels.index(level) for level in self._levels)]
        grid, [inner] = np.split(made.grid[places][:, steps, 0], [5])
        if whole := made.support.kinds[0] in ("count", "binary"):
            top = (grid[0] ** 0.5 + self._stretch * (inner**0.5 - grid[0] ** 0.5)) ** 2
            grid[2] = np.where(grid[0] < 1, grid[2], top)  # Rare counts are too coarse to stretch.
        reach = np.hypot(grid[1:3] - grid[0], self._doubts[rows].T)
        if whole:
            reach = reach.clip(min=1)  # Or every case of a rare disease would be an anomaly.
        grid[1:3] = np.maximum(grid[0] + reach * [[-1], [1]], made.support.low)
        if whole:  # The greatest count within the band, and otherwise the nearest.
            grid[2] = np.floor(grid[2] + 1e-6)
        return np.rint(grid) if whole else grid


def _notices(scans: Sequence[_Scan], new_levels: Sequence[NewLevel]) -> Iterator[Notice]:
    if short := [_name(s.frame.id, s.frame.columns[0]) for s in scans if not s.judged]:
        message = f"Too few values to judge any of {quote_some(short)}."
        yield Notice(code="not_judged", message=message)
    if new_levels:
        last, others = new_levels[-1], len(new_levels) - 1
        message = (
            f"{quote(_name(last.id, last.column))} has a new level from {quote(last.start)}, "
            f"near {last.value:.4g} where {last.expected:.4g} was expected. It is the baseline "
            f"after {quote(last.accepted)}.{f' The answer lists {others:,} more.' * bool(others)}"
        )
        yield Notice(code="new_level", message=message)


def _name(id: str | None, column: str) -> str:
    return column if id is None else f"{id}: {column}"
