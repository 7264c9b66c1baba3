"""The rows that earlier rows did not lead one to expect."""

from typing import TYPE_CHECKING, Any

from tvnn.messages import count
from tvnn.results.result import TABLE_ROWS, Analysis, Names, choose_names
from tvnn.results.text import records_text
from tvnn.schemas.anomalies import AnomaliesResponse, Anomaly
from tvnn.tables.write import records_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Anomalies(Analysis, AnomaliesResponse):
    """Has the fields of the service's answer: `anomalies`, `new_levels`, `judged` and the rest."""

    def summary(self) -> str:
        above = sum(each.value > each.expected for each in self.anomalies)
        return (
            f"Of {count(self.judged, 'value')}, {above:,} above and {len(self.anomalies) - above:,}"
            f" below the {100 * self.level:g}% band. Chance alone would put about "
            f"{self.judged * (1 - self.level):,.0f} outside it."
        )

    def to_frame(self) -> Any:
        """A row for each: `id`, `column`, `time`, `value`, `expected`, `low` and `high`."""
        return self._like.frame(self._table(Anomaly, self.anomalies, ["time"]))

    def to_text(self, columns: Names = None) -> str:
        shown = self._newest(columns)[-TABLE_ROWS:]
        records = [dict(each) | {"time": str(each.time)} for each in shown]
        return "\n\n".join([self.summary(), *([records_text(records)] if records else [])])

    def footnotes(self, columns: Names = None) -> list[str]:
        cut = len(self._newest(columns)) > TABLE_ROWS
        return [f"This shows the newest {TABLE_ROWS}. Save them all with -o FILE.csv."] * cut

    def to_csv(self) -> str:
        return records_csv(Anomaly, self.anomalies)

    def plot(self, columns: Names = None) -> "Figure":
        """Each anomaly beside its band. The columns with the newest ones come first."""
        from tvnn.plots.anomalies import anomalies_figure

        names = choose_names("`columns`", self._frames[0].columns, columns)
        return anomalies_figure(self.frames, names, self._newest(columns), self.new_levels)

    def _newest(self, columns: Names) -> list[Anomaly]:
        """In order of time, whatever their series."""
        names = choose_names("`columns`", self._frames[0].columns, columns)
        ids = {each.id for each in self.anomalies}
        position = {
            (frame.id, time): at
            for frame in self._frames
            if frame.id in ids
            for time, at in zip(frame.axis.times(), frame.axis.positions(), strict=True)
        }
        shown = (each for each in self.anomalies if not names or each.column in names)
        return sorted(shown, key=lambda each: position[each.id, each.time])
