"""Each column's growth."""

from typing import TYPE_CHECKING

from tvnn.messages import count
from tvnn.results.result import Analysis, Names, columns_footnotes, columns_text
from tvnn.schemas.growth import ColumnGrowth, GrowthResponse
from tvnn.tables.write import records_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

HEADLINE = ("rate", "doubling_time", "halving_time", "max_rate", "lag", "plateau")


class Growth(Analysis, GrowthResponse):
    """Has the fields of the service's answer: `growth`, `time_unit` and `notices`."""

    def summary(self) -> str:
        growing = sum((each.rate_low or 0) > 0 for each in self.growth)
        shrinking = sum((each.rate_high or 0) < 0 for each in self.growth)
        curves = count(sum(each.curve is not None for each in self.growth), "growth curve")
        return (
            f"Of {count(len(self.growth), 'column')}: {growing:,} growing now, {shrinking:,} "
            f"shrinking, and {curves}. Rates are per {self.time_unit or 'unit of time'}."
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each series and column, with every estimate and its interval."""
        return self._table(ColumnGrowth, self.growth, ["rate_start", "rate_end", "max_rate_time"])

    def _preview(self) -> "pd.DataFrame":
        return self.to_frame()[["id", "column", *HEADLINE, "reason"]]

    def to_text(self, columns: Names = None) -> str:
        return f"{self.summary()}\n\n{columns_text(self.growth, HEADLINE, columns)}"

    def footnotes(self, columns: Names = None) -> list[str]:
        return columns_footnotes(self.growth, columns)

    def to_csv(self) -> str:
        return records_csv(ColumnGrowth, self.growth)

    def plot(self, columns: Names = None) -> "Figure":
        """On a log scale, with the newest and the fastest rate as lines. Curves come first."""
        from tvnn.plots.growth import growth_figure

        return growth_figure(self._panels(self.growth, columns), self.time_unit)
