"""The series with its change points, its operators (the paper's Figure 5), and their spectrum."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from tvnn.plots import canvas
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.series.frame import Frame

MAX_LINES = 6
MAX_MATRICES = 6
MAX_SPECTRA = 400
MAX_LOADINGS = 10
LETTERS = "ABCDEF"


def dynamics_figure(
    frame: Frame, report: DynamicsResponse, columns: Sequence[str], changes: str
) -> Figure:
    """Of many `columns`, the leading mode's strongest are drawn. `changes` goes in a title."""
    names = list(columns)
    if len(names) > MAX_LINES and report.modes:
        names = [loading.column for loading in report.modes[0].loadings]
    names = names[:MAX_LINES]
    matrices = _spread(report.matrices, MAX_MATRICES)
    cut = canvas.shown_of((len(names), len(columns), "columns"))
    subject = "" if frame.id is None else f" of {canvas.label(frame.id)}"

    def draw(figure: Figure) -> None:
        title = f"Dynamics{subject}; model {canvas.label(report.model, 60)}"
        figure.suptitle(title, x=0.01, ha="left")
        top, middle, bottom = canvas.rows(figure, 3.6, 2.6, 3.6)
        series = top.subplots()
        _draw_series(series, frame.select(names), report, matrices)
        scales = ", each column on its own scale" if len(names) > 1 else ""
        dashed = ", dashed" if report.change_points else ""
        series.set_title(f"The series{scales}{cut}; {changes}{dashed}", pad=16)
        if matrices:
            _draw_matrices(middle, matrices, len(report.matrices))
        circle, modes, loadings = bottom.subplots(1, 3, width_ratios=[1.25, 1, 1])
        _draw_eigenvalues(circle, report)
        _draw_modes(modes, loadings, report)

    return canvas.chart(13, 10.2, draw)


def _spread(matrices: Sequence[KoopmanMatrix], most: int) -> list[KoopmanMatrix]:
    shown = min(most, len(matrices))
    return [matrices[int((index + 0.5) * len(matrices) / shown)] for index in range(shown)]


def _draw_series(
    axes: Axes, frame: Frame, report: DynamicsResponse, matrices: list[KoopmanMatrix]
) -> None:
    timeline = canvas.Timeline(frame.axis)
    x, y = timeline.trace(frame.values)
    if len(frame.columns) == 1:
        axes.set_ylabel(canvas.label(frame.columns[0]))
    else:
        low, high = np.fmin.reduce(y), np.fmax.reduce(y)
        levels = -1.15 * np.arange(len(frame.columns))
        y = (y - (low + high) / 2) / np.where(high > low, high - low, 1) + levels
        axes.set_yticks(levels, [canvas.label(name, 24) for name in frame.columns])
    axes.plot(x, y, color=canvas.INK, linewidth=0.9 if len(x) < 1000 else 0.5)
    edges = [time for matrix in matrices for time in (matrix.start, matrix.end)]
    places = timeline.at_times([*edges, *report.change_points])
    across = axes.get_xaxis_transform()
    axes.vlines(places[len(edges) :], 0, 1, canvas.RED, "dashed", transform=across)
    for letter, (start, end) in zip(LETTERS, places[: len(edges)].reshape(-1, 2), strict=False):
        axes.axvspan(start, end, color=canvas.SKY, alpha=0.3)
        axes.text((start + end) / 2, 1.01, letter, transform=across, ha="center", color=canvas.BLUE)
    axes.margins(x=0.005)
    timeline.format(axes, 12)


def _draw_matrices(figure: SubFigure, matrices: list[KoopmanMatrix], total: int) -> None:
    cut = canvas.shown_of((len(matrices), total, "segments"))
    figure.suptitle(f"Local Koopman matrices{cut}", x=0.01, ha="left", fontsize=10)
    limit = float(np.quantile(np.abs([each.matrix for each in matrices]), 0.99)) or 1.0
    panels = figure.subplots(1, MAX_MATRICES)
    for letter, axes, each in zip(LETTERS, panels, matrices, strict=False):
        image = axes.imshow(each.matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set_title(f"{letter}: from {canvas.label(each.start, 20)}", fontsize=8)
        axes.set(xticks=[], yticks=[], xlabel=f"spectral radius {each.spectral_radius:.3g}")
        axes.spines[:].set_visible(True)
    for axes in panels[len(matrices) :]:
        axes.set_axis_off()
    figure.colorbar(image, ax=panels, shrink=0.75, pad=0.01, extend="both")


def _draw_eigenvalues(axes: Axes, report: DynamicsResponse) -> None:
    turn = np.linspace(0, 2 * np.pi, 200)
    axes.plot(np.cos(turn), np.sin(turn), color=canvas.GREY, linewidth=0.8)
    reach, beyond = 1.15, 0
    if spectra := [each.eigenvalues for each in _spread(report.matrices, MAX_SPECTRA)]:
        points = np.reshape(spectra, (-1, 2))
        reach = float(np.clip(1.05 * np.abs(points).max(), reach, 1.5))
        beyond = int(np.count_nonzero(np.abs(points).max(axis=1) > reach))
        ages = np.repeat(np.linspace(0, 1, len(spectra)), len(spectra[0]))
        dots = axes.scatter(
            points[:, 0], points[:, 1], 9, ages, alpha=0.7, linewidths=0, vmin=0, vmax=1
        )
        bar = axes.figure.colorbar(dots, ax=axes, shrink=0.7)
        bar.set_ticks([0, 1], labels=["first\nsegment", "last\nsegment"])
    if report.modes:
        real, imaginary = np.transpose([mode.eigenvalue for mode in report.modes])
        axes.plot(real, imaginary, "o", color=canvas.RED, fillstyle="none", label="leading modes")
        axes.legend(loc="lower left", borderpad=0, handletextpad=0)
    title = f"Eigenvalues and the unit circle{f' ({beyond} off the plot)' if beyond else ''}"
    axes.set(title=title, xlabel="real part", ylabel="imaginary part", aspect="equal")
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach))


def _draw_modes(modes: Axes, loadings: Axes, report: DynamicsResponse) -> None:
    if not report.modes:
        modes.text(0.5, 0.5, "No oscillation or trend stands out from the noise.", ha="center")
        modes.set_axis_off()
        loadings.set_axis_off()
        return
    unit = report.time_unit
    names = [
        ("trend" if mode.period is None else f"period {mode.period:.4g} {unit}{'s' * bool(unit)}")
        + f"\nenvelope {mode.growth_rate:+.2g}{unit and ' per '}{unit}"
        for mode in report.modes
    ]
    _draw_bars(modes, names, [100 * mode.share for mode in report.modes], canvas.RED)
    modes.set(title="Leading modes", xlabel="share of the variance (%)")
    every = report.modes[0].loadings
    strongest = every[:MAX_LOADINGS]
    names = [canvas.label(loading.column, 24) for loading in strongest]
    _draw_bars(loadings, names, [loading.weight for loading in strongest], canvas.BLUE)
    cut = canvas.shown_of((len(strongest), len(every), "columns"))
    loadings.set(title="Loadings of the first mode", xlabel=f"relative weight{cut}")


def _draw_bars(axes: Axes, names: list[str], sizes: list[float], colour: str) -> None:
    axes.barh(range(len(sizes)), sizes, height=0.6, color=colour, tick_label=names)
    axes.set_ylim(max(len(sizes), 5) - 0.5, -0.5)
    axes.tick_params(axis="y", labelsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
