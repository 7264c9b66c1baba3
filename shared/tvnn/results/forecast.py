"""Forecasts of one series or several."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from tvnn.errors import InputError, quote
from tvnn.messages import count, option
from tvnn.results.dataset import Block, long_form
from tvnn.results.result import Names, PerSeries, choose_names, columns_cut
from tvnn.results.text import records_text, table_text
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.forecast import Diagnostics, ForecastResponse, Kind
from tvnn.series.frame import Frame, targets_of
from tvnn.tables.hubverse import HUBVERSE_TARGET
from tvnn.tables.write import forecast_csv, hubverse_file
from tvnn.wording import for_python, notices_in_python

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


TABLE_COLUMNS = 12
CHANCES_IN_SUMMARY = 3

Rows = Sequence[Sequence[float | None]]
Records = list[dict[str, object]]


class Forecast(PerSeries[ForecastResponse]):
    """In the data's own units and times. Of several series, `result[id]` is one's forecast."""

    @cached_property
    def forecast(self) -> "pd.DataFrame":
        """A column for each variable. The index is time or, for several series, id and time."""
        return self._wide(lambda response: response.forecast.values)

    @cached_property
    def mean(self) -> "pd.DataFrame":
        """The expected values, shaped like `forecast`, which holds the medians."""
        return self._wide(lambda response: response.mean)

    @property
    def kinds(self) -> dict[str, Kind]:
        """Each column's kind of quantity."""
        return self._only("kinds").kinds

    @cached_property
    def quantiles(self) -> "dict[float, pd.DataFrame]":
        """For each level, a table shaped like `forecast`."""

        def at(level: str) -> "pd.DataFrame":
            return self._wide(lambda response: response.quantiles[level])

        return {float(level): at(level) for level in self.responses[0].quantiles}

    @property
    def columns(self) -> list[str]:
        widest_first = sorted((r.forecast.columns for r in self.responses), key=len, reverse=True)
        return list(dict.fromkeys(name for names in widest_first for name in names))

    @property
    def frames(self) -> list[Frame]:
        """The series that were continued, without their drivers and the rows ahead."""
        forecast = {name.casefold() for name in self.columns}
        return [
            targets_of(frame, {name for name in frame.columns if name.casefold() not in forecast})
            for frame in super().frames
        ]

    @property
    def koopman(self) -> KoopmanMatrix | None:
        """The operator of the newest segment."""
        return self._only("koopman").koopman

    @property
    def diagnostics(self) -> Diagnostics:
        return self._only("diagnostics").diagnostics

    def summary(self) -> str:
        rows = count(len(self.responses[0].forecast.values), "row")
        size = f"{len(self.ids):,} series and {count(len(self.columns), 'variable')}"
        chances = chance_rows(self.responses)
        answers = (
            f" The chance that {quote(each['column'])} is {each['threshold']} at any of them is "
            f"{each['any']:.1%}."
            for each in (
                chances if len(self.ids) == 1 and len(chances) <= CHANCES_IN_SUMMARY else ()
            )
        )
        return f"A forecast of {rows} for {size}, by {self.model}.{''.join(answers)}"

    def to_frame(self) -> "pd.DataFrame":
        """Long: `id`, `time`, `column`, `forecast`, and a column for each level, such as "0.1"."""
        blocks = []
        for response in self.responses:
            series = response.forecast
            measures: dict[str, Rows] = {"forecast": series.values, **response.quantiles}
            blocks.append(Block(series.id, series.time or [], series.columns, measures))
        return long_form(blocks, self._like)

    def paths(self) -> "pd.DataFrame":
        """The samples, long: `id`, `time`, `column`, and a column for each path, from 0."""
        import numpy as np

        self._need("samples", "`samples`")
        blocks = [
            Block(s.id, s.time or [], s.columns, dict(enumerate(np.array(response.samples))))
            for response in self.responses
            for s in [response.forecast]
        ]
        return long_form(blocks, self._like)

    def chances(self) -> "pd.DataFrame":
        """A row for each threshold and column. `any` is its chance at any row of the forecast."""
        from tvnn.results.times import timed_table

        self._need("thresholds", "`above` or `below`")
        return timed_table(chance_rows(self.responses), ["likeliest_time"], self._like)

    def peaks(self) -> "pd.DataFrame":
        """A row for each column: its peak's median `time`, an 80% interval, and its height."""
        from tvnn.results.times import timed_table

        self._need("peaks", "`peaks=True`")
        times = ["time", "early_time", "late_time"]
        return timed_table(peak_rows(self.responses), times, self._like)

    def chances_by_step(self) -> "pd.DataFrame":
        """Long: `id`, `time`, `column`, `event` (such as "below 70" or "peak") and `chance`."""
        from tvnn.results.times import timed_table

        self._need("peaks" if self.responses[0].peaks else "thresholds", "`above` or `below`")
        rows = [
            {"id": r.forecast.id, "time": time, "column": column, "event": event, "chance": chance}
            for r in self.responses
            for column, event, chances in r.by_step()
            for time, chance in zip(r.forecast.time or (), chances, strict=True)
        ]
        return timed_table(rows, ["time"], self._like)

    def _need(self, field: str, argument: str) -> None:
        if getattr(self.responses[0], field) is None:
            raise InputError(f"This forecast has no {field}. Ask for them with {argument}.")

    def to_csv(self) -> str:
        return forecast_csv(self.responses)

    def to_text(self, columns: Names = None) -> str:
        """A line for each series, column and time; then any chances and peaks."""
        shown = choose_names("`columns`", self.columns, columns)
        tables = [_steps_text(self.responses, shown or self.columns[:TABLE_COLUMNS])]
        for title, rows_of in (("Chances", chance_rows), ("Peaks", peak_rows)):
            if records := [
                {k: str(v) if k.endswith("time") and v is not None else v for k, v in row.items()}
                for row in rows_of(self.responses)
                if not shown or row["column"] in shown
            ]:
                tables.append(f"{title}\n{records_text(records)}")
        return "\n\n".join(tables)

    def footnotes(self, columns: Names = None) -> list[str]:
        notes: list[str] = []
        if self.responses[0].samples:
            advice = "Save them with -o, or print them with " + option("json") + "."
            notes.append("The table leaves out the samples. " + advice)
        if len(self.columns) > TABLE_COLUMNS and not columns:
            notes.append(columns_cut(TABLE_COLUMNS, len(self.columns)))
        return notes

    def plot(self, columns: Names = None) -> "Figure":
        """Recent history, the forecast and its bands, for as many series and columns as fit."""
        from tvnn.plots.forecast import forecast_figure

        shown = choose_names("`columns`", self.columns, columns)
        return forecast_figure(list(zip(self.frames, self.responses, strict=True)), shown)

    @for_python
    def to_hubverse(
        self,
        target: str = HUBVERSE_TARGET,
        column: str | None = None,
        peak_weeks: str | None = None,
    ) -> str:
        """A FluSight submission as CSV text. What had to be changed for it joins `notices`."""
        text, notices = hubverse_file(self.responses, self.frames, target, column, peak_weeks)
        self.notices += [each for each in notices_in_python(notices) if each not in self.notices]
        return text

    def _wide(self, values_of: Callable[[ForecastResponse], Rows]) -> "pd.DataFrame":
        import pandas as pd

        from tvnn.results.times import time_index

        tables = [
            pd.DataFrame(
                values_of(each),
                time_index(each.forecast.time or [], self._like),
                each.forecast.columns,
            )
            for each in self.responses
        ]
        return (
            pd.concat(tables, keys=self.ids, names=["id"]) if len(self._series) > 1 else tables[0]
        )


def _steps_text(responses: Sequence[ForecastResponse], names: Sequence[str]) -> str:
    events = list(dict.fromkeys(name for each in responses for _, name, _ in each.by_step()))
    rows: list[list[object]] = []
    for response in responses:
        series = response.forecast
        chances = {(column, event): each for column, event, each in response.by_step()}
        tables: list[Rows] = [series.values, *response.quantiles.values()]
        for name in (name for name in names if name in series.columns):
            place = series.columns.index(name)
            own = [chances.get((name, event)) for event in events]
            for row, time in enumerate(series.time or ()):
                rows.append([series.id, name, str(time), *(each[row][place] for each in tables)])
                rows[-1] += [round(each[row], 3) if each else None for each in own]
    levels = [f"q{level}" for level in responses[0].quantiles]
    header = ["id", "column", "time", "forecast", *levels, *(f"P({event})" for event in events)]
    first = int(responses[0].forecast.id is None)
    return table_text(header[first:], (row[first:] for row in rows))


def chance_rows(responses: Sequence[ForecastResponse]) -> Records:
    """For each threshold: its chance at any row, and the row at which it is likeliest, if any."""
    return [
        {
            "id": response.forecast.id,
            "column": each.column,
            "threshold": str(each),
            "any": each.any,
            "likeliest_time": (response.forecast.time or [])[each.by_step.index(max(each.by_step))]
            if any(each.by_step)
            else None,
            "chance_then": max(each.by_step),
        }
        for response in responses
        for each in response.thresholds or ()
    ]


def peak_rows(responses: Sequence[ForecastResponse]) -> Records:
    """For each column: the peak's median time and its 80% interval, and its height's quantiles."""
    rows: Records = []
    for response in responses:
        times = response.forecast.time or []
        for peak in response.peaks or ():
            so_far = list(accumulate(peak.by_step))
            shares = {"time": 0.5, "early_time": 0.1, "late_time": 0.9}
            rows.append(
                {"id": response.forecast.id, "column": peak.column}
                | {name: times[bisect_left(so_far, share)] for name, share in shares.items()}
                | {f"height_{level}": height for level, height in peak.quantiles.items()}
            )
    return rows
