"""Growth: a plate as a plate, the groups' means, or columns on a log scale."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from tvnn.plots import canvas
from tvnn.schemas.growth import ColumnGrowth, GroupGrowth
from tvnn.series.frame import Frame
from tvnn.tables.plates import SHAPES, is_plate, well_at, well_place

MAX_PANELS = 12
ROWS_WITHOUT_CURVE = 60
MAX_GROUPS = 60

Wells = Sequence[tuple[Frame, ColumnGrowth]]


def growth_figure(answers: Wells, groups: Sequence[GroupGrowth], unit: str) -> Figure:
    """Of several plates or variables, the first."""
    first = answers[0][1]
    plate = {e.column: (f, e) for f, e in answers if e.id == first.id}
    if not is_plate(list(plate)):
        plate = {e.id or "": (f, e) for f, e in answers if e.column == first.column}
    places = {name: well_place(name) for name in plate} if is_plate(list(plate)) else {}
    wells = {place: plate[name] for name, place in places.items() if place}
    groups = [each for each in groups if each.column == groups[0].column]
    heights = [7.0] * (len(wells) > MAX_PANELS) + [1.4 + 0.17 * len(groups[:MAX_GROUPS])] * bool(
        groups
    )
    if not heights:
        return _columns_figure(answers, unit)

    def draw(figure: Figure) -> None:
        parts = canvas.rows(figure, *heights)
        if len(wells) > MAX_PANELS:
            _draw_plate(parts[0], wells, unit)
        if groups:
            _draw_groups(parts[-1], groups, [each for _, each in answers], unit)

    return canvas.chart(12, sum(heights), draw)


def _draw_plate(
    figure: SubFigure, wells: dict[tuple[int, int], tuple[Frame, ColumnGrowth]], unit: str
) -> None:
    """Every well's readings on one scale, shaded by its fastest rate."""
    last = np.max(list(wells), axis=0)
    shape = next(each for each in SHAPES if (last < each).all())
    axes, rates = figure.add_subplot(), np.full(shape, np.nan)
    readings = {at: frame.select([each.column]).values[:, 0] for at, (frame, each) in wells.items()}
    every = np.concatenate(list(readings.values()))
    low, high = np.fmin.reduce(every), np.fmax.reduce(every)
    for (row, column), (frame, growth) in wells.items():
        x = (frame.axis.ticks - frame.axis.ticks[0]) / max(np.ptp(frame.axis.ticks), 1)
        y = (readings[row, column] - low) / (high - low or 1)
        axes.plot(column + 0.05 + 0.9 * x, row + 0.95 - 0.72 * y, color=canvas.INK, linewidth=0.8)
        rates[row, column] = growth.max_rate or np.nan
        name = growth.group or ("blank" if growth.auc is None and growth.blank is not None else "")
        size = 72 / shape[1]
        axes.text(column + 0.04, row + 0.04, canvas.label(name, 18), fontsize=size, va="top")
    shades = axes.pcolormesh(rates, cmap="Blues", alpha=0.6, edgecolors="#cccccc", linewidth=0.5)
    figure.colorbar(
        shades, label=f"fastest rate, per {unit or 'unit of time'}", pad=0.01, aspect=40
    )
    axes.set_xticks(np.arange(shape[1]) + 0.5, [str(at + 1) for at in range(shape[1])])
    axes.set_yticks(np.arange(shape[0]) + 0.5, [well_at(at, 0)[0] for at in range(shape[0])])
    axes.set(
        ylim=(shape[0], 0), title=f"Each well's readings over the run, from {low:.3g} to {high:.3g}"
    )
    axes.tick_params(length=0)


def _draw_groups(
    figure: SubFigure, groups: Sequence[GroupGrowth], wells: Sequence[ColumnGrowth], unit: str
) -> None:
    """Each mean with its interval, beside its replicates. The last factor sets the colour."""
    cut = canvas.shown_of((len(groups[:MAX_GROUPS]), len(groups), "groups"))
    figure.suptitle(f"Means with 95% intervals, and each replicate{cut}", x=0.01, ha="left")
    groups = groups[:MAX_GROUPS]
    titles = {
        "max_rate": f"fastest rate, per {unit or 'unit of time'}",
        "lag": f"lag{unit and f', in {unit}s'}",
        "plateau": "plateau",
    }
    titles = titles if any(each.curves for each in groups) else {"rate": "newest rate"}
    titles["auc"] = "area under the curve"
    colours = dict(zip(dict.fromkeys(each.levels[-1] for each in groups), cycle(canvas.COLOURS)))
    for axes, (name, title) in zip(
        figure.subplots(1, len(titles), sharey=True), titles.items(), strict=True
    ):
        for row, group in enumerate(groups):
            mean, low, high = (getattr(group, name + end) for end in ("", "_low", "_high"))
            own = [
                getattr(w, name)
                for w in wells
                if w.group == group.group and group.column in (None, w.column)
            ]
            colour = colours[group.levels[-1]]
            axes.plot([low, high], [row, row], color=colour)
            axes.plot([mean], [row], "o", color=colour, markersize=5)
            axes.plot(own, [row] * len(own), "|", color=canvas.INK, markersize=4)
        axes.set_yticks(range(len(groups)), [canvas.label(each.group) for each in groups])
        axes.set(title=title, ylim=(len(groups) - 0.5, -0.5))


def _columns_figure(answers: Wells, unit: str) -> Figure:
    """On a log scale, where a steady rate is a straight line."""
    chosen = sorted(answers, key=lambda pair: (not pair[1].curve, pair[1].rate is None))[
        :MAX_PANELS
    ]
    cut = canvas.shown_of((len(chosen), len(answers), "columns"))
    handles = [
        Line2D([], [], color=canvas.BLUE, linewidth=2, label="newest rate"),
        Line2D([], [], color=canvas.RED, label="fastest rate"),
        Line2D([], [], color=canvas.GREY, linestyle=":", label="plateau"),
    ]
    title = f"Growth, less any background, in rates per {unit or 'unit of time'}{cut}"
    return canvas.panels(title, chosen, _draw, handles)


def _draw(axes: Axes, frame: Frame, growth: ColumnGrowth) -> None:
    frame = frame.select([growth.column])
    if growth.curve:
        frame = replace(frame, values=frame.values - (growth.blank or 0))
    axis, values = frame.axis, frame.values[:, 0]
    timeline, row_of = canvas.Timeline(axis), {time: at for at, time in enumerate(axis.times())}
    x, times, said = timeline.at_ticks(axis.ticks), axis.step.size * axis.ticks, []
    first = 0
    if growth.rate is not None:
        start, end = row_of.get(growth.rate_start or 0, 0), row_of[growth.rate_end or 0]
        first = 0 if growth.curve else max(0, min(start, end - ROWS_WITHOUT_CURVE))
        rows = start + np.flatnonzero(values[start : end + 1] > 0)
        rise = growth.rate * (times[rows] - times[rows].mean())
        line = np.exp(np.log(values[rows]).mean() + rise)
        axes.plot(x[rows], line, color=canvas.BLUE, linewidth=2, zorder=3)
        said.append(f"now {growth.rate:+.2g}")
    if growth.max_rate is not None:
        said.append(f"fastest {growth.max_rate:+.2g}")
        if (at := row_of.get(growth.max_rate_time or 0)) is not None:
            rise = growth.max_rate * (times - times[at])
            near = np.abs(rise) < 0.6
            axes.plot(x[near], values[at] * np.exp(rise[near]), color=canvas.RED, zorder=3)
    if growth.plateau is not None:
        axes.axhline(growth.plateau, color=canvas.GREY, linestyle=":")
    axes.plot(
        x[first:],
        values[first:],
        ".-" if len(x) <= 120 else "-",
        color=canvas.INK,
        linewidth=1,
        markersize=3,
    )
    if said:
        axes.set_yscale("log", nonpositive="mask")
        if np.nanmin(values[first:]) == (level := np.nanmax(values[first:])):
            axes.set_ylim(level / 2, level * 2)
        axes.yaxis.set_major_formatter("{x:g}")
        if (ratio := np.divide(*axes.get_ylim())) > 0.001:  # Too few powers of ten to read by.
            axes.yaxis.set_minor_locator(LogLocator(subs="auto" if ratio > 0.2 else (2, 5)))
            axes.yaxis.set_minor_formatter("{x:g}")
    axes.set_title(f"{canvas.panel_title(frame.id, growth.column)}: {', '.join(said) or 'no rate'}")
    timeline.format(axes, 6)
