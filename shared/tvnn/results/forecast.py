"""Forecasts of one series or several."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tvnn.keywords import errors_in_python, notices_in_python
from tvnn.results.choosing import Names, choose_names
from tvnn.results.per_series import PerSeries
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.forecast import Diagnostics, ForecastResponse
from tvnn.tables.hubverse import HUBVERSE_TARGET
from tvnn.tables.write import hubverse_file
from tvnn.wording import count

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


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
    def koopman(self) -> KoopmanMatrix:
        """The operator of the newest segment."""
        return self._only("koopman").koopman

    @property
    def diagnostics(self) -> Diagnostics:
        return self._only("diagnostics").diagnostics

    def summary(self) -> str:
        rows = count(len(self.responses[0].forecast.values), "row")
        size = f"{len(self.ids):,} series and {count(len(self.columns), 'variable')}"
        return f"A forecast of {rows} for {size}, by {self.model}."

    def to_frame(self) -> "pd.DataFrame":
        """Long: `id`, `time`, `column`, `forecast`, and a column for each level, such as "0.1"."""
        from tvnn.results.long_form import Block, long_form

        blocks = []
        for response in self.responses:
            series = response.forecast
            measures: dict[str, Rows] = {"forecast": series.values, **response.quantiles}
            blocks.append(Block(series.id, series.time or [], series.columns, measures))
        return long_form(blocks, self._like)

    def plot(self, columns: Names = None) -> "Figure":
        """Recent history, the forecast and its bands, for as many series and columns as fit."""
        from tvnn.plots.forecast import forecast_figure

        shown = choose_names("`columns`", self.columns, columns)
        return forecast_figure(list(zip(self.frames, self.responses, strict=True)), shown)

    @errors_in_python()
    def to_hubverse(self, target: str = HUBVERSE_TARGET, column: str | None = None) -> str:
        """A FluSight submission as CSV text. What had to be changed for it joins `notices`."""
        text, notices = hubverse_file(self.responses, self.frames, target, column)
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
