"""Precision, recall, F1 and AUPRC, and what they say in a sentence."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from tvnn.series.arrays import Floats
from tvnn_pattern.card import Method, Scores, Subjects


def score_labels(
    labels: Sequence[str], targets: NDArray[np.int64], probabilities: Floats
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


def score_subjects(
    series: Sequence[int], targets: NDArray[np.int64], probabilities: Floats
) -> Subjects:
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
