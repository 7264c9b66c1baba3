"""Labelled segments, and their split by time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tvnn.schemas.common import KoopmanMatrix

TUNING_SHARE = 0.7
LEAST_SHARE = 0.25  # Of a label's segments, that a plain cut must leave for tuning.


@dataclass(frozen=True)
class Example:
    """`rows` is the segment, and `reads` every row of the series that its matrix depends on."""

    series: int
    rows: range
    reads: range
    matrix: KoopmanMatrix
    label: str


@dataclass(frozen=True)
class Split:
    kind: Literal["newest rows", "newest rows of each label"]
    tuning: list[Example]
    held_out: list[Example]


def majority(labels: Sequence[object]) -> str | None:
    """The commonest label, or the earlier of a tie. None unless most of the rows have a label."""
    counts = Counter(str(label) for label in labels if label is not None)
    return counts.most_common(1)[0][0] if 2 * counts.total() > len(labels) else None


def split_by_time(examples: Sequence[Example]) -> Split:
    """Holds out the newest segments of each series. Where a label is all early or all late, as in
    before and after a treatment, holds out the newest of each label. Examples come in time order.
    """
    plain = _split(examples, "newest rows")
    totals = Counter(example.label for example in examples)
    tuned = Counter(example.label for example in plain.tuning)
    by_label = _split(examples, "newest rows of each label")
    starved = any(tuned[label] < LEAST_SHARE * total for label, total in totals.items())
    scores_more = len(labels_of(by_label.held_out)) > len(labels_of(plain.held_out))
    return by_label if starved or scores_more else plain


def labels_of(examples: Sequence[Example]) -> list[str]:
    return sorted({example.label for example in examples})


def thin(examples: Sequence[Example], most: int) -> list[Example]:
    """Segments that do not overlap, about `most` at most, and never without one of the labels."""
    kept: list[Example] = []
    for example in examples:
        if not kept or example.series != kept[-1].series or example.rows[0] > kept[-1].rows[-1]:
            kept.append(example)
    if len(kept) > most:
        # At random, since every nth segment of a periodic series can be at one phase.
        chosen = np.random.default_rng(0).choice(len(kept), most, replace=False)
        kept = [kept[index] for index in sorted(chosen)]
    present = set(labels_of(kept))
    lost = {example.label: example for example in examples if example.label not in present}
    return [*kept, *lost.values()]


def _split(
    examples: Sequence[Example], kind: Literal["newest rows", "newest rows of each label"]
) -> Split:
    groups: dict[tuple[int, str | None], list[Example]] = {}
    lengths: dict[int, int] = {}
    for example in examples:
        label = None if kind == "newest rows" else example.label
        groups.setdefault((example.series, label), []).append(example)
        lengths[example.series] = max(lengths.get(example.series, 0), example.reads.stop)
    tuning = [
        example
        for group in groups.values()
        for example in group[: max(1, round(TUNING_SHARE * len(group)))]
    ]
    seen = {series: np.zeros(length, dtype=bool) for series, length in lengths.items()}
    for example in tuning:
        seen[example.series][example.reads.start : example.reads.stop] = True
    held_out = [
        example
        for example in examples
        if not seen[example.series][example.reads.start : example.reads.stop].any()
    ]
    return Split(kind, tuning, held_out)
