"""Modes, change points and Koopman matrices of one series or several."""

from typing import TYPE_CHECKING, Any

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.results.result import Names, PerSeries, choose_names
from tvnn.results.text import printable, table_text
from tvnn.schemas.common import KoopmanMatrix, Time
from tvnn.schemas.dynamics import NOT_SEARCHED, DynamicsResponse, Loading, Mode
from tvnn.tables.write import csv_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

COLUMNS_NAMED = 3
STRONG = 0.5
MODE_COLUMNS = ["id", "mode", "period", "envelope_rate", "time_unit", "share", "strongest"]


class Dynamics(PerSeries[DynamicsResponse]):
    """Of several series, `result[id]` is one's dynamics."""

    @property
    def id(self) -> str | None:
        return self._only("id").id

    @property
    def modes(self) -> list[Mode]:
        """Largest share first."""
        return self._only("modes").modes

    @property
    def change_points(self) -> list[Time]:
        """The first time of each new regime."""
        return self._only("change_points").change_points

    @property
    def matrices(self) -> list[KoopmanMatrix]:
        """One for each segment, oldest first."""
        return self._only("matrices").matrices

    @property
    def time_unit(self) -> str:
        """Of periods and envelope rates."""
        return self.responses[0].time_unit

    def summary(self) -> str:
        if len(self.ids) == 1:
            return summarise(self.responses[0])
        changes = count(sum(len(each.change_points) for each in self.responses), "change point")
        return f"The dynamics of {len(self.ids):,} series, with {changes} in all."

    def to_frame(self) -> Any:
        """A row for each mode. A trend has no `period`. `envelope_rate` is its `growth_rate`."""
        import pandas as pd

        return self._like.frame(
            pd.DataFrame(self._mode_rows(), columns=MODE_COLUMNS).astype({"period": float})
        )

    def _mode_rows(self) -> list[list[object]]:
        return [
            [r.id, n, m.period, m.growth_rate, r.time_unit, m.share, strongest_columns(m)]
            for r in self.responses
            for n, m in enumerate(r.modes, 1)
        ]

    def to_text(self, columns: Names = None) -> str:
        return "\n\n".join(map(_text, self.responses))

    def to_csv(self) -> str:
        return csv_text([MODE_COLUMNS, *self._mode_rows()])

    def loadings(self) -> "pd.DataFrame":
        """A row for each mode and column: its `weight`, `amplitude` and `peak`."""
        import pandas as pd

        rows = [
            (response.id, number, *dict(loading).values())
            for response in self.responses
            for number, mode in enumerate(response.modes, 1)
            for loading in mode.loadings
        ]
        return pd.DataFrame(rows, columns=["id", "mode", *Loading.model_fields])

    def plot(self, columns: Names = None) -> "Figure":
        """The first series, with its change points, matrices, eigenvalues and modes."""
        from tvnn.plots.dynamics import dynamics_figure

        frame, response = self.frames[0], self.responses[0]
        shown = choose_names("`columns`", frame.columns, columns) or frame.columns
        return dynamics_figure(frame, response, shown, count_changes(response))


def _text(report: DynamicsResponse) -> str:
    summary, unit = printable(summarise(report)), report.time_unit
    header = [f"period ({unit}s)" if unit else "period", f"envelope's rate{unit and ' per '}{unit}"]
    rows = [
        [mode.period or "trend", mode.growth_rate, round(mode.share, 3), strongest_columns(mode)]
        for mode in report.modes
    ]
    table = table_text([*header, "share", "strongest columns"], rows)
    return f"{summary}\n{table}" if rows else summary


def summarise(report: DynamicsResponse) -> str:
    subject = "" if report.id is None else f"{quote(report.id)}: "
    changes = ", ".join(map(str, report.change_points))
    return (
        f"{subject}{count(len(report.matrices), 'segment')}, {count(len(report.modes), 'mode')}, "
        f"{count_changes(report)}{changes and ': '}{changes}"
    )


def count_changes(report: DynamicsResponse) -> str:
    """In words, which must not pass off a series that was not searched as one with no change."""
    if any(notice.code == NOT_SEARCHED for notice in report.notices):
        return "too short for change points"
    return count(len(report.change_points), "change point")


def strongest_columns(mode: Mode) -> str:
    strong = (loading.column for loading in mode.loadings if loading.weight >= STRONG)
    return quote_some(strong, COLUMNS_NAMED)
