"""History, forecast and bands, one panel for each series and column."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tvnn.messages import count
from tvnn.plots import canvas
from tvnn.schemas.forecast import ForecastResponse, NowcastRows
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame

MAX_PANELS = 20
MAX_BANDS = 3
HISTORY_IN_HORIZONS = 6
LEAST_HISTORY = 110
SHADE = 0.18
MAX_PATHS = 15


def forecast_figure(
    results: Sequence[tuple[Frame, ForecastResponse]], columns: Sequence[str] = ()
) -> Figure:
    """The first series and `columns` (by default, all) that fit. The title says how many."""
    first = results[0][1]
    names = list(dict.fromkeys(name for _, each in results for name in each.forecast.columns))
    shown = canvas.varying_first(
        results[0][0], columns or names, MAX_PANELS // min(len(results), 5)
    )
    chosen = results[: MAX_PANELS // len(shown)]
    panels = list(product(chosen, shown))
    across = 1 if len(panels) <= 3 else 2 if len(panels) <= 8 else 4
    if len(chosen) > 1 and 1 < len(shown) <= 4:
        across = len(shown)
    down = math.ceil(len(panels) / across)
    bands = _bands(list(first.quantiles))
    cut = canvas.shown_of(
        (len(chosen), len(results), "series"), (len(shown), len(names), "columns")
    )

    def draw(figure: Figure) -> None:
        for index, ((frame, response), column) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, index)
            _draw_panel(axes, frame, response, column, bands)
            canvas.Timeline(frame.axis).format(axes, 9 if across == 1 else 6)
        title = f"Forecast of {count(len(first.forecast.values), 'row')}{cut}"
        figure.suptitle(f"{title}; model {canvas.label(first.model, 60)}", x=0.01, ha="left")
        handles: list[Artist] = [
            Line2D([], [], color=canvas.INK, label="observed"),
            Line2D([], [], color=canvas.BLUE, linewidth=2, label="forecast"),
        ]
        if any(response.nowcast for _, response in chosen):
            handles[0].set_label("reported so far")
            handles.insert(1, Line2D([], [], color=canvas.GREEN, label="expected (nowcast)"))
        for depth, (low, high) in enumerate(bands, 1):
            name = f"quantile {low}" if low == high else f"quantiles {low} to {high}"
            handles.append(Patch(color=canvas.BLUE, alpha=1 - (1 - SHADE) ** depth, label=name))
        if first.samples:
            handles.append(Line2D([], [], color=canvas.BLUE, linewidth=0.5, label="some paths"))
        if first.peaks:
            words = "peak: chance by row; median time and height"
            handles.append(Line2D([], [], color=canvas.ORANGE, marker="^", label=words))
        figure.legend(handles=handles, loc="outside lower center", ncols=min(5, len(handles)))

    return canvas.chart(max(9, 3.6 * across), 0.8 + down * (3.4 if down == 1 else 2.2), draw)


def _bands(levels: list[str]) -> list[tuple[str, str]]:
    """Pairs of levels, widest first. A lone level is shaded as far as the forecast."""
    levels.sort(key=float)
    pairs = list(zip(levels, levels[::-1], strict=True))[: max(1, len(levels) // 2)]
    return pairs[:: math.ceil(len(pairs) / MAX_BANDS) or 1]


def _draw_panel(
    axes: Axes, frame: Frame, response: ForecastResponse, column: str, bands: list[tuple[str, str]]
) -> None:
    axes.set_title(canvas.panel_title(frame.id, column))
    if column not in response.forecast.columns:
        axes.text(0.5, 0.5, "not reported", ha="center", transform=axes.transAxes)
        axes.set_axis_off()
        return
    place = response.forecast.columns.index(column)
    values = np.array([row[place] for row in response.forecast.values], dtype=float)
    rows = max(LEAST_HISTORY, HISTORY_IN_HORIZONS * len(values))
    ticks = frame.axis.ticks
    history = frame.slice(int(np.searchsorted(ticks, ticks[-1] - rows)), len(frame))
    canvas.draw_history(axes, history, column)

    # Everything starts from the last row, so that a forecast of one row is still a line and a fan.
    x = canvas.Timeline(frame.axis).at_ticks(ticks[-1] + np.arange(len(values) + 1))
    last = history.select([column]).values[-1, 0]
    if response.nowcast and column in response.nowcast.columns:
        last = _draw_nowcast(axes, frame, response.nowcast, column, bands)
    line = np.append(last, values)
    for pair in bands:
        low, high = ([last, *(row[place] for row in response.quantiles[key])] for key in pair)
        upper = line if pair[0] == pair[1] else high
        axes.fill_between(x, low, upper, color=canvas.BLUE, alpha=SHADE, linewidth=0)
    axes.plot(x, line, color=canvas.BLUE, linewidth=1.8, marker="." if len(x) < 14 else None)
    axes.axvline(x[0], color=canvas.GREY, linewidth=0.6, linestyle=":")
    for path in (response.samples or [])[:MAX_PATHS]:
        axes.plot(x, [last, *(row[place] for row in path)], color=canvas.BLUE, lw=0.5, alpha=0.5)
    _draw_events(axes, x[1:], response, column)


def _draw_nowcast(
    axes: Axes, frame: Frame, nowcast: NowcastRows, column: str, bands: list[tuple[str, str]]
) -> float:
    """Gives its last value."""
    x, place = canvas.Timeline(frame.axis).at_times(nowcast.time), nowcast.columns.index(column)
    values = np.array(nowcast.values, dtype=float)[:, place]
    for pair in bands:
        low, high = (np.array(nowcast.quantiles[key], dtype=float)[:, place] for key in pair)
        upper = values if pair[0] == pair[1] else high
        axes.fill_between(x, low, upper, color=canvas.GREEN, alpha=SHADE, linewidth=0)
    axes.plot(x, values, color=canvas.GREEN, linewidth=1.4, marker="." if len(x) < 14 else None)
    return float(values[-1])


def _draw_events(axes: Axes, x: Floats, response: ForecastResponse, column: str) -> None:
    for each in (each for each in response.thresholds or () if each.column == column):
        axes.axhline(each.value, color=canvas.RED, linewidth=0.9, linestyle="--")
        words, place = f"{each} at any row: {each.any:.0%}", axes.get_yaxis_transform()
        axes.text(0.01, each.value, words, color=canvas.RED, va="bottom", transform=place)
    for peak in (each for each in response.peaks or () if each.column == column):
        chances, heights = np.array(peak.by_step), list(peak.quantiles.values())
        bars, floor = 0.15 * chances / chances.max(), axes.get_xaxis_transform()
        axes.vlines(x, 0, bars, canvas.ORANGE, linewidth=2, transform=floor)
        middle = x[chances.cumsum().searchsorted(0.5)]
        axes.vlines(middle, heights[0], heights[-1], canvas.ORANGE)
        axes.plot(middle, peak.quantiles["0.5"], "^", color=canvas.ORANGE)
