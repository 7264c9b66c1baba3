"""What `/regimes/find` and `tvnn regimes` return: regimes found with no labels, in plain words."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from tvnn.errors import quote_some
from tvnn.progress import Progress
from tvnn.schemas.common import Notice
from tvnn.schemas.dynamics import NOT_SEARCHED
from tvnn.schemas.regimes import Regime, RegimeSpan, RegimesResponse
from tvnn.series.arrays import Floats
from tvnn.series.clock import in_one_unit
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.change_points import MIN_ROWS, find_regimes
from tvnn_forecast.analysis.dynamics.description import describe
from tvnn_forecast.analysis.dynamics.naming import FoundRegimes
from tvnn_forecast.analysis.dynamics.standardised import Standardised


def describe_regimes(
    frames: Sequence[Frame], notices: Iterable[Notice] = (), progress: Progress | None = None
) -> FoundRegimes:
    """Each series has regimes of its own. Its spans begin at the change points of `/dynamics`."""
    frames = in_one_unit(frames)
    spans: list[RegimeSpan] = []
    regimes: list[Regime] = []
    values: list[Floats] = []
    unsearched = []
    for done, frame in enumerate(frames, 1):
        series = Standardised.of(frame)
        found = series and find_regimes(series)
        if series is None or not found:
            unsearched.append(frame.id)
        else:
            bounds = [
                (f"regime {found[start] + 1}", slice(start, stop))
                for start, stop in pairwise([*found, len(series.rows)])
            ]
            segments: dict[str, list[slice]] = {}
            for label, rows in bounds:
                segments.setdefault(label, []).append(rows)
            regimes += (described := describe(frame, series, segments))
            leading = {each.label: frame.columns.index(each.columns[0]) for each in described}
            for label, rows in bounds:
                first, last = series.rows[rows][[0, -1]].tolist()
                start, end = frame.axis.time(first), frame.axis.time(last)
                spans.append(RegimeSpan(id=frame.id, start=start, end=end, label=label))
                values.append(frame.values[first : last + 1, leading[label]])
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
    response = RegimesResponse(spans=spans, regimes=regimes, time_unit=unit, notices=notices)
    return FoundRegimes(response, values)
