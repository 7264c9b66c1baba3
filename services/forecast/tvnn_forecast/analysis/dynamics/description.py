"""Describes each regime of a series: its cycle, its trends, its level and its spread."""

import math
from typing import NamedTuple

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.schemas.dynamics import Mode
from tvnn.schemas.regimes import Regime
from tvnn.series.arrays import Floats
from tvnn.series.clock import in_words
from tvnn.series.frame import Frame
from tvnn.series.step import Step
from tvnn_forecast.analysis.dynamics.cycles_and_trends import (
    Trend,
    find_trend,
    is_cycle,
    is_harmonic,
    repeat_period,
)
from tvnn_forecast.analysis.dynamics.modes import leading_modes
from tvnn_forecast.analysis.dynamics.standardised import Standardised
from tvnn_forecast.analysis.dynamics.steps import MIN_SIDE, despike

LEADING = 3
MIN_MODE_SHARE = 0.1
MIN_WEIGHT = 0.5  # Of the strongest column's part in a mode, for another to lead it too.
MAX_MODE_ROWS = 4096
MIN_EXAMINED, ROWS_PER_EXAMINED = 16, 256
"""Bounds the time: among very many regimes, only the longest are searched for cycles and trends."""
EDGE_ROWS = 2  # A change point may be this far out.
MAX_SEARCHED = 4  # Columns, for a period of repetition.
MIN_SHIFT = 0.5  # In standard deviations from the other rows, for a level to be high or low.
CONSTANT = 1e-9  # A standard deviation that is only rounding.


def describe(frame: Frame, series: Standardised, segments: dict[str, list[slice]]) -> list[Regime]:
    """`segments` holds each label's rows. A cycle or a trend is read from the longest segment."""
    ranked = sorted(segments, key=lambda label: -max(map(_length, segments[label])))
    examined = set(ranked[: MIN_EXAMINED + len(series.rows) // ROWS_PER_EXAMINED])
    return [
        _regime(frame, series, label, own, label in examined) for label, own in segments.items()
    ]


def _length(segment: slice) -> int:
    return int(segment.stop - segment.start)


def _regime(
    frame: Frame, series: Standardised, label: str, segments: list[slice], examine: bool
) -> Regime:
    parts = [series.values[each] for each in segments]
    rows = sum(map(len, parts))
    level = np.sum([part.sum(axis=0) for part in parts], axis=0) / rows
    spread = np.sqrt(np.sum([len(part) * part.var(axis=0) for part in parts], axis=0) / rows)
    share, size = rows / len(series.rows), float(np.sqrt(np.square(spread).mean()))
    order = np.argsort(-np.hypot(level, spread), kind="stable")[:LEADING].tolist()
    motion = _Motion(None, None, [], order)
    if examine:
        motion = _motion(_Span(frame, series, max(segments, key=_length)), order, share == 1)
    order, words = motion.order, motion.words
    names = [series.columns[at] for at in order]
    amplitude = float(spread[order[0]] * series.scales[order[0]])
    if share < 1:
        shifted = int(np.abs(level).argmax())
        height = "high" if level[shifted] > 0 else "low"
        where = f"is {height}, with" if abs(level[shifted]) > MIN_SHIFT * (1 - share) else "has"
        mean = _in_units(series, shifted, level[shifted])
        words.append(f"{quote(series.columns[shifted])} {where} a mean of {mean}.")
        words.append(f"It varies {size:.0%} as much as the whole series.")
    rounded = f"{float(f'{amplitude:.3g}'):,g}" if spread[order[0]] > CONSTANT else "0"
    first = "; the first has" if names[1:] else ", with"
    words.append(f"Led by {quote_some(names)}{first} a standard deviation of {rounded}.")
    return Regime(
        id=frame.id,
        label=label,
        share=share,
        period=motion.period,
        envelope_rate=motion.envelope_rate,
        amplitude=amplitude,
        relative_size=size,
        columns=names,
        description=" ".join(words),
    )


class _Cycle(NamedTuple):
    period: float  # In rows.
    mode: Mode | None = None  # None where the series repeats, but no one wave leads it.


class _Span:
    """One segment of a series, with its gaps bridged, and the modes that matter in it."""

    def __init__(self, frame: Frame, series: Standardised, segment: slice) -> None:
        self.series, self._segment, self.step = series, segment, frame.axis.step
        self.rows = series.rows[segment]
        first = self.rows[:MAX_MODE_ROWS]
        own = Standardised.of(frame.slice(first[0], first[-1] + 1).select(series.columns))
        modes = leading_modes(own, frame.axis) if own else []
        self._modes = [mode for mode in modes if mode.share >= MIN_MODE_SHARE]
        self.trend_mode = next((mode for mode in self._modes if mode.period is None), None)

    def cycle(self) -> _Cycle | None:
        """The largest oscillating mode that is no noise, or else the period of repetition."""
        wave = self._wave()
        width = len(self.series.columns)
        columns = [self._column(at) for at in range(0, width, math.ceil(width / MAX_SEARCHED))]
        columns = [column for column in columns if column.std() > CONSTANT]
        period = repeat_period(np.column_stack(columns)) if columns else None
        if not period or (wave and not is_harmonic(np.column_stack(columns), wave.period, period)):
            return wave
        tested = sum(is_cycle(column, period) for column in columns)
        return _Cycle(period) if 2 * tested >= len(columns) else wave

    def trend(self, at: int, cycle: _Cycle | None) -> Trend | None:
        if len(self.rows) < MIN_SIDE:
            return None
        column = self._column(at) if cycle else despike(self.series.values[self._segment, at])
        start, stop = self._segment.start > 0, self._segment.stop < len(self.series.rows)
        column = column[start * EDGE_ROWS : len(column) - stop * EDGE_ROWS]
        return find_trend(column, cycle and cycle.period) if column.std() > CONSTANT else None

    def _wave(self) -> _Cycle | None:
        waves, real = [], []
        for mode in self._modes:
            if mode.period_rows:
                waves.append(_Cycle(mode.period_rows, mode))
                leader = self.series.columns.index(mode.loadings[0].column)
                if is_cycle(self._column(leader), mode.period_rows):
                    real.append(mode.period_rows)
        for wave in waves:
            # Sharp peaks may show best in a harmonic.
            if any(abs(wave.period / each - n) < 0.05 for each in real for n in (1, 2, 3)):
                return wave
        return None

    def _column(self, at: int) -> Floats:
        every = np.arange(self.rows[0], self.rows[-1] + 1)
        return np.asarray(np.interp(every, self.rows, self.series.values[self._segment, at]))


class _Motion(NamedTuple):
    period: float | None
    envelope_rate: float | None
    words: list[str]
    order: list[int]  # The leading columns.


def _motion(span: _Span, order: list[int], whole: bool) -> _Motion:
    """The cycle and the leading columns' trends. A whole series is led by its mode's columns."""
    series, cycle = span.series, span.cycle()
    mode = cycle.mode if cycle else span.trend_mode
    if whole and mode:
        leading = [each for each in mode.loadings[:LEADING] if each.weight >= MIN_WEIGHT]
        order = [series.columns.index(each.column) for each in leading]
    trends = {at: trend for at in order if (trend := span.trend(at, cycle))}
    significant = [at for at in trends if trends[at].significant]
    words = [_trend_in_words(series, at, trends[at]) for at in significant or [*trends][:1]]
    rate = mode.growth_rate if mode else None
    if cycle:
        opening = _cycle_in_words(cycle, span.step, len(span.rows))
        return _Motion(cycle.period * span.step.size, rate, [opening, *words], order)
    if significant:
        return _Motion(None, rate, words, order)
    return _Motion(None, None, ["No cycle or trend stands out.", *words], order)


def _cycle_in_words(cycle: _Cycle, step: Step, rows: int) -> str:
    what = f"A cycle of {in_words(step, cycle.period * step.size)}"
    if cycle.mode is None:
        return f"{what}."
    rate = cycle.mode.growth_rate
    if abs(rate) * rows * step.size < math.log(2):
        return f"{what}, steady in size."
    change = "doubles" if rate > 0 else "halves"
    return f"{what}, whose size {change} in {in_words(step, math.log(2) / abs(rate))}."


def _trend_in_words(series: Standardised, at: int, trend: Trend) -> str:
    first, second, *last = (_in_units(series, at, level) for level in trend.levels)
    name, up = quote(series.columns[at]), trend.levels[1] > trend.levels[0]
    if not trend.significant:
        return f"{name} wanders {'up' if up else 'down'} from {first} to {second}."
    way, back = ("rises", "falls") if up else ("falls", "rises")
    then = f", then {back} to {last[0]}" if last else ""
    return f"{name} {way} from {first} to {second}{then}."


def _in_units(series: Standardised, at: int, level: float) -> str:
    """Rounded to the second digit of the column's standard deviation."""
    scale = float(series.scales[at])
    value = round(float(series.means[at] + level * scale), 1 - math.floor(math.log10(scale)))
    return f"{value + 0.0:,.12g}"
