"""Past forecasts over the truth, and errors by horizon beside the baselines."""

import math
import textwrap
from collections.abc import Sequence
from itertools import groupby, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tvnn.plots import canvas
from tvnn.schemas.backtest import BacktestResponse, PastForecast
from tvnn.series.frame import Frame

MAX_PANELS = 6
MOST_HORIZONS_SHOWN = 48
LINES = {
    "tvnn": ("model", canvas.BLUE, "-"),
    "last_value": ("last value", canvas.ORANGE, "--"),
    "base": ("tvnn/base", canvas.GREY, "-."),
    "seasonal": ("last season", canvas.GREEN, ":"),
}


def backtest_figure(
    frames: Sequence[Frame], report: BacktestResponse, shown: Sequence[str]
) -> Figure:
    if not frames:
        return canvas.chart(12, 3, lambda figure: _draw_scores(report, *figure.subplots(1, 2)))
    frame_of = {frame.id: frame for frame in frames}
    groups = [list(group) for _, group in groupby(report.forecasts, lambda past: past.id)]
    room = MAX_PANELS // min(len(groups), 3)
    columns = canvas.varying_first(frame_of[groups[0][0].id], shown, room)
    groups = groups[: MAX_PANELS // len(columns)]
    panels = list(product(groups, columns))
    across = 1 if len(panels) <= 3 else 2
    down = math.ceil(len(panels) / across)
    cut = canvas.shown_of(
        (len(groups), report.series, "series"),
        (len(columns), len(report.methods[0].by_column), "columns"),
    )

    def draw(figure: Figure) -> None:
        figure.suptitle(textwrap.fill(report.verdict, 150), x=0.01, ha="left", fontsize=10)
        top, bottom = canvas.rows(figure, 2 * down + 0.6, 2.8)
        top.suptitle(f"Forecasts from some of the origins{cut}", x=0.01, ha="left", weight="bold")
        for index, (group, column) in enumerate(panels, 1):
            place = report.forecast_columns.index(column)
            axes = top.add_subplot(down, across, index)
            _draw_forecasts(axes, frame_of[group[0].id], group, column, place)
        handles = [
            Line2D([], [], color=canvas.INK, label="observed"),
            Line2D([], [], color=canvas.BLUE, marker=".", label="forecast, dot at its first row"),
            Patch(color=canvas.BLUE, alpha=0.2, label="80% interval"),
        ]
        top.legend(handles=handles, loc="outside lower center", ncols=3)
        _draw_scores(report, *bottom.subplots(1, 2))

    return canvas.chart(12, 2 * down + 4.2, draw)


def _draw_forecasts(
    axes: Axes, frame: Frame, forecasts: list[PastForecast], column: str, place: int
) -> None:
    horizon = len(forecasts[0].time)
    row_of = {time: row for row, time in enumerate(frame.axis.times())}
    ticks = frame.axis.ticks
    timeline = canvas.Timeline(frame.axis)
    # Newest first, with no overlap, and over no longer a time than leaves each one readable.
    stop = first = row_of[forecasts[-1].time[0]] + horizon
    oldest = ticks[stop - 1] - MOST_HORIZONS_SHOWN * max(horizon, 4)
    for past in reversed(forecasts):
        origin = row_of[past.time[0]]
        if origin + horizon > first or ticks[origin] < oldest:
            continue
        first = origin
        x = timeline.at_ticks(ticks[origin : origin + horizon])
        values, lower, upper = np.array([past.values, past.lower, past.upper], float)[:, :, place]
        axes.fill_between(
            x, lower, upper, color=canvas.BLUE, alpha=0.2, linewidth=2 * (horizon < 2)
        )
        axes.plot(x, values, color=canvas.BLUE, marker=".", markevery=[0], zorder=3)
    start = int(np.searchsorted(ticks, ticks[first] - max(horizon, 12)))
    canvas.draw_history(axes, frame.slice(start, stop), column)
    timeline.format(axes, 7)
    axes.set_title(canvas.panel_title(frame.id, column))


def _draw_scores(report: BacktestResponse, errors: Axes, coverage: Axes) -> None:
    ahead = np.arange(1, report.horizon + 1)
    for method in report.methods:
        name, colour, dashes = LINES[method.method]
        pairs = [(s.rmse, s.coverage_80) if s else (np.nan, np.nan) for s in method.by_horizon]
        for axes, values in zip((errors, coverage), np.transpose(pairs), strict=True):
            marker = "." if report.horizon <= 24 else None
            axes.plot(ahead, values, linestyle=dashes, color=colour, marker=marker, label=name)
    coverage.axhline(0.8, color=canvas.GREY, linewidth=0.8, zorder=1)
    coverage.set(title="True values inside the 80% interval", ylim=(0, 1.03))
    coverage.yaxis.set_major_formatter(PercentFormatter(1))
    errors.set(title="RMSE, as a fraction of each column's range", ylim=(0, None))
    errors.legend()
    for axes in (errors, coverage):
        axes.set_xlabel("rows ahead")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
