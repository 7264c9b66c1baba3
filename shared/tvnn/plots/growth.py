"""Columns on a log scale, where a steady rate is a straight line."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from tvnn.plots import canvas
from tvnn.schemas.growth import ColumnGrowth
from tvnn.series.frame import Frame

MAX_PANELS = 12
ROWS_WITHOUT_CURVE = 60


def growth_figure(answers: Sequence[tuple[Frame, ColumnGrowth]], unit: str) -> Figure:
    chosen = sorted(answers, key=lambda pair: (not pair[1].curve, pair[1].rate is None))[
        :MAX_PANELS
    ]
    cut = canvas.shown_of((len(chosen), len(answers), "columns"))
    handles = [
        Line2D([], [], color=canvas.BLUE, linewidth=2, label="newest rate"),
        Line2D([], [], color=canvas.RED, label="fastest rate"),
        Line2D([], [], color=canvas.GREY, linestyle=":", label="plateau"),
    ]
    title = f"Growth, in rates per {unit or 'unit of time'}{cut}"
    return canvas.panels(title, chosen, _draw, handles)


def _draw(axes: Axes, frame: Frame, growth: ColumnGrowth) -> None:
    axis, values = frame.axis, frame.select([growth.column]).values[:, 0]
    timeline, row_of = canvas.Timeline(axis), {time: at for at, time in enumerate(axis.times())}
    x, times, said = timeline.at_ticks(axis.ticks), axis.step.size * axis.ticks, []
    first = 0
    if growth.rate is not None:
        start, end = row_of[growth.rate_start or 0], row_of[growth.rate_end or 0]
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
    canvas.draw_history(axes, frame.slice(first, len(frame)), growth.column)
    if said:
        axes.set_yscale("log", nonpositive="mask")
        if np.nanmin(values[first:]) == (level := np.nanmax(values[first:])):
            axes.set_ylim(level / 2, level * 2)
        axes.yaxis.set_major_formatter("{x:g}")
        if (ratio := np.divide(*axes.get_ylim())) > 0.01:  # Too few powers of ten to read by.
            axes.yaxis.set_minor_locator(LogLocator(subs="auto" if ratio > 0.2 else (2, 5)))
            axes.yaxis.set_minor_formatter("{x:g}")
    axes.set_title(f"{canvas.panel_title(frame.id, growth.column)}: {', '.join(said) or 'no rate'}")
    timeline.format(axes, 6)
