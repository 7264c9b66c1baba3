"""Forecasts as the rows of a FluSight submission, or the reason that the hub would refuse them.

The rules are those of `hub-config/tasks.json` in cdcepi/FluSight-forecast-hub. The CDC's COVID-19
and RSV hubs take the same file. The rate-change and peak targets are counted over sample paths.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import EVENT_PATHS, ForecastResponse
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.tables.options import items

HUBVERSE_LEVELS = (0.01, 0.025, *(round(0.05 * n, 2) for n in range(1, 20)), 0.975, 0.99)
HUBVERSE_TARGET = "wk inc flu hosp"
PROPORTION_OF_COUNT = {
    "wk inc flu hosp": "wk inc flu prop ed visits",
    "wk inc covid hosp": "wk inc covid prop ed visits",
    "wk inc rsv hosp": "wk inc rsv prop ed visits",
}
HUBVERSE_TARGETS = tuple(target for pair in PROPORTION_OF_COUNT.items() for target in pair)
HORIZONS = range(-1, 4)
# The FIPS codes of the states, the District of Columbia and Puerto Rico.
LOCATIONS = {"US", "72", *(f"{n:02}" for n in range(1, 57) if n not in (3, 7, 14, 43, 52))}
HEADER = (
    *("reference_date", "target", "horizon", "target_end_date"),
    *("location", "output_type", "output_type_id", "value"),
)
SATURDAY = 5
TRAJECTORIES = 100

RATE_CHANGE = "wk flu hosp rate change"
PEAK_WEEK, PEAK_HEIGHT = PEAK_TARGETS = ("peak week inc flu hosp", "peak inc flu hosp")
PATH_TARGETS = (RATE_CHANGE, *PEAK_TARGETS)
CATEGORIES = ("large_decrease", "decrease", "stable", "increase", "large_increase")
RATE_LIMITS = ((0.3, 1.7), (0.5, 3.0), (0.7, 4.0), (1.0, 5.0))
"""At horizons 0 to 3, in admissions for 100,000 people: where stable ends and large begins."""
STABLE_COUNT = 10
WEEK = timedelta(weeks=1)

WeeklyPaths = dict[date, Floats]
"""For each week that is measured or forecast, its admissions in every path."""


def check_hubverse(
    frames: Sequence[Frame],
    column: str | None = None,
    target: str = HUBVERSE_TARGET,
    peak_weeks: str | None = None,
) -> None:
    """Refuses data that cannot give a submission, before any time is spent on forecasting."""
    targets = _targets(target)
    variable = _variable([frame.columns for frame in frames], column)
    _locations([frame.id for frame in frames])
    if _has_peak(targets):
        season_weeks(peak_weeks)
    for frame in frames:
        if len(frame) > 1:
            _saturdays(frame.axis.times(len(frame), len(frame) + 2))
        if variable in frame.columns:
            values = frame.values[:, frame.columns.index(variable)]
            _check_observed(values, variable, _weekly_target(targets))


def needs_paths(target: str) -> bool:
    return any(each in PATH_TARGETS for each in _targets(target))


def hubverse_rows(
    responses: Sequence[ForecastResponse],
    frames: Sequence[Frame],
    target: str,
    column: str | None,
    peak_weeks: str | None = None,
    trajectories: bool | None = None,
) -> tuple[list[Sequence[object]], list[Notice]]:
    """The first week after the newest data is the reference date and horizon 0.

    A submission has one reference date, so a location that reports late starts at a negative
    horizon. `frames` are the series that were forecast. Without them, only the size of the
    forecasts can tell counts from proportions. `target` may name several, with commas.

    By default, forecasts that have samples give `trajectories`, unless a target needs the samples.
    """
    targets = _targets(target)
    weekly = _weekly_target(targets)
    variable = _variable([response.forecast.columns for response in responses], column)
    codes = _locations([response.forecast.id for response in responses])
    by_code = dict(zip(codes, responses, strict=True))
    measured = dict(zip(_locations([frame.id for frame in frames]), frames, strict=True))
    weeks, bands = {}, {}
    for code, response in by_code.items():
        if variable in response.forecast.columns:
            days = _saturdays(response.forecast.time or [0])
            first = _first_forecast_row(response, days, measured.get(code), variable)
            weeks[code], bands[code] = days[first:], _bands(response, variable)[first:]
    if frames:
        check_hubverse(frames, variable, target, peak_weeks)
    else:
        _check_forecast(np.concatenate(list(bands.values())), variable, weekly)
    reference = max(days[0] for days in weeks.values())
    horizons = {code: [(day - reference).days // 7 for day in weeks[code]] for code in bands}
    rows: list[Sequence[object]] = [HEADER]
    whole = weekly in PROPORTION_OF_COUNT
    if trajectories is None:
        trajectories = bool(responses[0].samples) and not needs_paths(target)
    for code, band in bands.items() if weekly in targets else ():
        outputs: dict[str, tuple[Sequence[object], Floats]] = {"quantile": (HUBVERSE_LEVELS, band)}
        if trajectories:  # An id names one path of one location, through all of its horizons.
            ids = [f"{code}_{number}" for number in range(1, TRAJECTORIES + 1)]
            outputs["sample"] = ids, _trajectories(by_code[code], variable)[-len(band) :]
        for kind, (keys, table) in outputs.items():
            for day, horizon, values in zip(weeks[code], horizons[code], table, strict=True):
                written = np.rint(values).astype(int) if whole else values.clip(max=1)
                rows += [
                    (reference, weekly, horizon, day, code, kind, key, value)
                    for key, value in zip(keys, written.tolist(), strict=True)
                    if horizon in HORIZONS
                ]
    for code in bands if needs_paths(target) else ():
        if horizons[code][-1] >= HORIZONS[0]:
            weekly_paths = _weekly_paths(by_code[code], measured.get(code), variable, weeks[code])
            if RATE_CHANGE in targets:
                people = population(measured[code], variable)
                rows += [
                    (reference, RATE_CHANGE, horizon, day, code, "pmf", name, chance)
                    for horizon, day, name, chance in rate_changes(weekly_paths, reference, people)
                ]
            rows += _peak_rows(weekly_paths, targets, peak_weeks, reference, code)
    notices = _notices(by_code, horizons)
    if _has_peak(targets):
        notices = [each for each in notices if each.code != "horizons_left_out"]
    return rows, notices


def _trajectories(response: ForecastResponse, variable: str) -> Floats:
    """[weeks, TRAJECTORIES]."""
    if len(paths := (response.samples or [])[:TRAJECTORIES]) < TRAJECTORIES:
        raise _not_hubverse(
            f"{TRAJECTORIES} samples for each location's trajectories, and found {len(paths)}. Use "
            + option("samples", TRAJECTORIES)
            + ", or ask for none"
        )
    return np.array(paths)[..., response.forecast.columns.index(variable)].T.clip(min=0)


def _weekly_paths(
    response: ForecastResponse, frame: Frame | None, variable: str, weeks: list[date]
) -> WeeklyPaths:
    if frame is None or not response.samples:
        raise _not_hubverse(
            f"the series and {EVENT_PATHS:,} or so samples of its forecast for the rate-change and "
            f"peak targets, and {quote(response.forecast.id)} lacks one. Ask for "
            + option("samples")
        )
    paths = np.array(response.samples)[:, -len(weeks) :, response.forecast.columns.index(variable)]
    past = dict(zip(frame.axis.times(), frame.select([variable]).values[:, 0], strict=True))
    if (nowcast := response.nowcast) and variable in nowcast.columns:
        place = nowcast.columns.index(variable)
        rows = zip(nowcast.time, nowcast.values, strict=False)
        past |= {time: row[place] for time, row in rows if time in past and row[place] is not None}
    return {
        date.fromisoformat(str(time)[:10]): np.broadcast_to(value, len(paths))
        for time, value in past.items()
        if value == value
    } | dict(zip(weeks, np.rint(paths.T).clip(0), strict=True))


def _peak_rows(
    weekly_paths: WeeklyPaths,
    targets: list[str],
    peak_weeks: str | None,
    reference: date,
    code: str,
) -> list[Sequence[object]]:
    if not _has_peak(targets):
        return []
    season = season_weeks(peak_weeks)
    chances, heights = season_peak(weekly_paths, season, code)
    sizes = map(round, np.quantile(heights, HUBVERSE_LEVELS).tolist())
    answers: dict[str, tuple[str, Iterable[tuple[object, float]]]] = {
        PEAK_WEEK: ("pmf", zip(season, chances, strict=True)),
        PEAK_HEIGHT: ("quantile", zip(HUBVERSE_LEVELS, sizes, strict=True)),
    }
    return [
        (reference, target, "NA", "NA", code, kind, key, value)
        for target, (kind, pairs) in answers.items()
        if target in targets
        for key, value in pairs
    ]


def _first_forecast_row(
    response: ForecastResponse, days: list[date], frame: Frame | None, variable: str
) -> int:
    """Where another column ends earlier, the first rows repeat this one's measurements."""
    if all(notice.code != "ragged_end" for notice in response.notices):
        return 0
    if frame is not None and variable in frame.columns:
        known = np.flatnonzero(~np.isnan(frame.values[:, frame.columns.index(variable)]))
        after = str(frame.axis.time(int(known.max(initial=-1)) + 1))[:10]
        if after in (labels := list(map(str, days))):
            return labels.index(after)
    raise _not_hubverse(
        f"the series behind the forecast of {quote(response.forecast.id)}, whose columns end in "
        "different weeks. Send it in `series`"
    )


def _notices(by_code: dict[str, ForecastResponse], horizons: dict[str, list[int]]) -> list[Notice]:
    last = {code: each[-1] for code, each in horizons.items() if each[-1] >= HORIZONS[0]}
    furthest, everyone = max(last.values()), len(LOCATIONS)
    fix = "Add the missing weeks, or forecast further ahead."
    messages = {}
    if absent := [code for code in by_code if code not in last]:
        messages["locations_left_out"] = (
            f"The submission leaves out {quote_some(absent, everyone)}, whose data ends too early. "
            f"{fix}"
        )
    if short := [code for code in last if last[code] < min(furthest, HORIZONS[-1])]:
        messages["late_locations"] = (
            f"The submission lacks the last horizons of {quote_some(short, everyone)}, whose data "
            f"ends early. {fix}"
        )
    if furthest < HORIZONS[-1]:
        messages["horizons_missing"] = (
            f"The submission is partial: it ends at horizon {furthest}, and the hub takes up to "
            f"{HORIZONS[-1]}. For them all, use " + option("horizon", HORIZONS[-1] + 1) + "."
        )
    if furthest > HORIZONS[-1]:
        messages["horizons_left_out"] = (
            f"The hub takes horizons up to {HORIZONS[-1]}, so later weeks are left out."
        )
    if renamed := [code for code, each in by_code.items() if each.forecast.id != code]:
        messages["locations_renamed"] = (
            f"Locations are written as the hub's two-character codes: {quote_some(renamed)}."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]


def _targets(target: str) -> list[str]:
    targets, known = items(target) or [target], (*HUBVERSE_TARGETS, *PATH_TARGETS)
    if unknown := [each for each in targets if each not in known]:
        raise _not_hubverse(
            f"one of the hubs' targets, and {quote(unknown[0])} is not one. Set "
            + option("target")
            + f" to one of {quote_some(known, len(known))}"
        )
    if len({_weekly_target([each]) for each in targets}) > 1:
        raise _not_hubverse(f"targets that one series can give, but found {quote_some(targets)}")
    return targets


def _has_peak(targets: list[str]) -> bool:
    return any(each in PEAK_TARGETS for each in targets)


def _weekly_target(targets: list[str]) -> str:
    """The one whose units the data must have."""
    return HUBVERSE_TARGET if targets[0] in PATH_TARGETS else targets[0]


def _check_observed(values: Floats, variable: str, target: str) -> None:
    whole = target in PROPORTION_OF_COUNT
    values = values[~np.isnan(values)]
    if (wrong := values != np.rint(values) if whole else values > 1).any():
        raise _wrong_units(f"{quote(variable)} holds {values[wrong][-1]:.12g}", target)


def _check_forecast(bands: Floats, variable: str, target: str) -> None:
    if target in PROPORTION_OF_COUNT:
        if 0 < bands.max() < 1:
            raise _wrong_units(f"every quantile of {quote(variable)} is below 1", target)
    elif (median := bands[:, HUBVERSE_LEVELS.index(0.5)].max()) > 1:
        raise _wrong_units(f"{quote(variable)} is forecast to reach {median:.4g}", target)


def _wrong_units(found: str, target: str) -> InputError:
    if target in PROPORTION_OF_COUNT:
        return _not_hubverse(
            f"whole numbers of admissions for the target {quote(target)}, but {found}. For a "
            "proportion of visits, use "
            + option("target", PROPORTION_OF_COUNT[target])
            + ". If these are estimates of admissions, round them first"
        )
    return _not_hubverse(
        f"proportions from 0 to 1 for the target {quote(target)}, but {found}. Divide percentages "
        "by 100, or set " + option("target") + " to one of admissions"
    )


def _locations(ids: Sequence[str | None]) -> list[str]:
    """A spreadsheet saves 01 as 1, which can mean nothing else."""
    if None in ids:
        raise _not_hubverse(
            "a location for each series. Name its column with " + option("id_column")
        )
    codes = [str(name).strip().upper().zfill(2) for name in ids]
    if unknown := [name for name, code in zip(ids, codes, strict=True) if code not in LOCATIONS]:
        raise _not_hubverse(
            "each location as US or a state's FIPS code, such as 06, but found "
            f"{quote_some(unknown)}. Name the column of codes with "
            + option("id_column")
            + ", or leave these out"
        )
    if repeated := [code for code, times in Counter(codes).items() if times > 1]:
        raise _not_hubverse(f"one series for each location, but {quote(repeated[0])} has several")
    return codes


def _variable(columns_of_series: Sequence[Sequence[str]], column: str | None) -> str:
    columns = list(dict.fromkeys(name for names in columns_of_series for name in names))
    if column is None:  # The hubs' own target files call it `value` or `observation`.
        named = [name for name in columns if name.lower() in ("value", "observation")] or columns
        column = named[0] if len(named) == 1 else None
    if column is None or column not in columns:
        raise _not_hubverse(
            f"one variable. Choose among {quote_some(columns)} with " + option("columns")
        )
    return column


def _saturdays(times: Sequence[object]) -> list[date]:
    try:
        dates = [date.fromisoformat(str(time)[:10]) for time in times]
    except ValueError:
        dates = []
    weekly = all(day - dates[0] == timedelta(weeks=n) for n, day in enumerate(dates))
    if not dates or not weekly or dates[0].weekday() != SATURDAY:
        raise _not_hubverse(
            f"weekly data dated on Saturdays, but the forecast is for {quote_some(times, 2)}. "
            "Date each week by the Saturday that ends it"
        )
    return dates


def _bands(response: ForecastResponse, variable: str) -> Floats:
    """[weeks, levels], non-negative and ordered."""
    if missing := [level for level in HUBVERSE_LEVELS if str(level) not in response.quantiles]:
        raise _not_hubverse(f"its 23 quantile levels, but the forecast lacks {quote(missing[0])}")
    bands = np.array([response.quantiles[str(level)] for level in HUBVERSE_LEVELS])
    place = response.forecast.columns.index(variable)
    return np.sort(np.maximum(bands[:, :, place].T, 0.0), axis=1)


def _not_hubverse(need: str) -> InputError:
    return InputError("The hubverse format needs " + need + ".", code="not_hubverse")


def population(frame: Frame, variable: str) -> float:
    """From a column of that name, or from `weekly_rate`, which the hub's own data has."""
    columns = dict(zip(map(str.lower, frame.columns), frame.values.T, strict=True))
    people = columns.get("population", np.empty(0))
    if "weekly_rate" in columns and not len(people):
        rates = columns["weekly_rate"]
        people = 1e5 * columns[variable.lower()][rates > 0] / rates[rates > 0]
    if not len(people := people[people > 0]):
        raise _not_hubverse(
            f"the population of {quote(frame.id)} for {quote(RATE_CHANGE)}. Keep the hub's "
            "column weekly_rate in the data, or add a column named population"
        )
    return float(people[-1])


def rate_changes(
    weekly_paths: WeeklyPaths, reference: date, people: float
) -> Iterator[tuple[int, date, str, float]]:
    """Horizon, week, category and chance. Changes are from the week before the reference date."""
    for horizon, (stable, large) in enumerate(RATE_LIMITS):
        if (
            week := reference + horizon * WEEK
        ) in weekly_paths and reference - WEEK in weekly_paths:
            change = weekly_paths[week] - weekly_paths[reference - WEEK]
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
        raise _not_hubverse(
            "the season's first and last Saturday for a peak target, as the hub lists them. Give "
            "them as in " + option("peak_weeks", "2025-11-22,2026-05-23")
        )
    return [first + n * WEEK for n in range((last - first) // WEEK + 1)]


def season_peak(
    weekly_paths: WeeklyPaths, weeks: Sequence[date], location: str
) -> tuple[list[float], Floats]:
    """Each week's chance of being the highest, measured weeks included, and each path's height."""
    if (short := (weeks[-1] - max(weekly_paths)) // WEEK) > 0:
        raise _not_hubverse(
            f"a forecast up to {weeks[-1]} for a peak target, and that of {quote(location)} ends "
            f"on {max(weekly_paths)}. Add {short} to " + option("horizon")
        )
    unknown = np.full_like(weekly_paths[max(weekly_paths)], -1)
    season = np.array([weekly_paths.get(week, unknown) for week in weeks])
    if (heights := season.max(axis=0)).min() < 0:
        raise _not_hubverse(f"a value of {quote(location)} within " + option("peak_weeks"))
    highest = season == heights
    return _chances((highest / highest.sum(axis=0)).sum(axis=1)), heights


def _chances(counts: Floats | Integers) -> list[float]:
    """One more path is shared among the outcomes, since the log score cannot forgive a zero."""
    chances: list[float] = ((counts + 1 / len(counts)) / (counts.sum() + 1)).tolist()
    return chances
