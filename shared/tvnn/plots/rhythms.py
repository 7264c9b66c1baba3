"""Columns folded at their periods, on the series' own clock."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tvnn.plots import canvas
from tvnn.schemas.experiment import FOUND_AT
from tvnn.schemas.rhythms import Rhythm, RhythmComparison
from tvnn.series.clock import cycle_phase
from tvnn.series.frame import Frame

MAX_PANELS = 12


def rhythms_figure(
    frames: Sequence[Frame],
    rhythms: Sequence[Rhythm],
    comparisons: Sequence[RhythmComparison],
    members: Mapping[str, Sequence[str]],
    unit: str,
) -> Figure:
    """The rhythms and comparisons come surest first. A column's groups share a panel."""
    panels: dict[tuple[str | None, str], list[Rhythm]] = {}
    for rhythm in rhythms:
        panels.setdefault((None if members else rhythm.id, rhythm.column), []).append(rhythm)
    surest = {each.column: each for each in reversed(comparisons)}
    order = [key for each in comparisons if (key := (None, each.column)) in panels]
    chosen = list(dict.fromkeys([*order, *panels]))[:MAX_PANELS]
    colours = dict(zip(members, cycle(canvas.COLOURS)))

    def draw(axes: Axes, _: Frame, key: tuple[str | None, str]) -> None:
        first, compared = panels[key][0], surest.get(key[1])
        for rhythm in panels[key]:
            names = members[rhythm.group] if rhythm.group else None
            _draw(axes, rhythm, _samples(frames, rhythm, names), colours.get(rhythm.group or ""))
        q = compared.q if compared else first.q
        change = f"{compared.change}, " if compared else ""
        verdict = "not tested" if q is None else f"{change}q = {q:.2g}"
        axes.set_title(f"{canvas.panel_title(*key)}: {verdict}")
        if first.peak is not None and not members:
            axes.set_xlabel(f"period {first.period:.4g}, peak at {first.peak:.4g}")

    cut = canvas.shown_of((len(chosen), len(panels), "columns"))
    what = "Differences in rhythm" if comparisons else "Rhythms"
    title = f"{what}, surest first, each folded at its period{unit and f' in {unit}s'}{cut}"
    handles = [Line2D([], [], color=c, label=canvas.label(name)) for name, c in colours.items()]
    return canvas.panels(title, [(frames[0], key) for key in chosen], draw, handles[:6])


def _samples(frames: Sequence[Frame], rhythm: Rhythm, names: Sequence[str] | None) -> list[Frame]:
    """The columns behind a rhythm. A group's members are series, or else columns."""
    ids = {rhythm.id} if names is None else set(names)
    own = [frame for frame in frames if frame.id in ids]
    if own and rhythm.column in own[0].columns:
        return [frame.select([rhythm.column]) for frame in own]
    return [frame.select([name for name in frame.columns if name in ids]) for frame in frames]


def _draw(axes: Axes, rhythm: Rhythm, samples: list[Frame], colour: str | None) -> None:
    """A cosine that was not found to be a rhythm is dashed."""
    if not rhythm.cycle or rhythm.peak is None or rhythm.q is None:
        return
    size = 4 if sum(frame.values.size for frame in samples) < 300 else 1
    for frame in (frame for frame in samples if frame.columns):
        step = frame.axis.step.size
        clock = step * cycle_phase(frame.axis, frame.axis.positions(), rhythm.cycle / step)
        axes.plot(clock, frame.values, ".", color=colour or canvas.INK, markersize=size)
    x = np.linspace(0, rhythm.cycle, 100)
    wave = np.cos(2 * np.pi * (x - rhythm.peak) / rhythm.cycle) * (rhythm.amplitude or 0)
    style = "-" if rhythm.q < FOUND_AT else "--"
    axes.plot(x, (rhythm.mesor or 0) + wave, style, color=colour or canvas.BLUE)
