"""Each column's growth, each group's, and their differences."""

from typing import TYPE_CHECKING, Any

from tvnn.messages import count
from tvnn.results.result import (
    DIFFERENCES_CUT,
    TABLE_ROWS,
    Experiment,
    Names,
    choose_names,
    columns_footnotes,
    columns_text,
)
from tvnn.results.text import records_text, table_text, with_interval
from tvnn.schemas.experiment import FOUND_AT
from tvnn.schemas.growth import ColumnGrowth, GroupGrowth, GrowthComparison, GrowthResponse
from tvnn.series.clock import in_hours
from tvnn.series.frame import Frame

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

CURVE = ("min_doubling_time", "max_rate", "lag", "plateau", "auc")
NEWEST = ("rate", "doubling_time", "halving_time")
DIFFERENCES_SHOWN = 10


class Growth(Experiment, GrowthResponse):
    """Has the fields of the service's answer: `growth`, `groups`, `comparisons` and `time_unit`."""

    @property
    def frames(self) -> list[Frame]:
        return in_hours(self._frames)

    def summary(self) -> str:
        growing = sum(each.doubling_time is not None for each in self.growth)
        shrinking = sum(each.halving_time is not None for each in self.growth)
        times = sorted(filter(None, (each.min_doubling_time for each in self.growth)))
        unit = self.time_unit or "unit of time"
        found = f"{growing:,} growing now, {shrinking:,} shrinking, and "
        found += count(len(times), "growth curve")
        if self._are_cultures():
            found = f"{count(len(times), 'growth curve')}, with a median doubling time of "
            found += f"{times[len(times) // 2]:.3g} {self.time_unit and self.time_unit + 's'}"
        return f"Of {count(len(self.growth), 'column')}: {found.strip()}. Rates are per {unit}."

    def to_frame(self) -> Any:
        """A row for each series and column, with every estimate and its interval."""
        return self._like.frame(
            self._table(ColumnGrowth, self.growth, ["rate_start", "rate_end", "max_rate_time"])
        )

    def groups_frame(self) -> "pd.DataFrame":
        """A row for each group, with its means and their intervals."""
        return self._table(GroupGrowth, self.groups)

    def comparisons_frame(self) -> "pd.DataFrame":
        """A row for each pair of groups and each measure."""
        return self._table(GrowthComparison, self.comparisons)

    def _are_cultures(self) -> bool:
        """Whether more columns are whole curves than are still growing."""
        whole = sum(each.plateau is not None for each in self.growth)
        return whole > 0 and whole >= sum(each.doubling_time is not None for each in self.growth)

    def _curves_first(self) -> list[ColumnGrowth]:
        cultures = self._are_cultures()
        return sorted(self.growth, key=lambda each: cultures and each.curve is None)

    def _headline(self) -> tuple[str, ...]:
        return (*CURVE, "blank") if self._are_cultures() else (*NEWEST, *CURVE[1:4])

    def _preview(self) -> "pd.DataFrame":
        if self.groups:
            return self.groups_frame()[["group", "column", "n", *CURVE]]
        return self._table(ColumnGrowth, self._curves_first())[
            ["id", "column", *self._headline(), "reason"]
        ]

    def to_text(self, columns: Names = None) -> str:
        if columns or not self.groups:
            table = columns_text(self._curves_first(), self._headline(), columns)
            return f"{self.summary()}\n\n{table}"
        measures = CURVE if any(group.curves for group in self.groups) else ("rate", "auc")
        groups = [
            {"group": group.group, "column": group.column, "n": group.n}
            | {name: with_interval(group, name) for name in measures}
            for group in self.groups[:TABLE_ROWS]
        ]
        parts = self.summary(), records_text(groups), self._two_way(), *self._differences()
        return "\n\n".join(filter(None, parts))

    def _two_way(self) -> str:
        """The fastest rates of two factors side by side."""
        rates = {group.levels: group.max_rate for group in self.groups}
        if len(self.by) != 2 or len(rates) < len(self.groups) or not any(rates.values()):
            return ""
        down, across = (list(dict.fromkeys(levels[at] for levels in rates)) for at in (0, 1))
        rows = ([first, *(rates.get((first, second)) for second in across)] for first in down)
        return f"Fastest rate, by {self.by[1]}:\n{table_text([self.by[0], *across], rows)}"

    def _differences(self) -> list[str]:
        """The surest of each measure, or all of them where there are few."""
        parts = []
        for measure in dict.fromkeys(each.measure for each in self.comparisons):
            own = [each for each in self.comparisons if each.measure == measure]
            own.sort(key=lambda each: 2 if each.p is None else each.p)
            found = sum(each.q is not None and each.q < FOUND_AT for each in own)
            rows = [
                {"group": each.groups[1], "less": each.groups[0], "column": each.column}
                | {name: with_interval(each, name) for name in ("difference", "p", "q")}
                for each in own[:DIFFERENCES_SHOWN]
            ]
            title = f"{measure.replace('_', ' ').capitalize()} differs at q < {FOUND_AT} in "
            parts.append(f"{title}{found:,} of {count(len(own), 'pair')}:\n{records_text(rows)}")
        return parts

    def footnotes(self, columns: Names = None) -> list[str]:
        cut = len(self.comparisons) > DIFFERENCES_SHOWN * len({e.measure for e in self.comparisons})
        return columns_footnotes(self.growth, columns) + [DIFFERENCES_CUT] * cut

    def csv_tables(self) -> dict[str, str]:
        return {
            "groups": self._csv(GroupGrowth, self.groups),
            "comparisons": self._csv(GrowthComparison, self.comparisons),
        }

    def to_csv(self) -> str:
        return self._csv(ColumnGrowth, self.growth)

    def plot(self, columns: Names = None) -> "Figure":
        """A plate as a plate, and the groups' means. Other `columns` get a panel each."""
        from tvnn.plots.growth import growth_figure

        shown = choose_names("`columns`", {each.column for each in self.growth}, columns)
        frames = {(frame.id, name): frame for frame in self.frames for name in frame.columns}
        wells = [(frames[e.id, e.column], e) for e in self.growth if not shown or e.column in shown]
        groups = [each for each in self.groups if not shown or each.column in shown]
        return growth_figure(wells, groups, self.time_unit)
