"""Each column's rhythm, and how it differs between groups."""

from collections import Counter
from typing import TYPE_CHECKING, Any, TypeVar

from tvnn.messages import count
from tvnn.results.frames import pandas_of
from tvnn.results.result import (
    DIFFERENCES_CUT,
    Experiment,
    Names,
    choose_names,
    columns_footnotes,
    columns_text,
)
from tvnn.results.text import records_text, with_interval
from tvnn.schemas.experiment import FOUND_AT
from tvnn.schemas.rhythms import Rhythm, RhythmComparison, RhythmsResponse

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

HEADLINE = ("group", "period", "peak", "first_peak", "amplitude", "mesor", "p", "q")
DIFFERENCES = ("amplitude", "peak", "period", "mesor")
SHOWN_WITH_GROUPS = 20

Tested = TypeVar("Tested", Rhythm, RhythmComparison)


def by_p(records: list[Tested]) -> list[Tested]:
    return sorted(records, key=lambda each: (2, 2) if each.q is None else (each.q, each.p or 0))


class Rhythms(Experiment, RhythmsResponse):
    """Has the fields of the service's answer: `rhythms`, `comparisons` and `time_unit`."""

    def summary(self) -> str:
        tested = Counter(each.group for each in self.rhythms if each.q is not None)
        found = Counter(e.group for e in self.rhythms if e.q is not None and e.q < FOUND_AT)
        shares = [
            f"{found[group]:,} of {count(total, 'column')} "
            + (f"in {group}" if group else "tested")
            for group, total in (tested or {None: 0}).items()
        ]
        unit = f" Periods and peaks are in {self.time_unit}s." if self.time_unit else ""
        changes = Counter(e.change for e in self.comparisons if e.change not in (None, "same"))
        kinds = ", ".join(f"{total:,} {change}" for change, total in changes.most_common())
        differing = f" Between groups: {kinds or 'no difference found'}." * bool(self.comparisons)
        return f"A rhythm at q < {FOUND_AT} in {', '.join(shares)}.{differing}{unit}"

    def to_frame(self) -> Any:
        """A row for each series or group and each column, with every estimate and its interval."""
        return self._like.frame(self._table(Rhythm, self.rhythms, ["first_peak"]))

    def comparisons_frame(self) -> "pd.DataFrame":
        """A row for each pair of groups and each column."""
        return self._table(RhythmComparison, self.comparisons)

    def _preview(self) -> "pd.DataFrame":
        shown = ["group" if self.by else "id", "column", "period", "peak", "amplitude", "p", "q"]
        return pandas_of(self.to_frame()).sort_values("p")[[*shown, "reason"]]

    def to_text(self, columns: Names = None) -> str:
        rhythms = by_p(self.rhythms)
        if not self.comparisons:
            return f"{self.summary()}\n\n{columns_text(rhythms, HEADLINE, columns)}"
        shown = self._chosen(columns)
        compared = [each for each in by_p(self.comparisons) if not shown or each.column in shown]
        rows = [
            {"column": each.column, "group": each.groups[1], "less": each.groups[0]}
            | {"change": each.change}
            | {name: with_interval(each, f"{name}_difference") for name in DIFFERENCES}
            | {"p": each.p, "q": each.q}
            for each in compared[:SHOWN_WITH_GROUPS]
        ]
        rank = {each.column: at for at, each in enumerate(compared[:SHOWN_WITH_GROUPS])}
        own = sorted((e for e in self.rhythms if e.column in rank), key=lambda e: rank[e.column])
        table = columns_text([each.model_copy(update={"id": None}) for each in own], HEADLINE, None)
        return f"{self.summary()}\n\nDifferences, surest first:\n{records_text(rows)}\n\n{table}"

    def footnotes(self, columns: Names = None) -> list[str]:
        rhythms = [each for each in self.rhythms if each.reason] if self.by else by_p(self.rhythms)
        cut = len(self.comparisons) > SHOWN_WITH_GROUPS and not columns
        return columns_footnotes(rhythms, None if self.by else columns) + [DIFFERENCES_CUT] * cut

    def to_csv(self) -> str:
        return self._csv(Rhythm, self.rhythms)

    def csv_tables(self) -> dict[str, str]:
        return {"comparisons": self._csv(RhythmComparison, self.comparisons)}

    def _chosen(self, columns: Names) -> list[str]:
        return choose_names("`columns`", dict.fromkeys(e.column for e in self.rhythms), columns)

    def plot(self, columns: Names = None) -> "Figure":
        """The surest rhythms or differences, each folded at its period, with its cosines."""
        from tvnn.plots.rhythms import rhythms_figure

        shown = self._chosen(columns)
        rhythms = [each for each in by_p(self.rhythms) if not shown or each.column in shown]
        return rhythms_figure(
            self.frames, rhythms, by_p(self.comparisons), self.members, self.time_unit
        )
