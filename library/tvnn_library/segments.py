"""The paper's route to a classifier: one forecaster's matrices over a file, as examples."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError
from tvnn.schemas.common import KoopmanMatrix, Notice
from tvnn.series.frame import Frame
from tvnn.series.gaps import MISSING_VALUES, SERIES_SPLIT, SHORT_GAP
from tvnn.wording import left_out
from tvnn_forecast.inference.context import too_few_rows
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_pattern.prompt import Form, MatrixFormat
from tvnn_pattern.tuning.examples import (
    Example,
    LabelledData,
    check_labels,
    lost_labels,
    majority,
    mirror_signs,
    row_labels,
)

MOST_EXAMPLES = 6000
MOST_OPERATORS = 50_000  # Labelled or not.


def labelled_matrices(forecaster: Forecaster, frames: Sequence[Frame], form: Form) -> LabelledData:
    """Overlapping segments: each row starts one, unless the file is long.

    A series that cannot be read, such as a short one, is left out unless all of them are.
    """
    labelled = sum(label is not None for frame in frames for label in row_labels(frame))
    stride = math.ceil(max(1, labelled / MOST_EXAMPLES, sum(map(len, frames)) / MOST_OPERATORS))
    spec, signs = forecaster.spec, mirror_signs(frames) if form == "default" else None
    examples: list[Example] = []
    matrices: list[KoopmanMatrix] = []
    images: list[KoopmanMatrix] = []
    notices: list[Notice] = []
    failures: list[tuple[str | None, InputError]] = []
    for series, frame in enumerate(frames):
        try:
            if len(frame) < 2 * spec.segment:  # Enough to forecast from, but not to name.
                raise too_few_rows(frame, len(frame), 2 * spec.segment)
            operators = forecaster.operators(frame, stride)
        except InputError as error:
            failures.append((frame.id, error))
            continue
        # The reader has reported the gaps of all the series together.
        notices += [n for n in operators.notices if n.code not in (MISSING_VALUES, SERIES_SPLIT)]
        own = mirrored = operators.koopman(described=False)
        if signs is not None:
            image = replace(frame, values=frame.values * signs)
            mirrored = forecaster.operators(image, stride).koopman(described=False)
        # A filled gap carries values from either side of it.
        margin, labels = SHORT_GAP if np.isnan(frame.values).any() else 0, row_labels(frame)
        spans = zip(operators.first_rows.tolist(), (operators.last_rows + 1).tolist(), strict=True)
        for at, (start, stop) in enumerate(spans):
            if (label := majority(labels[start:stop])) is not None:
                reads = range(max(0, stop - spec.operator_rows - margin), stop + margin)
                examples.append(Example(len(examples), series, range(start, stop), reads, label))
                matrices.append(own[at])
                images.append(mirrored[at])
    if len(failures) == len(frames):
        raise failures[0][1]
    check_labels(examples)
    format = MatrixFormat.like(matrices[0], form)
    return LabelledData(
        [frame.select(forecaster.columns_of(frame)) for frame in frames],
        format,
        examples,
        format.of_matrices(matrices),
        None if signs is None else format.of_matrices(images),
        [*notices, *(left_out(*failure) for failure in failures), *lost_labels(frames, examples)],
        forecaster.ref,
    )
