"""A model's errors on the past, beside simple baselines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from tvnn.results.choosing import Names, choose_names
from tvnn.results.result import Result
from tvnn.schemas.backtest import BacktestResponse, Scores
from tvnn.schemas.common import Notice
from tvnn.series.frame import Frame

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SCORE_COLUMNS = ("method", "horizon", "column", *Scores.model_fields)


class Backtest(Result, BacktestResponse):
    """Has every field of the service's answer, such as `skill`, `verdict` and `methods`."""

    _frames: Sequence[Frame] = ()

    @classmethod
    def of(
        cls, report: BacktestResponse, frames: Sequence[Frame] = (), notices: Sequence[Notice] = ()
    ) -> Self:
        together = list(dict.fromkeys([*notices, *report.notices]))
        self = cls.model_validate(dict(report) | {"notices": together})
        self._frames = frames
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

    def to_frame(self) -> "pd.DataFrame":
        """The scores. `horizon` and `column` are missing in the rows that span them all."""
        import pandas as pd

        table = pd.DataFrame(list(self.score_rows()), columns=list(SCORE_COLUMNS))
        return table.astype({"horizon": "Int64"})

    def _preview(self) -> "pd.DataFrame":
        table = self.to_frame()
        return table[table["horizon"].isna() & table["column"].isna()]

    def plot(self, columns: Names = None) -> "Figure":
        """Errors by horizon and, where the data is at hand, past forecasts over it."""
        from tvnn.plots.backtest import backtest_figure

        shown = choose_names("`columns`", self.forecast_columns, columns)
        return backtest_figure(self._frames, self, shown or self.forecast_columns)
