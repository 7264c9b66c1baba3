"""Each column's rhythm."""

from typing import TYPE_CHECKING

from tvnn.messages import count
from tvnn.results.result import Analysis, Names, columns_footnotes, columns_text
from tvnn.schemas.rhythms import FOUND_AT, Rhythm, RhythmsResponse
from tvnn.tables.write import records_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Rhythms(Analysis, RhythmsResponse):
    """Has the fields of the service's answer: `rhythms`, `time_unit` and `notices`."""

    def summary(self) -> str:
        tested = [each.q for each in self.rhythms if each.q is not None]
        unit = f" Periods and peaks are in {self.time_unit}s." if self.time_unit else ""
        return (
            f"A rhythm at q < {FOUND_AT} in {sum(q < FOUND_AT for q in tested):,} of "
            f"{count(len(tested), 'column')} tested.{unit}"
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each series and column, with every estimate and its interval."""
        return self._table(Rhythm, self.rhythms, ["first_peak"])

    def _preview(self) -> "pd.DataFrame":
        shown = ["id", "column", "period", "peak", "amplitude", "p", "q", "reason"]
        return self.to_frame().sort_values("p")[shown]

    def to_text(self, columns: Names = None) -> str:
        fields = ("period", "peak", "first_peak", "amplitude", "p", "q")
        return f"{self.summary()}\n\n{columns_text(self._by_p(), fields, columns)}"

    def footnotes(self, columns: Names = None) -> list[str]:
        return columns_footnotes(self._by_p(), columns)

    def _by_p(self) -> list[Rhythm]:
        return sorted(self.rhythms, key=lambda each: 2 if each.p is None else each.p)

    def to_csv(self) -> str:
        return records_csv(Rhythm, self.rhythms)

    def plot(self, columns: Names = None) -> "Figure":
        """The most significant rhythms, each folded at its period, with its cosine."""
        from tvnn.plots.rhythms import rhythms_figure

        return rhythms_figure(self._panels(self.rhythms, columns), self.time_unit)
