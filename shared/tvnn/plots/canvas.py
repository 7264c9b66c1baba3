"""The style that the figures share, and a time axis in the series' own terms."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import DAY, Calendar, JsonTime, TimeAxis
from tvnn.series.frame import Frame

Answer = TypeVar("Answer")

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY = COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"),
)
INK, GREY = "#222222", "#777777"
STYLE = {
    "text.parse_math": False,  # A column named $x$ stays text.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "agg.path.chunksize": 10_000,
}


class Chart(Figure):
    """Keeps its style when it is saved, and shows in a notebook with no help from pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return png(self)


def chart(width: float, height: float, draw: Callable[[Figure], None]) -> Figure:
    with _styled():
        figure = Chart(figsize=(width, height), dpi=120, layout="constrained")
        draw(figure)
    return figure


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which says as much as the warning.
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        yield


def rows(figure: Figure, *heights: float) -> list[SubFigure]:
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    return [figure.add_subfigure(grid[row]) for row in range(len(heights))]


def label(text: object, limit: int = 32) -> str:
    """A user's text on one short line. The middle goes, since names often differ at the end."""
    line = "".join(char if char.isprintable() else " " for char in str(text))
    return line if len(line) <= limit else f"{line[: limit * 2 // 3]}…{line[-(limit // 3) :]}"


def panel_title(series_id: str | None, column: str) -> str:
    return label(column) if series_id is None else f"{label(series_id, 18)}: {label(column, 18)}"


def varying_first(frame: Frame, columns: Sequence[str], count: int) -> list[str]:
    """`count` of the columns, in order, passing over nearly flat ones such as blank wells."""
    values = frame.select(columns).values
    high, low = np.fmax.reduce(values), np.fmin.reduce(values)
    varying = high - low > 0.1 * np.abs(high)
    return [columns[index] for index in np.sort(np.argsort(~varying, kind="stable")[:count])]


def shown_of(*parts: tuple[int, int, str]) -> str:
    """' (4 of 96 columns)', for each (shown, total, noun) that is cut short."""
    cut = [f"{shown} of {total:,} {noun}" for shown, total, noun in parts if shown < total]
    return f" ({', '.join(cut)})" if cut else ""


class Timeline:
    """Turns ticks of a series' grid into x values: dates, elapsed hours or its own numbers."""

    def __init__(self, axis: TimeAxis) -> None:
        self.axis = axis
        self._unit, self._scale = axis.step.unit or "time", axis.step.size
        if axis.step.kind == "elapsed" and (seconds := axis.step.seconds):
            long = seconds * len(axis) > 3 * 3600
            self._unit, self._scale = ("hour", seconds / 3600) if long else ("minute", seconds / 60)

    def at_ticks(self, ticks: Integers) -> Floats:
        grid = self.axis.grid
        if isinstance(grid, Calendar):
            return grid.wall_clock(grid.instants(ticks)) / DAY
        return grid.positions(ticks) * self._scale

    def at_times(self, times: Iterable[JsonTime]) -> Floats:
        """For times that the series has."""
        ticks = dict(zip(self.axis.times(), self.axis.ticks.tolist(), strict=True))
        return self.at_ticks(np.array([ticks[time] for time in times], dtype=np.int64))

    def trace(self, values: Floats) -> tuple[Floats, Floats]:
        """The x and y of a line that breaks at each long gap."""
        jumps = self.axis.jumps()
        x = self.at_ticks(self.axis.ticks)
        return np.insert(x, jumps, x[jumps]), np.insert(values, jumps, np.nan, axis=0)

    def format(self, axes: Axes, most_ticks: int) -> None:
        if isinstance(self.axis.grid, Calendar):
            locator = AutoDateLocator(minticks=2, maxticks=most_ticks)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        else:
            axes.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
            axes.set_xlabel(self._unit if self._unit in ("row", "time") else f"{self._unit}s")


def draw_history(axes: Axes, frame: Frame, column: str) -> None:
    x, y = Timeline(frame.axis).trace(frame.select([column]).values[:, 0])
    axes.plot(x, y, color=INK, linewidth=1, marker="." if len(x) <= 120 else None, markersize=3)


def panels(
    title: str,
    answers: Sequence[tuple[Frame, Answer]],
    draw_one: Callable[[Axes, Frame, Answer], None],
    handles: Sequence[Artist] = (),
) -> Figure:
    """A grid with a panel for each answer."""
    across = min(len(answers), 3)
    down = -(-len(answers) // across)

    def draw(figure: Figure) -> None:
        figure.suptitle(title, x=0.01, ha="left")
        for index, (frame, answer) in enumerate(answers, 1):
            draw_one(figure.add_subplot(down, across, index), frame, answer)
        if handles:
            figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))

    return chart(max(8, 4 * across), 1.4 + 2.3 * down, draw)
