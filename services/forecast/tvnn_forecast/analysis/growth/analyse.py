"""What `/growth` and `tvnn growth` return."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tvnn.errors import quote
from tvnn.messages import count, option
from tvnn.progress import Progress
from tvnn.schemas.common import Notice
from tvnn.schemas.growth import ColumnGrowth, GrowthResponse, GrowthSettings
from tvnn.series.arrays import Floats
from tvnn.series.clock import in_hours
from tvnn.series.frame import Frame
from tvnn.series.gaps import usable_columns
from tvnn.series.repairs import combine_rows, occurrence
from tvnn.series.step import SECONDS
from tvnn.tables.plates import is_plate, well_name
from tvnn_forecast.analysis.design import Design, Levels, group_name, match_design
from tvnn_forecast.analysis.growth import curve, newest
from tvnn_forecast.analysis.growth.blanks import BLANK, Well, find_blanks
from tvnn_forecast.analysis.growth.groups import compare_groups, doubling, replicate_notices

SIGNED = 0.1
"""A column that falls below zero by this share of its highest value has no newest rate."""
MOST_CURVE_ROWS = 500
SURE, SLOWEST = 1.5, 10
"""A doubling time needs a rate of this many margins, as its window was chosen from the data. One
of over this many times the series' length is only drift."""

Found = dict[str, Any]


def measure_growth(
    frames: Sequence[Frame],
    settings: GrowthSettings,
    notices: Iterable[Notice] = (),
    progress: Progress | None = None,
) -> GrowthResponse:
    frames = in_hours(frames)
    design = match_design(frames, settings)
    notices = [*notices, *design.notices]
    wells = [well for frame in frames for well in _wells(frame, design)]
    # Wells on one plate, or one variable of several cultures, share a background.
    plates: dict[str | None, list[Well]] = {}
    for well in (well for well in wells if well.is_culture):
        plates.setdefault(well.frame.id if design.columns_are_units else well.column, []).append(
            well
        )
    for plate in plates.values():
        blank = 0.0 if settings.blank is None and _are_counts(plate) else settings.blank
        notices += find_blanks(plate, design, blank)
    records = []
    for well in wells:
        records.append(_measure(well, design, settings.window))
        if progress:
            progress(len(records) / len(wells), f"of {len(wells):,} columns")
    members: dict[str | None, dict[Levels, list[ColumnGrowth]]] = {}
    for well, record in zip(wells, records, strict=True):
        if record.group is not None and (levels := design.levels(well.unit)):
            column = None if design.columns_are_units else well.column
            members.setdefault(column, {}).setdefault(levels, []).append(record)
    order = design.groups()
    compared = [
        compare_groups({k: own[k] for k in order if k in own}, column, design)
        for column, own in members.items()
    ]
    groups = [group for each, _ in compared for group in each]
    notices += replicate_notices(
        groups, [w.unit for w, r in zip(wells, records, strict=True) if r.group], design
    )
    if fitted := sum(
        r.curve is not None and w.blank is None for w, r in zip(wells, records, strict=True)
    ):
        message = (
            f"With no blank wells to go by, the background of {count(fitted, 'curve')} was fitted, "
            "which widens the intervals. If you know it, give it with " + option("blank") + "."
        )
        notices.append(Notice(code="blank_fitted", message=message))
    return GrowthResponse(
        growth=records,
        groups=groups,
        comparisons=[comparison for _, each in compared for comparison in each],
        by=list(design.by),
        time_unit=frames[0].axis.step.unit,
        notices=list(dict.fromkeys(notices)),
    )


def _wells(frame: Frame, design: Design) -> list[Well]:
    """Rows that share a time are averaged or, in a group, are its first, second, ... replicate."""
    ticks, starts = np.unique(frame.axis.ticks, return_index=True)
    parts = [(ticks, frame.values)]
    if len(ticks) < len(frame) and design.by:
        turn = occurrence(frame.axis.ticks)
        parts = [(frame.axis.ticks[turn == n], frame.values[turn == n]) for n in np.unique(turn)]
    elif len(ticks) < len(frame):
        parts = [(ticks, combine_rows(frame.values, starts, "mean"))]
    current, plate, wells = set(usable_columns([frame])[0]), is_plate(frame.columns), []
    for at, name in enumerate(frame.columns):
        for number, (own, table) in enumerate(parts, 1):
            seen = table[:, at] == table[:, at]
            well = Well(frame, name, design.unit(frame, name), own[seen], table[seen, at])
            well.stopped, well.replicate = name not in current, number if len(parts) > 1 else None
            # On a plate, a column that is no well is the temperature or the like.
            named = (
                not plate
                or name in design.rows
                or any(test(name) for test in (well_name, BLANK.search))
            )
            well.is_culture = named and seen.sum() >= curve.LEAST_ROWS
            well.rises = well.is_culture and curve.is_one_rise(*_curve_rows(well))
            wells.append(well)
    return wells


def _are_counts(plate: list[Well]) -> bool:
    """Cases or animals, by date or counted each day or less often, have no background."""
    step, whole = plate[0].frame.axis.step, not any((well.values % 1).any() for well in plate)
    dated = step.kind == "calendar" and not is_plate([well.unit for well in plate])
    return (step.seconds or 0) >= SECONDS["day"] and (whole or dated)


def _measure(well: Well, design: Design, window: int | None) -> ColumnGrowth:
    levels = design.levels(well.unit)
    found: Found = {"id": well.frame.id, "column": well.column, "replicate": well.replicate}
    if len(well.values) < newest.LEAST_ROWS:
        reason = f"A rate needs {newest.LEAST_ROWS} values, and it has {len(well.values)}."
        return ColumnGrowth(**found, reason=reason)
    if well.is_blank and well.blank:
        return ColumnGrowth(**found, blank=well.blank.level, reason="It is a blank.")
    fit = _curve(well)
    times = well.frame.axis.step.size * well.ticks
    blank = fit.get("blank", well.background)
    if blank is not None:
        fit |= {"blank": blank, "auc": np.trapezoid(well.values - blank, times)}
    # A fitted background that may be none at all would only add noise to the newest rate.
    real = "curve" in fit and (well.blank or not fit["blank_low"] <= 0 <= fit["blank_high"])
    now = _newest(replace(well, values=well.values - fit["blank"]) if real else well, window)
    if "plateau" in fit:  # The creep of a culture that has stopped is not its doubling time.
        now = {name: value for name, value in now.items() if not name.startswith("doubling")}
    reasons = " ".join(part["reason"] for part in (now, fit) if "reason" in part)
    found |= {"group": levels and group_name(levels), "reason": reasons or None}
    return ColumnGrowth(**now | fit | found)


def _newest(well: Well, window: int | None) -> Found:
    axis, ticks, values = well.frame.axis, well.ticks, well.values
    if well.stopped:
        last = quote(axis.grid.times(ticks[-1:])[0])
        return {"reason": f"No newest rate: its values stop at {last}."}
    if values.min() <= -SIGNED * values.max() and not well.rises:
        return {"reason": "Its values are zero or negative, and have no logarithm."}
    firsts, lasts, values = newest.reporting_periods(axis, ticks, values)
    first = np.flatnonzero(values <= 0).max(initial=-1) + 1
    if len(values) - first < newest.LEAST_ROWS:
        return {"reason": "One of its newest values is zero or negative, and has no logarithm."}
    slope = newest.newest_slope(
        axis.step.size * (firsts + lasts)[first:] / 2,
        np.log(values[first:] / values[-1]),
        window and max(newest.LEAST_ROWS, window // int(np.median(lasts - firsts + 1))),
        newest.rounding(values) / values[-1],
    )
    start, end = axis.grid.times(np.array([firsts[-slope.rows], lasts[-1]]))
    found = _spread("rate", (slope.rate, slope.rate - slope.margin, slope.rate + slope.margin))
    span = axis.step.size * np.ptp(ticks)
    if (speed := abs(slope.rate)) > max(SURE * slope.margin, math.log(2) / span / SLOWEST):
        times = (math.log(2) / each for each in (speed, speed + slope.margin, speed - slope.margin))
        found |= _spread("doubling_time" if slope.rate > 0 else "halving_time", times)
    return found | {"rate_start": start, "rate_end": end}


def _curve_rows(well: Well) -> tuple[Floats, Floats]:
    """Times and values, averaged down to a number that is quick to fit."""
    starts = np.arange(0, len(well.values), math.ceil(len(well.values) / MOST_CURVE_ROWS))
    sizes = np.diff(starts, append=len(well.values))
    ticks, values = (np.add.reduceat(each, starts) / sizes for each in (well.ticks, well.values))
    return well.frame.axis.step.size * ticks, values


def _curve(well: Well) -> Found:
    if len(well.values) < curve.LEAST_ROWS:
        return {"reason": f"A curve needs {curve.LEAST_ROWS} values."}
    times, values = _curve_rows(well)
    if not well.rises or (fit := curve.fit_curve(times, values, well.blank)) is None:
        return {"reason": "No curve: it is not one rise that stands out from noise and drift."}
    axis = well.frame.axis
    nearest = np.abs(axis.step.size * well.ticks - times[0] - fit.time).argmin()
    found = (
        _spread("max_rate", fit.max_rate) | _spread("lag", fit.lag) | _spread("blank", fit.blank)
    )
    if fit.plateau is None:
        found["reason"] = "No plateau: it has not levelled off."
    else:
        found |= _spread("plateau", fit.plateau)
    [time] = axis.grid.times(well.ticks[[nearest]])
    return found | doubling(found) | {"max_rate_time": time, "curve": fit.model}


def _spread(name: str, estimate: Iterable[float]) -> Found:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
