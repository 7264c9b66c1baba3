"""A model's errors on the past, beside simple baselines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from tvnn.errors import InputError
from tvnn.results.choosing import Names, choose_names
from tvnn.results.result import Result
from tvnn.schemas.backtest import BacktestResponse, Scores
from tvnn.schemas.common import Notice
from tvnn.series.frame import Frame

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SCORE_COLUMNS = ("method", "horizon", "column", *Scores.model_fields)
SERIES_COLUMNS = ("id", "column", "method", "horizon", *Scores.model_fields)
FORECAST_COLUMNS = (
    *("id", "column", "origin", "horizon", "time", "truth", "forecast"),
    *("q0.025", "q0.1", "q0.9", "q0.975"),
)


class Backtest(Result, BacktestResponse):
    """Has every field of the service's answer, such as `skill`, `verdict` and `methods`."""

    _frames: Sequence[Frame] = ()
    _like: "pd.Index | None" = None

    @classmethod
    def of(
        cls,
        report: BacktestResponse,
        frames: Sequence[Frame] = (),
        notices: Sequence[Notice] = (),
        like: "pd.Index | None" = None,
    ) -> Self:
        together = list(dict.fromkeys([*notices, *report.notices]))
        self = cls.model_validate(dict(report) | {"notices": together})
        self._frames, self._like = frames, like
        return self

    def summary(self) -> str:
        return self.verdict

    def score_rows(self) -> Iterator[list[object]]:
        """Under `SCORE_COLUMNS`: each method overall, then at each horizon, then in each column."""
        for each in self.methods:
            groups = [
                (None, None, each.overall),
                *((ahead, None, scores) for ahead, scores in enumerate(each.by_horizon, 1)),
                *((None, column, scores) for column, scores in each.by_column.items()),
            ]
            for ahead, column, scores in groups:
                if scores:
                    yield [each.method, ahead, column, *dict(scores).values()]

    def series_rows(self) -> Iterator[list[object]]:
        """Under `SERIES_COLUMNS`: each series, column and method overall, then at each horizon."""
        self._check_complete()
        for each in self.by_series:
            for ahead, scores in [(None, each.overall), *enumerate(each.by_horizon, 1)]:
                if scores:
                    yield [each.id, each.column, each.method, ahead, *dict(scores).values()]

    def forecast_rows(self) -> Iterator[list[object]]:
        """Under `FORECAST_COLUMNS`: a row for each cell that the model forecast."""
        self._check_complete()
        for past in self.forecasts:
            tables = past.truth, past.values, past.lower_95, past.lower, past.upper, past.upper_95
            for place, column in enumerate(self.forecast_columns):
                for row, time in enumerate(past.time):
                    if past.values[row][place] is not None:
                        cells = (table[row][place] for table in tables)
                        yield [past.id, column, past.origin, row + 1, time, *cells]

    def _check_complete(self) -> None:
        if not self.complete:
            raise InputError(
                "This backtest kept only some of its series or columns. "
                "Run it again with `complete=True`."
            )

    def to_frame(self) -> "pd.DataFrame":
        """The scores. `horizon` and `column` are missing in the rows that span them all."""
        import pandas as pd

        table = pd.DataFrame(list(self.score_rows()), columns=list(SCORE_COLUMNS))
        return table.astype({"horizon": "Int64"})

    def series_frame(self) -> "pd.DataFrame":
        """The scores of each series and column, in its units: overall, and at each `horizon`."""
        import pandas as pd

        table = pd.DataFrame(self.series_rows(), columns=list(SERIES_COLUMNS))
        return table.astype({"horizon": "Int64"})

    def forecast_frame(self) -> "pd.DataFrame":
        """Every past forecast, in long form, beside the truth."""
        import pandas as pd

        from tvnn.results.times import time_index

        table = pd.DataFrame(self.forecast_rows(), columns=list(FORECAST_COLUMNS))
        times = {name: time_index(table[name].tolist(), self._like) for name in ("origin", "time")}
        return table.assign(**times)

    def _preview(self) -> "pd.DataFrame":
        table = self.to_frame()
        return table[table["horizon"].isna() & table["column"].isna()]

    def plot(self, columns: Names = None) -> "Figure":
        """Errors by horizon and, where the data is at hand, past forecasts over it."""
        from tvnn.plots.backtest import backtest_figure

        shown = choose_names("`columns`", self.forecast_columns, columns)
        return backtest_figure(self._frames, self, shown or self.forecast_columns)
