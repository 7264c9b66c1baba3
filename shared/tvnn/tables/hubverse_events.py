"""FluSight's rate-change and peak targets, which are counted over a forecast's paths."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame

RATE_CHANGE = "wk flu hosp rate change"
PEAK_WEEK, PEAK_HEIGHT = PEAK_TARGETS = ("peak week inc flu hosp", "peak inc flu hosp")
PATH_TARGETS = (RATE_CHANGE, *PEAK_TARGETS)
CATEGORIES = ("large_decrease", "decrease", "stable", "increase", "large_increase")
RATE_LIMITS = ((0.3, 1.7), (0.5, 3.0), (0.7, 4.0), (1.0, 5.0))
"""At horizons 0 to 3, in admissions for 100,000 people: where stable ends and large begins."""
STABLE_COUNT = 10
WEEK = timedelta(weeks=1)

Course = dict[date, Floats]
"""For each week that is measured or forecast, its admissions in every path."""


def refusal(need: str) -> InputError:
    return InputError(f"The hubverse format needs {need}.", code="not_hubverse")


def population(frame: Frame, variable: str) -> float:
    """From a column of that name, or from `weekly_rate`, which the hub's own data has."""
    columns = dict(zip(map(str.lower, frame.columns), frame.values.T, strict=True))
    people = columns.get("population", np.empty(0))
    if "weekly_rate" in columns and not len(people):
        rates = columns["weekly_rate"]
        people = 1e5 * columns[variable.lower()][rates > 0] / rates[rates > 0]
    if not len(people := people[people > 0]):
        raise refusal(
            f"the population of {quote(frame.id)} for {quote(RATE_CHANGE)}. Keep the hub's "
            "column weekly_rate in the data, or add a column named population"
        )
    return float(people[-1])


def rate_changes(
    course: Course, reference: date, people: float
) -> Iterator[tuple[int, date, str, float]]:
    """Horizon, week, category and chance. Changes are from the week before the reference date."""
    for horizon, (stable, large) in enumerate(RATE_LIMITS):
        if (week := reference + horizon * WEEK) in course and reference - WEEK in course:
            change = course[week] - course[reference - WEEK]
            rate = np.abs(change) * 1e5 / people
            size = np.where(
                (rate < stable) | (np.abs(change) < STABLE_COUNT), 0, 1 + (rate >= large)
            )
            counts = np.bincount(2 + np.sign(change).astype(int) * size, minlength=len(CATEGORIES))
            for category, chance in zip(CATEGORIES, _chances(counts), strict=True):
                yield horizon, week, category, chance


def season_weeks(given: str | None) -> list[date]:
    """The Saturdays on which the hub lets a season peak."""
    try:
        first, last = (date.fromisoformat(part.strip()) for part in (given or "").split(","))
    except ValueError:
        first = last = date.min
    if first.strftime("%w") + last.strftime("%w") != "66" or not WEEK <= last - first <= 52 * WEEK:
        raise refusal(
            "the season's first and last Saturday for a peak target, as the hub lists them. "
            "Give them in --peak-weeks, such as '2025-11-22,2026-05-30'"
        )
    return [first + n * WEEK for n in range((last - first) // WEEK + 1)]


def season_peak(course: Course, weeks: Sequence[date], location: str) -> tuple[list[float], Floats]:
    """Each week's chance of being the highest, measured weeks included, and each path's height."""
    if (short := (weeks[-1] - max(course)) // WEEK) > 0:
        raise refusal(
            f"a forecast up to {weeks[-1]} for a peak target, and that of {quote(location)} ends "
            f"on {max(course)}. Add {short} to --horizon"
        )
    unknown = np.full_like(course[max(course)], -1)
    season = np.array([course.get(week, unknown) for week in weeks])
    if (heights := season.max(axis=0)).min() < 0:
        raise refusal(f"a value of {quote(location)} within --peak-weeks")
    highest = season == heights
    return _chances((highest / highest.sum(axis=0)).sum(axis=1)), heights


def _chances(counts: Floats | Integers) -> list[float]:
    """One more path is shared among the outcomes, since the log score cannot forgive a zero."""
    chances: list[float] = ((counts + 1 / len(counts)) / (counts.sum() + 1)).tolist()
    return chances
