"""Names each span of `tvnn regimes` with `tvnn/patterns`, wherever that classifier runs."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tvnn.descriptor import MIN_ROWS
from tvnn.schemas.common import Notice
from tvnn.schemas.pattern import Pattern, Subject
from tvnn.schemas.regimes import RegimeSpan, RegimesResponse
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame

LONGEST_WINDOW = 1200
"""The longest that the classifier was trained on. A longer span is read in equal parts."""
WINDOWS_AT_ONCE = 64

Classify = Callable[[Frame], list[Pattern]]
"""Labels each column of a frame, as one window."""


@dataclass(frozen=True, eq=False)
class FoundRegimes:
    response: RegimesResponse
    """Its spans have no names."""
    values: list[Floats]
    """For each span, the values of its regime's leading column."""

    def named(self, classify: Classify) -> RegimesResponse:
        windows = [
            (span, part)
            for span, values in enumerate(self.values)
            for part in np.array_split(values, math.ceil(len(values) / LONGEST_WINDOW))
            if np.isfinite(part).sum() >= max(MIN_ROWS, len(part) / 4)
        ]
        windows.sort(key=lambda window: len(window[1]))
        patterns: dict[int, list[Pattern]] = defaultdict(list)
        for at in range(0, len(windows), WINDOWS_AT_ONCE):
            spans, parts = zip(*windows[at : at + WINDOWS_AT_ONCE], strict=True)
            for pattern in classify(_as_columns(parts)):
                patterns[spans[int(str(pattern.column))]].append(pattern)
        named = [_named(span, patterns[at]) for at, span in enumerate(self.response.spans)]
        return self.response.model_copy(update={"spans": named})

    def unnamed(self, reason: str) -> RegimesResponse:
        notice = Notice(code="spans_not_named", message="The spans are not named. " + reason)
        notices = [*self.response.notices, *([notice] if self.values else [])]
        return self.response.model_copy(update={"notices": notices})


def _as_columns(parts: tuple[Floats, ...]) -> Frame:
    """So that one call takes them all. The classifier skips the empty rows that end a column."""
    table = np.full((max(map(len, parts)), len(parts)), np.nan)
    for column, part in enumerate(parts):
        table[: len(part), column] = part
    return Frame.from_values(map(str, range(len(parts))), table)


def _named(span: RegimeSpan, patterns: list[Pattern]) -> RegimeSpan:
    if not patterns or (whole := Subject.of(patterns)).unfamiliar:
        return span
    probability = round(whole.probabilities[whole.label], 3)
    return span.model_copy(update={"pattern": whole.label, "probability": probability})
