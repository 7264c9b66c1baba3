"""Forecasts of one series or several."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tvnn.errors import InputError, quote
from tvnn.keywords import errors_in_python, notices_in_python
from tvnn.messages import count
from tvnn.results.choosing import Names, choose_names
from tvnn.results.events import chance_rows, peak_rows
from tvnn.results.per_series import PerSeries
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.forecast import Diagnostics, ForecastResponse
from tvnn.series.frame import Frame, targets_of
from tvnn.tables.hubverse import HUBVERSE_TARGET
from tvnn.tables.write import hubverse_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


CHANCES_SAID = 3

Rows = Sequence[Sequence[float | None]]


class Forecast(PerSeries[ForecastResponse]):
    """In the data's own units and times. Of several series, `result[id]` is one's forecast."""

    @cached_property
    def forecast(self) -> "pd.DataFrame":
        """A column for each variable. The index is time or, for several series, id and time."""
        return self._wide(lambda response: response.forecast.values)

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
            for each in (chances if len(self.ids) == 1 and len(chances) <= CHANCES_SAID else ())
        )
        return f"A forecast of {rows} for {size}, by {self.model}.{''.join(answers)}"

    def to_frame(self) -> "pd.DataFrame":
        """Long: `id`, `time`, `column`, `forecast`, and a column for each level, such as "0.1"."""
        from tvnn.results.long_form import Block, long_form

        blocks = []
        for response in self.responses:
            series = response.forecast
            measures: dict[str, Rows] = {"forecast": series.values, **response.quantiles}
            blocks.append(Block(series.id, series.time or [], series.columns, measures))
        return long_form(blocks, self._like)

    def paths(self) -> "pd.DataFrame":
        """The samples, long: `id`, `time`, `column`, and a column for each path, from 0."""
        import numpy as np

        from tvnn.results.long_form import Block, long_form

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

    def plot(self, columns: Names = None) -> "Figure":
        """Recent history, the forecast and its bands, for as many series and columns as fit."""
        from tvnn.plots.forecast import forecast_figure

        shown = choose_names("`columns`", self.columns, columns)
        return forecast_figure(list(zip(self.frames, self.responses, strict=True)), shown)

    @errors_in_python()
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
