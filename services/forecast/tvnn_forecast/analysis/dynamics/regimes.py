"""What `/regimes/find` and `tvnn regimes` return: regimes found with no labels, in plain words."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.progress import Progress
from tvnn.schemas.common import Notice
from tvnn.schemas.dynamics import NOT_SEARCHED, Mode
from tvnn.schemas.regimes import Regime, RegimeSpan, RegimesResponse
from tvnn.series.clock import in_one_unit, in_words
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.change_points import MIN_ROWS, find_regimes
from tvnn_forecast.analysis.dynamics.modes import leading_modes
from tvnn_forecast.analysis.dynamics.standardised import Standardised

LEADING = 3
MIN_MODE_SHARE = 0.1
MIN_WEIGHT = 0.5  # Of the strongest column's part in a mode, for another to lead it too.
MAX_MODE_ROWS = 4096


def describe_regimes(
    frames: Sequence[Frame], notices: Iterable[Notice] = (), progress: Progress | None = None
) -> RegimesResponse:
    """Each series has regimes of its own. Its spans begin at the change points of `/dynamics`."""
    frames = in_one_unit(frames)
    spans: list[RegimeSpan] = []
    regimes: list[Regime] = []
    unsearched = []
    for done, frame in enumerate(frames, 1):
        series = Standardised.of(frame)
        found = series and find_regimes(series.values, series.lengths, series.measured)
        if series is None or not found:
            unsearched.append(frame.id)
        else:
            segments: dict[int, list[slice]] = {}
            for (start, number), stop in zip(
                found.items(), [*found, len(series.rows)][1:], strict=True
            ):
                segments.setdefault(number, []).append(slice(start, stop))
                first, last = (frame.axis.time(int(series.rows[at])) for at in (start, stop - 1))
                spans.append(RegimeSpan(id=frame.id, start=first, end=last, label=_label(number)))
            regimes += [_regime(frame, series, *each) for each in segments.items()]
        if progress:
            progress(done / len(frames), f"of {len(frames):,} series")
    notices = list(notices)
    if unsearched:
        where = "" if unsearched == [None] else f" in {quote_some(unsearched)}"
        message = (
            f"Regimes were not looked for{where}: that needs {MIN_ROWS} measured rows of a column "
            "that varies."
        )
        notices.append(Notice(code=NOT_SEARCHED, message=message))
    unit = frames[0].axis.step.unit
    return RegimesResponse(spans=spans, regimes=regimes, time_unit=unit, notices=notices)


def _label(number: int) -> str:
    return f"regime {number + 1}"


def _regime(frame: Frame, series: Standardised, number: int, segments: list[slice]) -> Regime:
    parts = [series.values[each] for each in segments]
    rows = sum(map(len, parts))
    level = np.sum([part.sum(axis=0) for part in parts], axis=0) / rows
    spread = np.sqrt(np.sum([len(part) * part.var(axis=0) for part in parts], axis=0) / rows)
    longest = series.rows[max(segments, key=lambda each: each.stop - each.start)][:MAX_MODE_ROWS]
    mode = _leading_mode(frame.slice(longest[0], longest[-1] + 1).select(series.columns))
    order = np.argsort(-np.hypot(level, spread), kind="stable")[:LEADING].tolist()
    whole = rows == len(series.rows)
    if whole and mode:
        leading = [each for each in mode.loadings[:LEADING] if each.weight >= MIN_WEIGHT]
        order = [series.columns.index(each.column) for each in leading]
    names, size = [series.columns[at] for at in order], float(np.sqrt(np.square(spread).mean()))
    amplitude = float(spread[order[0]] * series.scales[order[0]])
    words = [_motion(mode, frame, len(longest))]
    if not whole:
        words.append(f"It varies {size:.0%} as much as the whole series.")
    rounded = f"{float(f'{amplitude:.3g}'):,g}"
    first = "; the first has" if names[1:] else ", with"
    words.append(f"Led by {quote_some(names)}{first} a standard deviation of {rounded}.")
    if abs(level[shifted := int(np.abs(level).argmax())]) > 0.5:
        words.append(
            f"{quote(series.columns[shifted])} is {'high' if level[shifted] > 0 else 'low'}."
        )
    return Regime(
        id=frame.id,
        label=_label(number),
        share=rows / len(series.rows),
        period=mode and mode.period,
        envelope_rate=mode and mode.growth_rate,
        amplitude=amplitude,
        relative_size=size,
        columns=names,
        description=" ".join(words),
    )


def _leading_mode(frame: Frame) -> Mode | None:
    """The largest cycle that matters, or else the largest trend."""
    series = Standardised.of(frame)
    modes = leading_modes(series, frame.axis) if series else []
    large = (mode for mode in modes if mode.share >= MIN_MODE_SHARE)
    return min(large, key=lambda mode: mode.period is None, default=None)


def _motion(mode: Mode | None, frame: Frame, rows: int) -> str:
    if mode is None:
        return "No cycle or trend stands out."
    step = frame.axis.step
    what = "A trend" if mode.period is None else f"A cycle of {in_words(step, mode.period)}"
    if abs(mode.growth_rate) * rows * step.size < math.log(2):
        return f"{what}, steady in size."
    change = "doubles" if mode.growth_rate > 0 else "halves"
    return f"{what}, whose size {change} in {in_words(step, math.log(2) / abs(mode.growth_rate))}."
