"""Forecasts as the rows of a FluSight (hubverse) submission."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import ForecastResponse
from tvnn.series.frame import Frame

HUBVERSE_LEVELS = (0.01, 0.025, *(round(0.05 * n, 2) for n in range(1, 20)), 0.975, 0.99)
HUBVERSE_TARGET = "wk inc flu hosp"
HEADER = (
    *("reference_date", "target", "horizon", "target_end_date"),
    *("location", "output_type", "output_type_id", "value"),
)
SATURDAY = 5


def check_hubverse(frames: Sequence[Frame], column: str | None = None) -> None:
    """Refuses data that cannot give a submission, before any time is spent on training."""
    _variable(frames[0].columns, column)
    for frame in frames:
        _location(frame.id)
        if len(frame) > 1:
            _saturdays(frame.axis.times(len(frame), len(frame) + 2))


def hubverse_rows(
    responses: Sequence[ForecastResponse], target: str, column: str | None
) -> list[Sequence[object]]:
    """The first week after the newest data is the reference date and horizon 0.

    A submission has one reference date, so a location that reports late starts at a negative
    horizon. FluSight takes -1; earlier weeks are left out.
    """
    weeks = [_saturdays(response.forecast.time or [0]) for response in responses]
    reference = max(dates[0] for dates in weeks)
    rows: list[Sequence[object]] = [HEADER]
    for response, dates in zip(responses, weeks, strict=True):
        location = _location(response.forecast.id)
        for day, values in zip(dates, _quantiles(response, column, target), strict=True):
            horizon = (day - reference).days // 7
            if horizon >= -1:
                rows += [
                    (reference, target, horizon, day, location, "quantile", level, value)
                    for level, value in zip(HUBVERSE_LEVELS, values, strict=True)
                ]
    return rows


def late_notices(responses: Sequence[ForecastResponse]) -> list[Notice]:
    """Names the locations that lack some or all of a submission's horizons."""
    firsts = [_saturdays(response.forecast.time or [0])[0] for response in responses]
    reference = max(firsts)
    late = [r.forecast.id for r, day in zip(responses, firsts, strict=True) if day < reference]
    if not late:
        return []
    message = (
        f"The data of {quote_some(late)} ends early, so the submission lacks its last horizons, or "
        "all of them. Add the missing weeks, or raise --horizon."
    )
    return [Notice(code="late_locations", message=message)]


def _location(name: str | None) -> str:
    if name is None:
        raise _refusal("a location for each series. Name its column with --id-column")
    return name


def _variable(columns: Sequence[str], column: str | None) -> int:
    if column is None:  # The hubs' own target files call it `value` or `observation`.
        named = [name for name in columns if name.lower() in ("value", "observation")] or columns
        column = named[0] if len(named) == 1 else None
    if column not in columns:
        raise _refusal(f"one variable. Choose among {quote_some(columns)} with --columns")
    return columns.index(column)


def _saturdays(times: Sequence[object]) -> list[date]:
    try:
        dates = [date.fromisoformat(str(time)[:10]) for time in times]
    except ValueError:
        dates = []
    weekly = all(day == dates[0] + timedelta(weeks=n) for n, day in enumerate(dates))
    if not dates or not weekly or dates[0].weekday() != SATURDAY:
        raise _refusal(
            f"weekly data dated on Saturdays, but the forecast is for {quote_some(times, 2)}. "
            "Date each week by the Saturday that ends it"
        )
    return dates


def _quantiles(response: ForecastResponse, column: str | None, target: str) -> list[list[float]]:
    """[weeks, levels], non-negative and ordered; whole numbers unless the target is a share."""
    variable = _variable(response.forecast.columns, column)
    if missing := [level for level in HUBVERSE_LEVELS if str(level) not in response.quantiles]:
        raise _refusal(f"its 23 quantile levels, but the forecast lacks {quote(missing[0])}")
    bands = np.array([response.quantiles[str(level)] for level in HUBVERSE_LEVELS])
    ordered = np.sort(np.maximum(bands[:, :, variable].T, 0.0), axis=1)
    rows: list[list[float]] = ordered.tolist()
    if {"prop", "rate", "perc", "percent", "ili"} & set(target.lower().split()):
        return rows
    return [[round(value) for value in row] for row in rows]


def _refusal(need: str) -> InputError:
    return InputError(f"The hubverse format needs {need}.", code="not_hubverse")
