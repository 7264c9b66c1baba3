"""Series with their anomalies, each beside the band that was expected."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tvnn.plots import canvas
from tvnn.schemas.anomalies import Anomaly, NewLevel
from tvnn.series.frame import Frame

MAX_PANELS = 12


def anomalies_figure(
    frames: Sequence[Frame],
    columns: Sequence[str],
    anomalies: Sequence[Anomaly],
    new_levels: Sequence[NewLevel],
) -> Figure:
    """`anomalies` are in order of time."""
    newest = {(each.id, each.column): at for at, each in enumerate(anomalies)}
    panels = [(frame, name) for frame in frames for name in columns or frame.columns]
    panels.sort(key=lambda panel: -newest.get((panel[0].id, panel[1]), -1))

    def draw(axes: Axes, frame: Frame, column: str) -> None:
        timeline = canvas.Timeline(frame.axis)
        own = [each for each in anomalies if (each.id, each.column) == (frame.id, column)]
        x = timeline.at_times(each.time for each in own)
        canvas.draw_history(axes, frame, column)
        axes.plot(x, [each.expected for each in own], "_", color=canvas.BLUE, zorder=3)
        axes.set_ylim(axes.get_ylim())  # A wide band must not flatten the series.
        axes.vlines(x, [a.low for a in own], [a.high for a in own], canvas.SKY, linewidth=2.5)
        axes.plot(x, [each.value for each in own], "o", color=canvas.RED, markersize=4)
        for level in new_levels:
            if (level.id, level.column) == (frame.id, column):
                start, end = timeline.at_times([level.start, level.accepted])
                axes.axvspan(start, end, color=canvas.ORANGE, alpha=0.2, linewidth=0)
        axes.set_title(canvas.panel_title(frame.id, column))
        timeline.format(axes, 6)

    handles = [
        Line2D([], [], color=canvas.RED, marker="o", linestyle="", label="anomaly"),
        Line2D([], [], color=canvas.BLUE, marker="_", linestyle="", label="expected"),
        Line2D([], [], color=canvas.SKY, linewidth=2.5, label="its band"),
        *[Patch(color=canvas.ORANGE, alpha=0.2, label="became a new level")] * bool(new_levels),
    ]
    cut = canvas.shown_of((min(len(panels), MAX_PANELS), len(panels), "columns"))
    return canvas.panels(f"Anomalies{cut}", panels[:MAX_PANELS], draw, handles)
