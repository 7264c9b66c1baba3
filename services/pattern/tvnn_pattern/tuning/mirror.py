"""Whether a segment's mirror image may be taught with the segment's own label.

A symmetric system has each regime on both sides of zero, and a short file may show only one. But
where a label is a direction, as Increase is, the mirror image has the other label.
"""

from collections.abc import Sequence

from sklearn.ensemble import RandomForestClassifier

from tvnn_pattern.prompt import PromptFormat
from tvnn_pattern.tuning.examples import Example, labels_of, split_by_time
from tvnn_pattern.tuning.lessons import Lessons
from tvnn_pattern.tuning.scores import score_labels

MOST_TRIED = 1000
HARM = 0.2
"""A fall in some label's F1 that shows a clash. A true one costs about 0.5."""


def mirror_keeps_labels(tuning: Sequence[Example], format: PromptFormat) -> bool:
    """Tried with a forest, on a split of the tuning segments: the held-out ones choose nothing."""
    if any(example.mirrored is None for example in tuning):
        return False
    split, labels = split_by_time(tuning), labels_of(tuning)
    if labels_of(split.held_out) != labels or labels_of(split.tuning) != labels:
        return False
    some, later = (part[:: 1 + len(part) // MOST_TRIED] for part in (split.tuning, split.held_out))
    some = [*some, *{each.label: each for each in split.tuning}.values()]
    test, scores = Lessons.of(later, format, labels), []
    for mirror in (False, True):
        lessons = Lessons.of(some, format, labels, mirror)
        forest = RandomForestClassifier(30, random_state=0).fit(lessons.numbers, lessons.targets)
        scores.append(score_labels(labels, test.targets, forest.predict_proba(test.numbers)))
    return all(scores[1][label].f1 > plain.f1 - HARM for label, plain in scores[0].items())
