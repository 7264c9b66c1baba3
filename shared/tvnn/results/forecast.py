"""Forecasts of one series or several."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from tvnn.errors import InputError, TvnnError, quote
from tvnn.messages import count, option
from tvnn.results.frames import Block, Like, long_form
from tvnn.results.result import Names, Outline, PerSeries, choose_names, columns_cut
from tvnn.results.text import records_text, table_text
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice
from tvnn.schemas.forecast import Diagnostics, ForecastResponse, Kind
from tvnn.series.frame import Frame, targets_of
from tvnn.tables.hubverse import HUBVERSE_TARGET
from tvnn.tables.write import forecast_csv, hubverse_file
from tvnn.wording import for_python, notices_in_python

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from matplotlib.figure import Figure


TABLE_COLUMNS = 12
CHANCES_IN_SUMMARY = 3
NOWCAST_ROWS_SHOWN = 4

Rows = Sequence[Sequence[float | None]]
Records = list[dict[str, object]]


class Forecast(PerSeries[ForecastResponse]):
    """In the data's own units and times. Of several series, `result[id]` is one's forecast."""

    def __init__(
        self,
        series: Sequence[Frame],
        outcomes: Sequence[ForecastResponse | TvnnError],
        shared: Sequence[Notice] = (),
        like: Like = Like(),
        outline: Outline = (),
        blocks: Sequence[Block] = (),
        model: ModelRef | None = None,
    ) -> None:
        """With `blocks`, which hold the answers' numbers, its tables need no response."""
        super().__init__(series, outcomes, shared, like, outline)
        self._blocks = blocks or [_block(at, self._response(at)) for at in self._answered]
        self._model = model

    @property
    def model(self) -> ModelRef:
        return self._model or super().model

    @cached_property
    def forecast(self) -> "pd.DataFrame":
        """A column for each variable. The index is time or, for several series, id and time."""
        return self._wide("forecast")

    @cached_property
    def mean(self) -> "pd.DataFrame":
        """The expected values, shaped like `forecast`, which holds the medians."""
        return self._wide("mean")

    @property
    def kinds(self) -> dict[str, Kind]:
        """Each column's kind of quantity."""
        return self._only("kinds").kinds

    @cached_property
    def quantiles(self) -> "dict[float, pd.DataFrame]":
        """For each level, a table shaped like `forecast`."""
        return {float(level): self._wide(level) for level in _measures(self._blocks)[1:]}

    @property
    def columns(self) -> list[str]:
        widest_first = sorted((each.columns for each in self._blocks), key=len, reverse=True)
        return list(dict.fromkeys(name for names in widest_first for name in names))

    @property
    def frames(self) -> list[Frame]:
        """The series that were continued, without their drivers and the rows ahead."""
        forecast = {name.casefold() for name in self.columns}
        return [
            targets_of(frame, {name for name in frame.columns if name.casefold() not in forecast})
            for frame in super().frames
        ]

    @cached_property
    def nowcast(self) -> "pd.DataFrame | None":
        """Of data with versions: each unsettled row, `reported` and `expected`, with its band."""
        from tvnn.results.times import timed_table

        rows = nowcast_rows(self.responses)
        return timed_table(rows, ["time"], self._like) if rows else None

    @property
    def koopman(self) -> KoopmanMatrix | None:
        """The operator of the newest segment."""
        return self._only("koopman").koopman

    @property
    def diagnostics(self) -> Diagnostics:
        return self._only("diagnostics").diagnostics

    def summary(self) -> str:
        rows = count(len(self._blocks[0].times), "row")
        size = f"{len(self.ids):,} series and {count(len(self.columns), 'variable')}"
        chances = chance_rows(self.responses) if len(self._answered) == 1 else []
        measured = chances and any(None in own for *_, own in self.responses[0].by_step())
        which = "that it has no value for yet" if measured else "of them"
        answers = (
            f" The chance that {quote(each['column'])} is {each['threshold']} at any {which} is "
            f"{each['any']:.1%}."
            for each in (chances if len(chances) <= CHANCES_IN_SUMMARY else ())
        )
        return f"A forecast of {rows} for {size}, by {self.model}.{''.join(answers)}"

    def to_frame(self) -> Any:
        """Long: `id`, `time`, `column`, `forecast`, and a column for each level, such as "0.1"."""
        return self._like.frame(long_form(self._blocks, _measures(self._blocks), self._like))

    def to_arrow(self) -> "pa.Table":
        """As `to_frame`, then a row for each series that failed, with its reason in `error`."""
        return forecast_table(self._blocks, self.errors, self._like)

    def paths(self) -> "pd.DataFrame":
        """The samples, long: `id`, `time`, `column`, and a column for each path, from 0."""
        self._need("samples", "`samples`")
        blocks = [
            _block(at, each)._replace(measures=dict(enumerate(each.samples or ())))
            for at, each in enumerate(self.responses)
        ]
        table = long_form(blocks, [*blocks[0].measures], self._like)
        return table.assign(id=self._like.ids(table["id"]))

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
        return forecast_csv(self.responses, self.errors)

    def to_text(self, columns: Names = None) -> str:
        """A line for each series, column and time; then any nowcast, chances and peaks."""
        shown = choose_names("`columns`", self.columns, columns)
        tables = [_steps_text(self.responses, shown or self.columns[:TABLE_COLUMNS])]
        for title, rows_of in (
            ("Nowcast of the newest rows", lambda each: nowcast_rows(each, NOWCAST_ROWS_SHOWN)),
            ("Chances", chance_rows),
            ("Peaks", peak_rows),
        ):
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

    def _wide(self, measure: str) -> "pd.DataFrame":
        import pandas as pd

        from tvnn.results.times import time_index

        tables, like = [], self._like
        for block in self._blocks:
            index = time_index(block.times, like)
            if len(self._outline) > 1:
                ids = pd.Index(np.array(block.ids, dtype=object), name="id")
                index = pd.MultiIndex.from_product(
                    [like.ids(ids.to_series()), index], names=["id", index.name]
                )
            values = block.measure(measure).swapaxes(1, 2).reshape(len(index), -1)
            tables.append(pd.DataFrame(values, index, list(block.columns)))
        places = np.concatenate([np.repeat(each.places, len(each.times)) for each in self._blocks])
        return pd.concat(tables).iloc[places.argsort(kind="stable")]


def _block(place: int, response: ForecastResponse) -> Block:
    series = response.forecast
    measures: dict[str, Any] = {"mean": response.mean, "forecast": series.values}
    return Block(
        [place], [series.id], series.time or [], series.columns, measures | response.quantiles
    )


def _measures(blocks: Sequence[Block]) -> list[str]:
    """The long form's: the median, then each level."""
    return [name for name in blocks[0].measures if name != "mean"]


def forecast_table(
    blocks: Sequence[Block], errors: Mapping[str | None, TvnnError], like: Like
) -> "pa.Table":
    import pandas as pd
    import pyarrow as pa

    reasons = {"id": [*errors], "error": [str(error) for error in errors.values()]}
    tables = [like.arrow(pd.DataFrame(reasons, dtype="str"))]
    if blocks:
        answered = like.arrow(long_form(blocks, _measures(blocks), like))
        tables = [answered, tables[0] if errors else tables[0].select(["error"])]
    return pa.concat_tables(tables, promote_options="default")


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
                shares = (each[row] if each else None for each in own)
                rows[-1] += [share and round(share, 3) for share in shares]
    levels = [f"q{level}" for level in responses[0].quantiles]
    header = ["id", "column", "time", "forecast", *levels, *(f"P({event})" for event in events)]
    first = int(responses[0].forecast.id is None)
    return table_text(header[first:], (row[first:] for row in rows))


def nowcast_rows(responses: Sequence[ForecastResponse], newest: int = 0) -> Records:
    """For each column that is revised: its unsettled rows, or only so many of the `newest`."""
    return [
        {"id": response.forecast.id, "time": time, "column": column}
        | {"reported": nowcast.reported[row][place], "expected": nowcast.values[row][place]}
        | {level: table[row][place] for level, table in nowcast.quantiles.items()}
        for response in responses
        if (nowcast := response.nowcast)
        for place, column in enumerate(nowcast.columns)
        for row, time in [*enumerate(nowcast.time)][-newest:]
    ]


def chance_rows(responses: Sequence[ForecastResponse]) -> Records:
    """For each threshold: its chance at any row, and the row at which it is likeliest, if any."""
    return [
        {
            "id": response.forecast.id,
            "column": each.column,
            "threshold": str(each),
            "any": each.any,
            "likeliest_time": times[each.by_step.index(most)] if most else None,
            "chance_then": most,
        }
        for response in responses
        for each in response.thresholds or ()
        for times, most in [(response.forecast.time or [], max(p or 0.0 for p in each.by_step))]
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
