"""Series as they were read, shaded by their regimes where those are known."""

from collections.abc import Sequence
from itertools import cycle, product

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tvnn.plots import canvas
from tvnn.schemas.common import Time
from tvnn.schemas.pattern import UNFAMILIAR, Pattern
from tvnn.series.frame import Frame

MAX_PANELS = 6
SHADE = 0.25


def series_figure(
    frames: Sequence[Frame],
    columns: Sequence[str] = (),
    spans: Sequence[tuple[str | None, Time, Time, str, str | None]] = (),
    note: str = "",
) -> Figure:
    """A span is a series' id, a first and a last time, a label, and its column if it has one."""
    names = frames[0].columns
    shown = canvas.varying_first(frames[0], columns or names, MAX_PANELS // min(len(frames), 3))
    chosen = frames[: MAX_PANELS // len(shown)]
    panels = list(product(chosen, shown))
    names_of_spans = sorted({span[3] for span in spans})
    colours = dict(zip((n for n in names_of_spans if n != UNFAMILIAR), cycle(canvas.COLOURS)))
    colours |= {name: canvas.INK for name in names_of_spans if name == UNFAMILIAR}
    cut = canvas.shown_of((len(chosen), len(frames), "series"), (len(shown), len(names), "columns"))

    def draw(figure: Figure) -> None:
        figure.suptitle(
            f"{'Regimes' if spans else 'The data'}{cut}{note and '. '}{note}", x=0.01, ha="left"
        )
        for index, (frame, column) in enumerate(panels, 1):
            axes, timeline = figure.add_subplot(len(panels), 1, index), canvas.Timeline(frame.axis)
            canvas.draw_history(axes, frame, column)
            own = [span for span in spans if span[0] == frame.id and span[4] in (None, column)]
            edges = timeline.at_times(time for span in own for time in span[1:3]).reshape(-1, 2)
            for span, (start, end) in zip(own, edges, strict=True):
                axes.axvspan(start, end, color=colours[span[3]], alpha=SHADE, linewidth=0)
            timeline.format(axes, 9)
            axes.set_title(canvas.panel_title(frame.id, column))
        if handles := [Patch(color=colour, alpha=SHADE) for colour in colours.values()]:
            labels = list(map(canvas.label, colours))
            figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 6))

    return canvas.chart(10, 0.8 + 1.9 * len(panels), draw)


def probabilities_figure(patterns: Sequence[Pattern], note: str) -> Figure:
    def draw(figure: Figure) -> None:
        axes, labels = figure.subplots(), list(patterns[0].probabilities)
        lines = [
            axes.plot([each.probabilities[label] for each in patterns], color=colour)[0]
            for label, colour in zip(labels, cycle(canvas.COLOURS))
        ]
        if strange := [at for at, each in enumerate(patterns) if each.unfamiliar]:
            lines += axes.plot(strange, [0.5] * len(strange), "x", color=canvas.INK)
            labels.append(UNFAMILIAR)
        axes.set(title=f"Each label's probability. {note}", xlabel="segment", ylim=(-0.02, 1.02))
        figure.legend(lines, list(map(canvas.label, labels)), loc="outside right upper")

    return canvas.chart(10, 3.4, draw)
