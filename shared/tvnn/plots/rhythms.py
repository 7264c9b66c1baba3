"""Columns folded at their periods, on the series' own clock."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tvnn.plots import canvas
from tvnn.schemas.rhythms import FOUND_AT, Rhythm
from tvnn.series.clock import cycle_phase
from tvnn.series.frame import Frame

MAX_PANELS = 12


def rhythms_figure(answers: Sequence[tuple[Frame, Rhythm]], unit: str) -> Figure:
    chosen = sorted(answers, key=lambda pair: 2 if pair[1].p is None else pair[1].p)[:MAX_PANELS]
    cut = canvas.shown_of((len(chosen), len(answers), "columns"))
    title = f"Rhythms, surest first, each folded at its period{unit and f' in {unit}s'}{cut}"
    return canvas.panels(title, chosen, _draw)


def _draw(axes: Axes, frame: Frame, rhythm: Rhythm) -> None:
    name, axis = canvas.panel_title(frame.id, rhythm.column), frame.axis
    if not rhythm.period or rhythm.peak is None or rhythm.q is None:
        axes.set(title=f"{name}: not tested", xticks=[], yticks=[])
        return
    values = frame.select([rhythm.column]).values[:, 0]
    clock = axis.step.size * cycle_phase(axis, axis.positions(), rhythm.period / axis.step.size)
    x = np.linspace(0, rhythm.period, 100)
    wave = np.cos(2 * np.pi * (x - rhythm.peak) / rhythm.period) * (rhythm.amplitude or 0)
    axes.plot(clock, values, ".", color=canvas.INK, markersize=4 if len(values) < 300 else 1)
    colour = canvas.BLUE if rhythm.q < FOUND_AT else canvas.GREY
    axes.plot(x, np.nanmean(values) + wave, color=colour)
    axes.set(
        title=f"{name}: q = {rhythm.q:.2g}",
        xlabel=f"period {rhythm.period:.4g}, peak at {rhythm.peak:.4g}",
    )
