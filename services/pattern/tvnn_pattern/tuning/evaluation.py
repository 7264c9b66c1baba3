"""Precision, recall, F1 and AUPRC, what they say in a sentence, and what sets labels apart."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from tvnn.descriptor import fill_gaps
from tvnn.series.arrays import Floats, Integers
from tvnn_pattern.card import Mark, Method, Scores, Subjects
from tvnn_pattern.prompt import STATISTICS, MatrixFormat
from tvnn_pattern.tuning.examples import LabelledData, labels_of, thin

MARKS = 5
LEAST_AUC = 0.6  # Of any but a label's best feature; 0.5 is chance.
MOST_MARKED = 2000
MOST_CELLS = 2_000_000


def score_labels(
    labels: Sequence[str], targets: Integers, probabilities: Floats
) -> dict[str, Scores]:
    """For each label that occurs in `targets`, against all the others."""
    present = np.unique(targets).tolist()
    precision, recall, f1, _ = precision_recall_fscore_support(
        targets, probabilities.argmax(axis=1), labels=present, zero_division=0
    )
    return {
        labels[index]: Scores(
            precision=precision[at],
            recall=recall[at],
            f1=f1[at],
            # The paper's authors use hard labels here. A curve needs probabilities.
            auprc=average_precision_score(targets == index, probabilities[:, index])
            if len(present) > 1
            else None,
        )
        for at, index in enumerate(present)
    }


def score_subjects(series: Sequence[int], targets: Integers, probabilities: Floats) -> Subjects:
    """Each is named by its segments' mean probabilities."""
    owns = [np.equal(series, each) for each in set(series)]
    truth = np.array([targets[own][0] for own in owns])
    named = [probabilities[own].mean(axis=0).argmax() for own in owns]
    return Subjects(
        held_out=len(owns), right=(truth == named).sum(), commonest=np.bincount(truth).max()
    )


def macro(scores: Mapping[str, Scores]) -> Scores:
    areas = [each.auprc for each in scores.values() if each.auprc is not None]
    return Scores(
        precision=fmean(each.precision for each in scores.values()),
        recall=fmean(each.recall for each in scores.values()),
        f1=fmean(each.f1 for each in scores.values()),
        auprc=fmean(areas) if areas else None,
    )


def verdict(methods: Mapping[Method, Scores], segments: int) -> str:
    if methods["language model"].auprc is None:
        return "Only one label could be held out, so the classifier is untested. Give more rows."
    rounded = {method: round(scores.f1, 3) for method, scores in methods.items()}
    own = rounded.pop("language model")
    # Of equals, the simplest: it is listed last.
    rival, best = max(reversed(rounded.items()), key=lambda item: item[1])
    if own < best:
        outcome = f"loses to the {rival}"
    elif own == best:
        outcome = f"ties with the {rival}"
    else:
        outcome = f"beats the best baseline, the {rival}"
    return (
        f"The language model {outcome}: macro-F1 {own:.3f} against {best:.3f}, "
        f"on {segments:,} held-out segments."
    )


def marks(data: LabelledData) -> dict[str, list[Mark]]:
    """By the area under the ROC curve of each feature alone, for one label against the rest."""
    columns = data.frames[0].columns
    some = thin(data.examples, min(MOST_MARKED, max(100, MOST_CELLS // len(columns))))
    features = np.array(
        [_statistics(data.frames[e.series].values[e.rows.start : e.rows.stop]) for e in some]
    )
    names: list[tuple[str, str | None]] = [
        (name, column) for name in (*STATISTICS, "roughness") for column in columns
    ]
    if isinstance(data.format, MatrixFormat):
        features = np.column_stack([features, data.traits(some, False)[:, 0]])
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


def _statistics(segment: Floats) -> Floats:
    """Each column's level, amplitude, change and roughness. NaN for one with no values."""
    values, times = fill_gaps(segment.T), np.linspace(-0.5, 0.5, len(segment))
    amplitude, moves = values.std(axis=1), np.abs(np.diff(values)).mean(axis=1)
    found = [
        values.mean(axis=1),
        amplitude,
        values @ times / (times @ times),
        moves / (amplitude + 1e-300),
    ]
    return np.where(np.isnan(segment).all(axis=0), np.nan, found).ravel()
