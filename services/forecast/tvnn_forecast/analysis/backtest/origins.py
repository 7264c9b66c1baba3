"""Where a backtest forecasts from: rows that the model was not trained on, if there are any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tvnn.schemas.backtest import BacktestPlan, Evidence
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import runs
from tvnn_forecast.analysis.backtest.split import rows_until, usual_cut
from tvnn_forecast.analysis.backtest.window import first_row, until
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.forecaster import Forecaster

LEAD_IN = 0.2
"""The share of a new subject's run that its first forecast reads."""
SAME_PERIOD = Notice(
    code="same_period",
    message="The scored rows are new to the model, but it has learned from other data of the same "
    "or later times. That can flatter it where series move together, as regions do.",
)


@dataclass(frozen=True, eq=False)
class Schedule:
    frames: list[Frame]
    """Each cut at the window's end."""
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
    frames = until(frames, plan.start, plan.end)

    def origins(frame: Frame, avoided: Flags, usual_first: int) -> Integers:
        first = usual_first if plan.start is None else first_row(frame, plan.start)
        return choose_origins(
            frame, first, horizon, forecaster.spec.min_rows, plan.origins, avoided
        )

    def usual_start(frame: Frame, is_new: bool) -> int:
        if is_new or plan.hold_out == "subjects" or not len(frame):
            return int(LEAD_IN * len(frame))
        return rows_until(frame, usual_cut([frame], horizon))

    fair = [
        origins(frame, rows, _after(rows) or usual_start(frame, card is not None))
        for frame, rows in zip(frames, seen, strict=True)
    ]
    if not any(map(len, fair)) and any(rows.any() for rows in seen):
        unfair = [origins(f, np.zeros(len(f), bool), usual_start(f, False)) for f in frames]
        return Schedule(frames, unfair, False, evidence, [])
    foreseen = card is not None and any(
        len(own) and own[0] < max(_after(rows), _rows_in_its_dates(card, frame))
        for frame, rows, own in zip(frames, seen, fair, strict=True)
    )
    return Schedule(frames, fair, True, evidence, [SAME_PERIOD] * foreseen)


def choose_origins(
    frame: Frame, first: int, horizon: int, min_rows: int, count: int, avoided: Flags | None = None
) -> Integers:
    """Evenly spread from row `first` on. No forecast meets a long gap, or a row to be avoided."""
    spans = [
        np.arange(max(first, run.start + min_rows), run.stop - horizon + 1) for run in runs(frame)
    ]
    possible = np.concatenate([np.zeros(0, dtype=np.int64), *spans])
    if avoided is not None:
        so_far = np.append(0, avoided.cumsum())
        possible = possible[so_far[possible] == so_far[possible + horizon]]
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
