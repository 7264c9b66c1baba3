"""What `/rhythms` and `tvnn rhythms` return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
from scipy.special import fdtri, ncfdtrinc

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.schemas.experiment import FOUND_AT
from tvnn.schemas.rhythms import RhythmsResponse, RhythmsSettings
from tvnn.series.arrays import Floats
from tvnn.series.axis import TimeAxis
from tvnn.series.clock import cycle_phase, in_one_unit, in_words
from tvnn.series.frame import Frame
from tvnn.series.step import SECONDS, Step
from tvnn.series.timestamps import UNIT_OF_WORD
from tvnn_forecast.analysis.design import Design, Levels, group_name, match_design, q_values
from tvnn_forecast.analysis.rhythms.estimates import (
    LEAST_VALUES,
    Estimates,
    Table,
    t_margin,
    time_points,
)
from tvnn_forecast.analysis.rhythms.groups import Fields, differences, interval, population_mean

SHORT_RECORDING = 12
"""A subject with fewer values seldom shows a rhythm alone."""
HOPELESS = 3
"""An amplitude, in standard deviations of the noise, that few rhythms reach."""
ALL_COLUMNS = "value"
"""The variable's name, where the columns are its replicates."""

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Trace:
    """Some columns on the same times."""

    axis: TimeAxis  # For the clock, and the way that times are written.
    times: Floats
    values: Floats  # [columns, rows]
    columns: Sequence[str]
    id: str | None = None

    @classmethod
    def of(cls, frame: Frame) -> "Trace":
        times = frame.axis.positions() * frame.axis.step.size
        if frame.axis.step.size > 1e-3:  # So that series on different grids share their times.
            times = times.round(9)
        return cls(frame.axis, times, frame.values.T, frame.columns, frame.id)


def find_rhythms(
    frames: Sequence[Frame], settings: RhythmsSettings, notices: Iterable[Notice] = ()
) -> RhythmsResponse:
    """The q-values are over all that are tested."""
    frames = in_one_unit(frames)
    design, step = match_design(frames, settings), frames[0].axis.step
    period = None if settings.period is None else _period(settings.period, step)
    members = _members(frames, design)
    traces = [_pooled(each) for each in members.values()] or list(map(Trace.of, frames))
    notices = [*notices, *design.notices]
    if period is None:
        period, said = _default_period(traces, step)
        notices += said
    subjects = _are_recordings(list(members.values()))
    units = [unit for each in members.values() for unit in each] if subjects else traces
    short = subjects and max(len(unit.times) for unit in units) < SHORT_RECORDING
    pooled = not subjects and min(map(len, members.values()), default=0) > 1
    fits, reasons, averaged = _fit(units, period, step, bool(members), short or pooled)
    if averaged:
        message = "Replicates stray from the cosine together, so their means were tested instead."
        notices.append(Notice(code="replicates_averaged", message=message))
    if subjects:
        own = iter(fits)
        fits = [population_mean([next(own) for _ in each], short) for each in members.values()]
        reasons = [
            ["Fewer than two of its subjects could be tested."] * len(each.p) for each in fits
        ]
        message = "Fitted each replicate on its own, and tested the groups over their replicates."
        notices.append(Notice(code="population_mean", message=message))
    every_q = q_values(np.concatenate([each.p for each in fits]))
    qs = np.split(every_q, np.cumsum([len(each.p) for each in fits])[:-1])
    names: list[str | None] = [group_name(levels) for levels in members] or [None] * len(traces)
    rhythms = [
        record
        for each in zip(traces, fits, qs, reasons, names, strict=True)
        for record in _entries(*each, searched=period is None)
    ]
    of_group = dict(zip(members, zip(fits, qs, strict=True), strict=False))
    comparisons = [
        record
        for a, b in design.pairs(members, len(traces[0].columns))
        for record in _records(
            _compared(*of_group[a], *of_group[b], subjects, period is None),
            column=traces[0].columns,
            groups=repeat((group_name(a), group_name(b))),
        )
    ]
    if not (every_q < FOUND_AT).any():
        notices += _low_power(traces, fits, int((every_q == every_q).sum()), subjects)
    answer: Record = {"rhythms": rhythms, "comparisons": comparisons, "by": design.by}
    answer["members"] = {group_name(levels): units for levels, units in design.groups().items()}
    return RhythmsResponse.model_validate(answer | {"time_unit": step.unit, "notices": notices})


def _members(frames: Sequence[Frame], design: Design) -> dict[Levels, list[Trace]]:
    """Each group's subjects or replicates, in the design's order."""
    members: dict[Levels, list[Trace]] = {levels: [] for levels in design.groups()}
    for frame in frames if members else ():
        whole = Trace.of(frame if design.columns_are_units else frame.select(frames[0].columns))
        units = [(frame.id or "", whole)]
        if design.columns_are_units:
            units = [
                (name, replace(whole, values=values[None], columns=[ALL_COLUMNS]))
                for name, values in zip(frame.columns, whole.values, strict=True)
            ]
        for name, trace in units:
            if levels := design.levels(name):
                members[levels].append(trace)
    return members


def _pooled(traces: list[Trace]) -> Trace:
    times = np.concatenate([each.times for each in traces])
    order, first = times.argsort(kind="stable"), min(traces, key=lambda each: each.times[0])
    values = np.hstack([each.values for each in traces])[:, order]
    same = len({each.id for each in traces}) == 1
    return replace(first, times=times[order], values=values, id=first.id if same else None)


def _are_recordings(groups: list[list[Trace]]) -> bool:
    """Whether each replicate follows one subject over time, or only numbers separate samples.

    A subject stays above or below its group's mean from one time to the next. Samples do not.
    """
    sizes = [len(np.unique(trace.times)) for group in groups for trace in group]
    if max(map(len, groups), default=0) < 2 or np.median(sizes) < LEAST_VALUES:
        return False
    if any(not np.array_equal(trace.times, group[0].times) for group in groups for trace in group):
        return True
    products = []
    for group in groups:
        values = np.stack([trace.values for trace in group])
        seen = (values == values).sum(axis=0).clip(1)
        apart = np.nan_to_num(values - np.nansum(values, axis=0) / seen)
        apart /= np.sqrt(np.square(apart).mean(axis=(0, 2), keepdims=True)) + 1e-300
        products.append((apart[1:, :, 1:] * apart[1:, :, :-1]).ravel())
    correlations = np.concatenate(products)
    return bool(correlations.mean() > max(0.1, 1 / np.sqrt(len(correlations))))


def _period(period: float | str, step: Step) -> float:
    """In the step's unit."""
    text = str(period).strip().lower()
    number = text.rstrip("abcdefghijklmnopqrstuvwxyz")
    word = text[len(number) :]
    unit = (UNIT_OF_WORD | {"w": "week", "wks": "week", "y": "year"}).get(word)
    try:
        length = float(number or (1 if word else ""))
    except ValueError:
        length = 0
    if word:
        length *= SECONDS[unit] / SECONDS[step.unit] if unit and step.seconds else 0
    if not 0 < length < np.inf:
        form = ", or a length of time such as 24h" if step.seconds else ""
        raise InputError(
            option("period") + f" is {quote(period)}. Give a number above 0, in the unit of the "
            f"series' step of {step.describe()}{form}."
        )
    return length


def _calendar(step: Step) -> list[float]:
    """The lengths of the day, the week and the year. Numbers with no unit may be hours."""
    if step.kind == "number" and step.seconds is None:
        return [24.0]
    return [rows * step.size for name in ("day", "week", "year") if (rows := step.rows_in(name))]


def _default_period(traces: list[Trace], step: Step) -> tuple[float | None, list[Notice]]:
    """One day of samples can show a daily rhythm, but cannot measure its period."""
    day = next(iter(_calendar(step)), np.inf)
    points = [time_points(trace.times, day)[0] for trace in traces]
    times = max(points, key=np.ptp)
    gap = float(np.median(np.diff(times))) if len(times) > 1 else np.inf
    if not (0.9 * day <= np.ptp(times) + gap < 1.8 * day and 2 * gap < day):
        return None, []
    message = "The samples span under two days, which is too short to estimate a daily period. "
    if all(len(own) < len(trace.times) for own, trace in zip(points, traces, strict=True)):
        message += f"Tested {in_words(step, day)}; " + option("period") + " gives another."
        return day, [Notice(code="period_assumed", message=message)]
    message += "To test for one, use " + option("period", f"{day:g}") + "."
    return None, [Notice(code="period_out_of_reach", message=message)]


def _fit(
    traces: list[Trace], period: float | None, step: Step, alike: bool, independent: bool
) -> tuple[list[Estimates], list[Sequence[str | None]], bool]:
    """Each trace's estimates, with peaks on its own clock, why any are missing, and whether
    replicates were averaged.

    Traces on the same times are tested together. Among `alike` ones, a column with no rhythm is
    described at the period that it has where it is surest, so that the two can be compared.
    """
    together: dict[bytes, list[int]] = {}
    for at, trace in enumerate(traces):
        together.setdefault(trace.times.tobytes(), []).append(at)
    tables: dict[int, Table] = {}
    fits, reasons = {}, {}

    def keep(places: list[int], found: Estimates) -> None:
        ends = np.cumsum([len(traces[at].values) for at in places])
        for at, end in zip(places, ends, strict=True):
            rows = slice(end - len(traces[at].values), end)
            fits[at] = Estimates(*(each[rows] for each in found))
            reasons[at] = _reasons(tables[places[0]], rows, fits[at], step)

    for places in together.values():
        values = np.vstack([traces[at].values for at in places])
        tables[places[0]] = Table(
            traces[places[0]].times, values, period, _calendar(step), independent
        )
        keep(places, tables[places[0]].test())
    if alike and period is None:
        p = np.nan_to_num([fits[at].p for at in range(len(traces))], nan=2)
        cycles = np.array([fits[at].cycle for at in range(len(traces))])
        imposed = np.where(
            p < FOUND_AT, np.nan, 1 / cycles[p.argmin(axis=0), np.arange(p.shape[1])]
        )
        for places in together.values():
            keep(places, tables[places[0]].estimate(imposed[places].ravel()))
    clocked = [_on_own_clock(trace.axis, fits[at]) for at, trace in enumerate(traces)]
    averaged = any(table.averaged for table in tables.values())
    return clocked, [reasons[at] for at in range(len(traces))], averaged


def _on_own_clock(axis: TimeAxis, found: Estimates) -> Estimates:
    """An error in the period grows into one of the peak, with each cycle back to the clock's 0."""
    size = axis.step.size
    start = size * axis.positions(0, 1)[0] if axis.step.kind == "calendar" else 0
    peak = size * cycle_phase(axis, found.peak / size, np.nan_to_num(found.cycle, nan=1) / size)
    estimated = np.isclose(found.cycle * found.frequency, 1, rtol=1e-12, atol=0)
    slip = 2 * np.pi * found.frequency_error * (found.peak - start) * found.amplitude * estimated
    found.covariance[:, 1, 1] += slip**2
    return found._replace(peak=peak)


def _reasons(table: Table, rows: slice, found: Estimates, step: Step) -> list[str | None]:
    reasons: list[str | None] = [None] * len(found.p)
    for at in np.flatnonzero(found.p != found.p):
        times = table.distinct[~np.isnan(table.means[rows][at])]
        gap = np.median(np.diff(times)) if len(times) > 1 else 0
        if (count := table.counts[rows][at]) < LEAST_VALUES:
            reasons[at] = f"A rhythm needs {LEAST_VALUES} values, and it has {count}."
        elif len(times) < 3:
            reasons[at] = "A rhythm needs values at 3 times."
        elif table.period and table.period > (span := np.ptp(times) + gap):
            reasons[at] = (
                f"Its values span {in_words(step, span)}, less than one period of "
                f"{in_words(step, table.period)}."
            )
        elif 0.49 * (table.period or (np.ptp(times) + gap) / 2.2) <= gap:
            reasons[at] = (
                f"Its values are {in_words(step, gap)} apart. A cycle needs over two "
                "values in each period."
            )
        else:
            reasons[at] = "It is constant, or a straight line."
    return reasons


def _entries(
    trace: Trace,
    found: Estimates,
    q: Floats,
    reasons: Sequence[str | None],
    group: str | None,
    searched: bool,
) -> list[Record]:
    """The best of many cosines through noise, or one through a trend, gets no intervals."""
    freedom = np.where(
        (found.p < FOUND_AT) | ((found.p < 1) & (not searched)), found.freedom, np.nan
    )
    along, across = (t_margin(np.sqrt(found.covariance[:, at, at]), freedom) for at in (0, 1))
    # Where the amplitude's interval holds 0, the peak may be at any time.
    arc = np.where(
        across >= found.amplitude,
        np.pi,
        np.arcsin(across / np.fmax(found.amplitude, across + 1e-300)),
    )
    margin = t_margin(found.frequency_error, freedom if searched else np.nan * freedom)
    slowest = found.frequency - margin
    period = 1 / found.frequency
    # A peak that was fitted at a day moves by this much in each turn, if the period is no day.
    drift = np.abs(found.cycle - period)
    peak_margin = np.minimum(np.hypot(arc / (2 * np.pi) * found.cycle, drift), period / 2)
    fields = {
        "period": period,
        "period_low": 1 / (found.frequency + margin),
        "period_high": 1 / np.where(slowest > 0, slowest, np.nan),
        "cycle": found.cycle,
        **interval("peak", found.peak % period, peak_margin),
        **interval("amplitude", found.amplitude, along),
        **interval("mesor", found.mesor, t_margin(found.mesor_error, found.freedom)),
        "p": found.p,
        "q": q,
    }
    fields["amplitude_low"] = fields["amplitude_low"].clip(0)
    return _records(
        fields,
        id=repeat(trace.id),
        column=trace.columns,
        group=repeat(group),
        first_peak=_first_peaks(trace.axis, found),
        reason=(why if p != p else None for why, p in zip(reasons, found.p.tolist(), strict=True)),
    )


def _first_peaks(axis: TimeAxis, found: Estimates) -> list[object]:
    cycles = np.nan_to_num(found.cycle, nan=1) / axis.step.size
    start = cycle_phase(axis, axis.positions(0, 1), cycles)
    ahead = np.nan_to_num((found.peak / axis.step.size - start) % cycles, nan=-1)
    ticks, places = np.unique(np.rint(ahead).astype(int), return_inverse=True)
    times = np.array(axis.grid.times(axis.ticks[0] + ticks), dtype=object)
    return list(np.where(ahead < 0, np.array(None), times[places]))


def _compared(
    one: Estimates,
    first_q: Floats,
    other: Estimates,
    second_q: Floats,
    subjects: bool,
    searched: bool,
) -> Mapping[str, Any]:
    """Only columns with a rhythm in either group can differ, so only they get q-values."""
    fields: Fields = differences(one, other, subjects, searched)
    first, second, p = first_q < FOUND_AT, second_q < FOUND_AT, fields["p"]
    q = np.where(first | second | (p != p), q_values(np.where(first | second, p, np.nan)), 1)
    change = np.select(
        [
            p != p,
            q >= FOUND_AT,
            ~second & (fields["amplitude_difference_high"] < 0),
            ~first & (fields["amplitude_difference_low"] > 0),
        ],
        [np.array(None), "same", "lost", "gained"],
        "changed",
    )
    return fields | {"q": q, "change": change}


def _records(arrays: Mapping[str, Any], **others: Iterable[object]) -> list[Record]:
    """One for each column, with None for NaN."""
    columns = {
        name: (
            np.where(values == values, values, np.array(None))
            if (values != values).any()
            else values
        ).tolist()
        for name, values in arrays.items()
    } | others
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=False)]


def _low_power(
    traces: list[Trace], fits: list[Estimates], tests: int, subjects: bool
) -> list[Notice]:
    """Says so where even a strong rhythm would have been missed one time in five."""
    if not tests or subjects:
        return []
    freedom = float(np.nanmedian(np.concatenate([each.freedom for each in fits])))
    values = max(len(trace.times) for trace in traces)
    noncentrality = ncfdtrinc(2, freedom, 0.2, fdtri(2, freedom, 1 - FOUND_AT / tests))
    if (amplitude := np.sqrt(2 * noncentrality / values)) < HOPELESS:
        return []
    message = (
        f"This design has little power: with {values} values in a column, a lone rhythm is found "
        f"only if its amplitude is over {min(np.nan_to_num(amplitude, nan=50), 50):.0f} times the "
        "noise. Finding none does not show that there is none. Add replicates or times."
    )
    return [Notice(code="low_power", message=message)]
