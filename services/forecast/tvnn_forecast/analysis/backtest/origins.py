"""Where a backtest forecasts from: rows that the model was not trained on, if there are any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tvnn.errors import quote_some
from tvnn.schemas.backtest import BacktestPlan, Evidence
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import runs
from tvnn_forecast.analysis.backtest.split import default_cut, first_row, rows_until, until
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.forecaster import Forecaster

WARM_UP = 0.2
"""The share of a new subject's run that its first forecast reads."""
SAME_PERIOD = Notice(
    code="same_period",
    message="The scored rows are new to the model, but it has learned from other data of the same "
    "or later times. That can flatter it where series move together, as regions do.",
)


@dataclass(frozen=True, eq=False)
class Schedule:
    frames: list[Frame]
    """What is scored: each series up to the window's end, less the columns that are left out."""
    origins: list[Integers]
    """For each series, the first row of each forecast."""
    held_out: bool
    judged_by: Evidence | None
    notices: list[Notice]


def schedule(
    forecaster: Forecaster,
    frames: Sequence[Frame],
    horizon: int,
    plan: BacktestPlan,
    after_training: bool,
) -> Schedule:
    """From the window's start, if it has one, and otherwise after a series' training rows.

    A subject that is new to the model is scored from early in its run, as it would be forecast.
    `tvnn/base` has seen no series, and is scored on the newest fifth of each.
    """
    card, fingerprints = forecaster.card, None if after_training else forecaster.fingerprints
    evidence: Evidence | None = None
    if card and not after_training:
        evidence = "values" if fingerprints else "dates"
    seen = [fingerprints.seen(f) if fingerprints else _seen_by_date(card, f) for f in frames]
    whole, frames, notices = frames, until(frames, plan.start, plan.end), list[Notice]()

    def origins(frame: Frame, excluded: Flags, default_first: int) -> Integers:
        first = default_first if plan.start is None else first_row(frame, plan.start)
        return choose_origins(
            frame, first, horizon, forecaster.spec.min_rows, plan.origins, excluded
        )

    def default_start(frame: Frame, is_new: bool) -> int:
        if is_new or plan.hold_out == "subjects" or not len(frame):
            return int(WARM_UP * len(frame))
        if (
            frame.versions
        ):  # The first third show how rows fill in, and the newest cannot be scored.
            newest = frame.versions.newest_ticks()
            first, last = newest[0], min(newest[-1], frame.axis.ticks[-1])
            return int(frame.axis.ticks.searchsorted(first + (last - first) // 3))
        return rows_until(frame, default_cut([frame], horizon))

    def from_start(is_new: bool) -> list[Integers]:
        return [origins(f, np.zeros(len(f), bool), default_start(f, is_new)) for f in frames]

    held_out = [
        origins(frame, rows, _after(rows) or default_start(frame, card is not None))
        for frame, rows in zip(frames, seen, strict=True)
    ]
    if card and not any(map(len, held_out)) and any(rows.any() for rows in seen):
        new = fingerprints.new_columns(whole, card.columns) if fingerprints else np.zeros(0, bool)
        if not new.any():
            return Schedule(frames, from_start(is_new=False), False, evidence, [])
        held_out, notices = from_start(is_new=True), [_shared(frames[0].columns, new)]
        frames = [replace(frame, values=np.where(new, frame.values, np.nan)) for frame in frames]
    same_period = card is not None and any(
        len(own) and own[0] < max(_after(rows), _rows_in_its_dates(card, frame))
        for frame, rows, own in zip(frames, seen, held_out, strict=True)
    )
    return Schedule(frames, held_out, True, evidence, notices + [SAME_PERIOD] * same_period)


def choose_origins(
    frame: Frame, first: int, horizon: int, min_rows: int, count: int, excluded: Flags | None = None
) -> Integers:
    """Evenly spread from row `first` on. No forecast meets a long gap, or a row to be excluded."""
    spans = [
        np.arange(max(first, run.start + min_rows), run.stop - horizon + 1) for run in runs(frame)
    ]
    possible = np.concatenate([np.zeros(0, dtype=np.int64), *spans])
    if excluded is not None:
        so_far = np.append(0, excluded.cumsum())
        possible = possible[so_far[possible] == so_far[possible + horizon]]
    if frame.versions:  # A forecast follows the newest row of some version.
        possible = possible[np.isin(frame.axis.ticks[possible - 1], frame.versions.newest_ticks())]
    if len(possible) <= count:
        return possible
    return possible[np.linspace(0, len(possible) - 1, count).round().astype(np.int64)]


def count_independent(scored: Sequence[tuple[Frame, Sequence[int]]], horizon: int) -> int:
    """The most of these forecasts that share no time. Subjects with no dates each have their own.

    Series on the same dates may move together, as the regions of a country do, so they count once.
    """
    dated: list[float] = []
    total = 0
    for frame, origins in scored:
        if frame.axis.step.kind == "calendar":
            dated += frame.axis.grid.positions(frame.axis.ticks[origins]).tolist()
        else:
            total += _apart(origins, horizon)
    return total + _apart(sorted(dated), horizon)


def _shared(columns: Sequence[str], new: Flags) -> Notice:
    message = (
        f"The model was trained on another table that shares {quote_some(compress(columns, ~new))} "
        f"with this one, so only {quote_some(compress(columns, new))} can be scored."
    )
    return Notice(code="shared_columns", message=message)


def _apart(starts: Sequence[float], horizon: int) -> int:
    count, free = 0, -np.inf
    for start in starts:
        if start > free:
            count, free = count + 1, start + horizon - 0.5
    return count


def _seen_by_date(card: ModelCard | None, frame: Frame) -> Flags:
    """Every row up to the newest training row; all, where dates would meet row numbers."""
    if card is None:
        return np.zeros(len(frame), dtype=bool)
    comparable = frame.axis.step.kind == card.step.kind
    return np.arange(len(frame)) < (rows_until(frame, card.last_position) if comparable else np.inf)


def _rows_in_its_dates(card: ModelCard, frame: Frame) -> int:
    dated = frame.axis.step.kind == card.step.kind == "calendar"
    return rows_until(frame, card.last_position) if dated else 0


def _after(seen: Flags) -> int:
    return int(np.flatnonzero(seen).max(initial=-1)) + 1
