"""A forecast's chances and peaks as rows, for pandas and for the terminal."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from tvnn.schemas.forecast import ForecastResponse

Rows = list[dict[str, object]]


def chance_rows(responses: Sequence[ForecastResponse]) -> Rows:
    """For each threshold: its chance at any row, and the row at which it is likeliest, if any."""
    return [
        {
            "id": response.forecast.id,
            "column": each.column,
            "threshold": str(each),
            "any": each.any,
            "likeliest_time": (response.forecast.time or [])[each.by_step.index(max(each.by_step))]
            if any(each.by_step)
            else None,
            "chance_then": max(each.by_step),
        }
        for response in responses
        for each in response.thresholds or ()
    ]


def peak_rows(responses: Sequence[ForecastResponse]) -> Rows:
    """For each column: the peak's median time and its 80% interval, and its height's quantiles."""
    rows: Rows = []
    for response in responses:
        times = response.forecast.time or []
        for peak in response.peaks or ():
            so_far = list(accumulate(peak.by_step))
            shares = {"time": 0.5, "early_time": 0.1, "late_time": 0.9}
            rows.append(
                {"id": response.forecast.id, "column": peak.column}
                | {name: times[bisect_left(so_far, share)] for name, share in shares.items()}
                | {f"height_{level}": height for level, height in peak.quantiles.items()}
            )
    return rows
