"""What `/rhythms` and `tvnn rhythms` return."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from tvnn.cancellation import check_cancelled
from tvnn.errors import InputError, quote
from tvnn.schemas.common import Notice
from tvnn.schemas.rhythms import Rhythm, RhythmsResponse
from tvnn.series.arrays import Floats
from tvnn.series.axis import TimeAxis
from tvnn.series.clock import cycle_phase, in_one_unit, in_words
from tvnn.series.frame import Frame
from tvnn.series.step import SECONDS, Step
from tvnn_forecast.analysis.rhythms import search
from tvnn_forecast.analysis.rhythms.cosinor import Columns
from tvnn_forecast.analysis.rhythms.estimates import Estimates, estimate

LEAST_VALUES = 6
CELLS_AT_ONCE = 50_000
UNIT_OF_WORD = {
    "s": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "d": "day",
    "w": "week",
    "wk": "week",
    "y": "year",
}

Found = dict[str, Any]


def find_rhythms(
    frames: Sequence[Frame], period: float | str | None = None, notices: Iterable[Notice] = ()
) -> RhythmsResponse:
    """Series on the same times are tested together. The q-values are over all that are tested."""
    frames = in_one_unit(frames)
    unit = frames[0].axis.step.unit
    alike: dict[tuple[float, bytes], list[int]] = {}
    for index, frame in enumerate(frames):
        alike.setdefault((frame.axis.step.size, frame.axis.positions().tobytes()), []).append(index)
    of_frame: dict[int, list[Found]] = {}
    for members in alike.values():
        axis = frames[members[0]].axis
        rows = None if period is None else _period_in_rows(period, axis.step)
        found = iter(_describe(axis, np.vstack([frames[at].values.T for at in members]), rows))
        for at in members:
            of_frame[at] = [
                {"id": frames[at].id, "column": name, **next(found)} for name in frames[at].columns
            ]
    records = [each for at in range(len(frames)) for each in of_frame[at]]
    if tested := [each for each in records if "p" in each]:
        for each, q in zip(tested, false_discovery_control([e["p"] for e in tested]), strict=True):
            each["q"] = q
    return RhythmsResponse(
        rhythms=[Rhythm(**each) for each in records], time_unit=unit, notices=list(notices)
    )


def _period_in_rows(period: float | str, step: Step) -> float:
    text = str(period).strip().lower()
    number = text.rstrip("abcdefghijklmnopqrstuvwxyz")
    word = text[len(number) :]
    unit = UNIT_OF_WORD.get(singular := word.removesuffix("s") or word, singular)
    try:
        length = float(number or (1 if word else ""))
    except ValueError:
        length = 0
    if word and step.seconds and unit in SECONDS:
        rows = length * SECONDS[unit] / step.seconds
    else:
        rows = 0 if word else length / step.size
    if not 0 < rows < np.inf:
        form = ", or a length of time such as 24h" if step.seconds else ""
        raise InputError(
            f"--period is {quote(period)}. Give a number above 0, in the unit of the series' step "
            f"of {step.describe()}{form}."
        )
    return rows


def _cycles(step: Step) -> list[float]:
    """The frequencies of the day, the week and the year. Numbers with no unit may be hours."""
    if step.kind == "number" and step.seconds is None:
        return [step.size / 24]
    return [1 / rows for name in ("day", "week", "year") if (rows := step.rows_in(name))]


def _describe(axis: TimeAxis, values: Floats, period: float | None) -> list[Found]:
    """`values` is [columns, rows]."""
    counts, positions = (values == values).sum(axis=1), axis.positions()
    found: list[Found] = [
        {"reason": f"A rhythm needs {LEAST_VALUES} values, and it has {count}."} for count in counts
    ]
    enough = np.flatnonzero(counts >= LEAST_VALUES)
    size = max(1, CELLS_AT_ONCE // len(positions))
    parts = [enough[at : at + size] for at in range(0, len(enough), size)]
    cycles = [each for each in _cycles(axis.step) if 1 / (np.ptp(positions) + 1) <= each < 0.5]
    # A period far out of reach is refused below, and only has to be safe to compute with.
    known = cycles if period is None else [1 / np.clip(period, 1, 2 * np.ptp(positions) + 4)]
    trials = []
    for part in parts:
        check_cancelled()
        ranked = Columns.of(positions, values[part]).ranked()
        trials.append(search.try_frequencies(ranked, known, period is None))
    if not trials:
        return found
    posterior = search.likely_memories(trials)
    for at, (part, tried) in enumerate(zip(parts, trials, strict=True)):
        check_cancelled()
        columns, own = Columns.of(positions, values[part]), posterior[at * size :][:size]
        frequency, chances = search.choose(columns.ranked(), tried, own)
        sizes = estimate(columns, frequency, own @ search.MEMORIES, None if period else cycles)
        for index, (place, record) in enumerate(zip(part, _records(axis, sizes), strict=True)):
            if not columns.scale[index]:
                found[place] = {"reason": "It is constant, or a straight line."}
            elif not tried.share[index].any():
                reach = columns.span[index], columns.spacing[index]
                found[place] = {"reason": _out_of_reach(period, *reach, axis.step)}
            else:
                found[place] = record | {"p": chances[index]}
                if period:
                    found[place] |= {"period_low": None, "period_high": None}
    return found


def _out_of_reach(period: float | None, span: float, spacing: float, step: Step) -> str:
    def length(rows: float) -> str:
        return in_words(step, rows * step.size)

    if period and period > span:
        return f"Its values span {length(span)}, less than one period of {length(period)}."
    return f"Its values are {length(spacing)} apart. A cycle needs over two values in each period."


def _records(axis: TimeAxis, sizes: Estimates) -> Iterator[Found]:
    step, periods = axis.step.size, 1 / sizes.frequency
    peaks = cycle_phase(axis, sizes.peak, periods)
    first = axis.ticks[0] + np.rint((sizes.peak - axis.positions(0, 1)[0]) % periods).astype(int)
    with np.errstate(divide="ignore"):
        longest = step / sizes.lowest_frequency.clip(0)
    fields = {
        "period": (step * periods).tolist(),
        "period_low": (step / sizes.highest_frequency).tolist(),
        "period_high": [each if each < np.inf else None for each in longest.tolist()],
        "peak": (step * peaks).tolist(),
        "peak_low": (step * (peaks - sizes.peak_margin)).tolist(),
        "peak_high": (step * (peaks + sizes.peak_margin)).tolist(),
        "first_peak": axis.grid.times(first),
        "amplitude": sizes.amplitude.tolist(),
        "amplitude_low": (sizes.amplitude - sizes.amplitude_margin).clip(0).tolist(),
        "amplitude_high": (sizes.amplitude + sizes.amplitude_margin).tolist(),
    }
    return (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
