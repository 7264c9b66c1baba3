"""Which columns and features set each label apart, in the user's own columns."""

from collections.abc import Sequence

import numpy as np

from tvnn.series.frame import Frame
from tvnn_forecast.inference.operators import summarise_operators
from tvnn_pattern.card import Mark
from tvnn_pattern.prompt import STATISTICS
from tvnn_pattern.tuning.examples import Example, labels_of, thin

MARKS = 5
LEAST_AUC = 0.6  # Of any but a label's best feature; 0.5 is chance.
MOST_SEGMENTS = 2000
MOST_CELLS = 2_000_000


def marks_of(frames: Sequence[Frame], examples: Sequence[Example]) -> dict[str, list[Mark]]:
    """By the area under the ROC curve of each feature alone, for one label against the rest."""
    from scipy.stats import rankdata

    columns = frames[0].columns
    some = thin(examples, min(MOST_SEGMENTS, max(100, MOST_CELLS // len(columns))))
    back = np.arange(-max(len(each.rows) for each in some), 0)  # A gap may shorten a segment.
    segments = np.array(
        [frames[e.series].values[(e.rows.stop + back).clip(min=e.rows.start)] for e in some]
    )
    told = summarise_operators(np.array([each.matrix.matrix for each in some]), segments)
    features = np.column_stack([told.level, told.amplitude, told.change, told.radius])
    names: list[tuple[str, str | None]] = [(n, column) for n in STATISTICS for column in columns]
    names.append(("spectral radius", None))
    seen, ranks = features == features, rankdata(features, axis=0, nan_policy="omit")
    found = {}
    for label in labels_of(some):
        own = seen & np.array([each.label == label for each in some])[:, None]
        count, pairs = own.sum(axis=0), own.sum(axis=0) * (seen & ~own).sum(axis=0)
        lead = (ranks.sum(axis=0, where=own) - count * (count + 1) / 2 - pairs / 2) / pairs.clip(1)
        found[label] = [
            Mark(
                feature=names[at][0],
                column=names[at][1],
                higher=bool(lead[at] > 0),
                auc=0.5 + abs(lead[at]),
            )
            for rank, at in enumerate(np.argsort(-np.abs(lead), kind="stable")[:MARKS])
            if rank == 0 or 0.5 + abs(lead[at]) >= LEAST_AUC
        ]
    return found
