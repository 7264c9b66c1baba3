"""A model's errors on the past, beside simple baselines."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from tvnn.errors import InputError, quote
from tvnn.results.frames import pandas_of
from tvnn.results.result import Analysis, Names, choose_names
from tvnn.results.text import table_text
from tvnn.schemas.backtest import BacktestResponse, Scores
from tvnn.tables.write import csv_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SCORE_COLUMNS = ("method", "horizon", "column", *Scores.model_fields)
SERIES_COLUMNS = ("id", "column", "method", "horizon", *Scores.model_fields)
FORECAST_COLUMNS = (
    *("id", "column", "origin", "horizon", "time", "truth", "forecast"),
    *("q0.025", "q0.1", "q0.9", "q0.975"),
)
SCORE_NAMES = ("RMSE", "MAE", "MASE", "WIS", "in 80%", "in 95%", "relative WIS")
METHOD_NAMES = {
    "tvnn": "model",
    "last_value": "last value",
    "seasonal": "last season",
    "base": "tvnn/base",
}
MOST_LINES = 12

CsvForm = Literal["scores", "series", "forecasts"]


class Backtest(Analysis, BacktestResponse):
    """Has every field of the service's answer, such as `skill`, `verdict` and `methods`."""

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

    def to_frame(self) -> Any:
        """The scores. `horizon` and `column` are missing in the rows that span them all."""
        import pandas as pd

        table = pd.DataFrame(list(self.score_rows()), columns=list(SCORE_COLUMNS))
        return self._like.frame(table.astype({"horizon": "Int64"}))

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
        table = pandas_of(self.to_frame())
        return table[table["horizon"].isna() & table["column"].isna()]

    def to_csv(self, form: CsvForm = "scores") -> str:
        """The rows of `to_frame`, `series_frame` or `forecast_frame`."""
        header, rows = {
            "scores": (SCORE_COLUMNS, self.score_rows),
            "series": (SERIES_COLUMNS, self.series_rows),
            "forecasts": (FORECAST_COLUMNS, self.forecast_rows),
        }[form]
        return csv_text(chain([header], rows()))

    def to_text(self, columns: Names = None) -> str:
        """The verdict, and the scores overall, by horizon, by column and by series."""
        scored = self.methods[0].by_column
        names = choose_names("`columns`", scored, columns) or list(scored)[:MOST_LINES]
        overall = ([METHOD_NAMES[each.method], *_cells(each.overall)] for each in self.methods)
        lines = [self.verdict, "\nErrors as fractions of each column's range"]
        lines.append(table_text(["method", *SCORE_NAMES], overall))
        if self.season:
            lines.append(f"A season is {self.season:,} rows.")

        stride = -(-self.horizon // MOST_LINES)
        steps = sorted({1, *range(stride, self.horizon, stride), self.horizon})
        by_step = {step: [each.by_horizon[step - 1] for each in self.methods] for step in steps}
        lines += ["\nThe model, by horizon", self._beside_baselines("rows ahead", by_step.items())]

        cut = f" ({len(names)} of {len(scored):,})" * (len(names) < len(scored))
        by_column = {name: [each.by_column[name] for each in self.methods] for name in names}
        lines.append(f"\nThe model, by column{cut}, in the columns' own units")
        lines.append(self._beside_baselines("column", by_column.items()))

        if self.series > 1 and names:
            own = [e for e in self.by_series if e.method == "tvnn" and e.column == names[0]]
            worst = sorted(own, key=lambda each: -(each.overall.relative_wis or 0))[:MOST_LINES]
            cut = f" (the {len(worst)} worst of {len(own):,})" * (len(worst) < self.series)
            rows = ([each.id, *_cells(each.overall)] for each in worst)
            lines.append(f"\nThe model, by series{cut}, in the units of {quote(names[0])}")
            lines.append(table_text(["id", *SCORE_NAMES], rows))
        return "\n".join(lines)

    def _beside_baselines(
        self, title: str, groups: Iterable[tuple[object, list[Scores | None]]]
    ) -> str:
        """For each group, the model's scores and then each baseline's RMSE."""
        baselines = [f"{METHOD_NAMES[each.method]} RMSE" for each in self.methods[1:]]
        rows = (
            [key, *_cells(own), *(each and each.rmse for each in others)]
            for key, (own, *others) in groups
        )
        return table_text([title, *SCORE_NAMES, *baselines], rows)

    def plot(self, columns: Names = None) -> "Figure":
        """Errors by horizon and, where the data is at hand, past forecasts over it."""
        from tvnn.plots.backtest import backtest_figure

        shown = choose_names("`columns`", self.forecast_columns, columns)
        return backtest_figure(self._frames, self, shown or self.forecast_columns)


def _cells(scores: Scores | None) -> list[float | None]:
    return list(dict(scores).values()) if scores else [None] * len(SCORE_NAMES)
