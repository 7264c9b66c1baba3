"""Regimes that were found with no labels."""

from typing import TYPE_CHECKING

from tvnn.messages import count
from tvnn.results.choosing import Names, choose_names
from tvnn.results.described import Described
from tvnn.schemas.regimes import Regime, RegimeSpan, RegimesResponse

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Regimes(Described, RegimesResponse):
    """Has the fields of the service's answer: `spans`, `regimes`, `time_unit` and `notices`."""

    def summary(self) -> str:
        series = f", in {len(self._series):,} series" if len(self._series) > 1 else ""
        return f"{count(len(self.regimes), 'regime')} and {count(len(self.spans), 'span')}{series}."

    def to_frame(self) -> "pd.DataFrame":
        """A row for each span: `id`, `start`, `end` and `label`."""
        return self._table(RegimeSpan, self.spans, ["start", "end"])

    def describe(self) -> "pd.DataFrame":
        """A row for each regime, with its period, size and leading columns."""
        return self._table(Regime, self.regimes, [])

    def _preview(self) -> "pd.DataFrame":
        return self.describe()[["id", "label", "share", "description"]]

    def plot(self, columns: Names = None) -> "Figure":
        """The series, shaded by regime."""
        from tvnn.plots.series import series_figure

        frames, spans = self.frames, [(s.id, s.start, s.end, s.label) for s in self.spans]
        return series_figure(frames, choose_names("`columns`", frames[0].columns, columns), spans)
