"""Joins the two halves: a forecaster's operators over a file, as a classifier takes them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.schemas.common import KoopmanMatrix, Notice
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.gaps import MISSING_VALUES, SERIES_SPLIT, SHORT_GAP
from tvnn.wording import LEFT_OUT
from tvnn_forecast.inference.context import too_few_rows
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.operators import Operators
from tvnn_pattern.tuning.examples import Example, majority

MOST_EXAMPLES = 8000
MOST_OPERATORS = 50_000  # Labelled or not.


def operators_of(
    forecaster: Forecaster, frames: Sequence[Frame], stride: int | None, notices: list[Notice]
) -> Iterator[tuple[Frame, Operators]]:
    """A series that cannot be read, such as a short one, is left out unless all of them are."""
    failures = []
    for frame in frames:
        try:
            if len(frame) < 2 * forecaster.spec.segment:  # Enough to forecast, but not to name.
                raise too_few_rows(frame, len(frame), 2 * forecaster.spec.segment)
            operators = forecaster.operators(frame, stride)
        except InputError as error:
            failures.append((frame, error))
            continue
        # The reader has reported the gaps of all the series together.
        notices += [n for n in operators.notices if n.code not in (MISSING_VALUES, SERIES_SPLIT)]
        yield frame, operators
    if len(failures) == len(frames):
        raise failures[0][1]
    for frame, failure in failures:
        message = f"Left out the series {quote(frame.id)}. {failure}"
        notices.append(Notice(code=LEFT_OUT, message=message))


def labelled_examples(
    forecaster: Forecaster, frames: Sequence[Frame]
) -> tuple[list[Example], list[Notice]]:
    """Overlapping segments: each row starts one, unless the file is long."""
    labelled = [label for frame in frames for label in labels_of(frame) if label is not None]
    rows = sum(map(len, frames))
    stride = math.ceil(max(1, len(labelled) / MOST_EXAMPLES, rows / MOST_OPERATORS))
    reach = forecaster.spec.operator_rows
    examples: list[Example] = []
    notices: list[Notice] = []
    signs, places = _mirror_signs(frames), {id(frame): at for at, frame in enumerate(frames)}
    for frame, operators in operators_of(forecaster, frames, stride, notices):
        series, labels = places[id(frame)], labels_of(frame)
        images: Sequence[KoopmanMatrix | None] = [None] * len(operators.last_rows)
        if (signs < 0).any():
            images = forecaster.operators(
                replace(frame, values=frame.values * signs), stride
            ).koopman()
        # A filled gap carries values from either side of it.
        margin = SHORT_GAP if np.isnan(frame.values).any() else 0
        spans = zip(operators.first_rows.tolist(), operators.last_rows.tolist(), strict=True)
        for (first, last), matrix, image in zip(spans, operators.koopman(), images, strict=True):
            if (label := majority(labels[first : last + 1])) is not None:
                reads = range(max(0, last + 1 - reach - margin), last + 1 + margin)
                examples.append(
                    Example(series, range(first, last + 1), reads, matrix, label, image)
                )
    if lost := sorted(set(map(str, labelled)) - {example.label for example in examples}):
        message = (
            f"Left out {quote_some(lost)}: in no segment of {forecaster.spec.segment} rows is it "
            "the commonest label."
        )
        notices.append(Notice(code="label_left_out", message=message))
    return examples, notices


def _mirror_signs(frames: Sequence[Frame]) -> Floats:
    """−1 for each column that goes about as far below zero as above it, and 1 for the others."""
    low = np.fmin.reduce([np.fmin.reduce(frame.values) for frame in frames])
    high = np.fmax.reduce([np.fmax.reduce(frame.values) for frame in frames])
    return np.where(np.minimum(-low, high) > np.maximum(-low, high) / 3, -1.0, 1.0)


def labels_of(frame: Frame) -> list[object]:
    return [None] * len(frame) if frame.labels is None else list(frame.labels)
