"""Regimes that were found with no labels."""

from typing import TYPE_CHECKING, Any

from tvnn.messages import count
from tvnn.results.result import Analysis, Names, choose_names
from tvnn.results.text import printable, records_text
from tvnn.schemas.regimes import Regime, RegimeSpan, RegimesResponse
from tvnn.tables.write import records_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Regimes(Analysis, RegimesResponse):
    """Has the fields of the service's answer: `spans`, `regimes`, `time_unit` and `notices`."""

    def summary(self) -> str:
        series = f", in {len(self._frames):,} series" if len(self._frames) > 1 else ""
        return f"{count(len(self.regimes), 'regime')} and {count(len(self.spans), 'span')}{series}."

    def to_frame(self) -> Any:
        """A row for each span: `id`, `start`, `end`, `label`, `pattern` and `probability`."""
        return self._like.frame(self._table(RegimeSpan, self.spans, ["start", "end"]))

    def describe(self) -> "pd.DataFrame":
        """A row for each regime, with its period, size and leading columns."""
        return self._table(Regime, self.regimes, [])

    def _preview(self) -> "pd.DataFrame":
        return self.describe()[["id", "label", "share", "description"]]

    def to_text(self, columns: Names = None) -> str:
        lines = [self.summary()]
        for each in self.regimes:
            subject = "" if each.id is None else f"{each.id}, "
            lines.append(printable(f"{subject}{each.label} ({each.share:.0%}): {each.description}"))
        spans = [dict(s) | {"start": str(s.start), "end": str(s.end)} for s in self.spans]
        return "\n".join([*lines, "", records_text(spans)] if spans else lines)

    def to_csv(self) -> str:
        return records_csv(RegimeSpan, self.spans)

    def plot(self, columns: Names = None) -> "Figure":
        """The series, shaded by regime."""
        from tvnn.plots.series import series_figure

        frames, spans = self.frames, [(s.id, s.start, s.end, _title(s), None) for s in self.spans]
        return series_figure(frames, choose_names("`columns`", frames[0].columns, columns), spans)


def _title(span: RegimeSpan) -> str:
    return f"{span.label}: {span.pattern}" if span.pattern else span.label
