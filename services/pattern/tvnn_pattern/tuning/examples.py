"""Labelled segments, and their split by time."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from tvnn.schemas.common import KoopmanMatrix
from tvnn_pattern.card import SplitKind

TUNING_SHARE = 0.7
LEAST_SHARE = 0.25  # Of a label's segments, that a split must leave for tuning.


@dataclass(frozen=True)
class Example:
    """`rows` is the segment, and `reads` every row of the series that its matrix depends on."""

    series: int
    rows: range
    reads: range
    matrix: KoopmanMatrix
    label: str
    mirrored: KoopmanMatrix | None = None
    """Of the same rows, with the columns that swing about zero negated."""


@dataclass(frozen=True)
class Split:
    kind: SplitKind
    tuning: list[Example]
    held_out: list[Example]


def majority(labels: Sequence[object]) -> str | None:
    """The commonest label, or the earlier of a tie. None unless most of the rows have a label."""
    counts = Counter(str(label) for label in labels if label is not None)
    return counts.most_common(1)[0][0] if 2 * counts.total() > len(labels) else None


def split_by_time(examples: Sequence[Example]) -> Split:
    """Holds out the newest segments of each series. Examples come in time order.

    Where that would leave a label unlearned or unscored, as in before and after a treatment, it is
    the newest of each label. Where the series are too short to cut, it is the last few of them.
    Where labels belong to subjects, it is whole subjects: later rows only test knowing them again.
    """
    owners = {(example.series, example.label) for example in examples}
    sharing = Counter(label for _, label in owners)
    if len(owners) == len({series for series, _ in owners}) and min(sharing.values()) > 1:
        return _split("whole subjects", _first_series(examples), examples)
    totals = Counter(example.label for example in examples)

    def merit(split: Split) -> tuple[bool, int]:
        tuned = Counter(example.label for example in split.tuning)
        fed = all(tuned[label] >= LEAST_SHARE * total for label, total in totals.items())
        return fed, len(labels_of(split.held_out))

    by_series = _oldest(examples, lambda example: example.series)
    by_label = _oldest(examples, lambda example: (example.series, example.label))
    splits = (
        _split("newest rows", by_series, examples),
        _split("newest rows of each label", by_label, examples),
        _split("last series", _first_series(examples), examples),
    )
    return max(splits, key=merit)


def labels_of(examples: Sequence[Example]) -> list[str]:
    return sorted({example.label for example in examples})


def matrices_of(examples: Sequence[Example], mirror: bool) -> list[KoopmanMatrix]:
    """In time order, each followed by its mirror image if that is asked for."""
    pairs = ((each.matrix, each.mirrored or each.matrix) for each in examples)
    return [matrix for pair in pairs for matrix in pair[: 1 + mirror]]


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


def _oldest(examples: Sequence[Example], key: Callable[[Example], Hashable]) -> list[Example]:
    groups: dict[Hashable, list[Example]] = {}
    for example in examples:
        groups.setdefault(key(example), []).append(example)
    return [each for group in groups.values() for each in group[: _tuning_count(len(group))]]


def _first_series(examples: Sequence[Example]) -> list[Example]:
    """Of the series that have each label, the first ones."""
    kept: set[int] = set()
    for label in labels_of(examples):
        having = sorted({example.series for example in examples if example.label == label})
        kept.update(having[: _tuning_count(len(having))])
    return [example for example in examples if example.series in kept]


def _tuning_count(total: int) -> int:
    return max(1, round(TUNING_SHARE * total))


def _split(kind: SplitKind, tuning: list[Example], examples: Sequence[Example]) -> Split:
    """Holds out each example that reads no row that tuning reads."""
    lengths = {example.series: example.reads.stop for example in examples}
    seen = {series: np.zeros(length, dtype=bool) for series, length in lengths.items()}
    for example in tuning:
        seen[example.series][example.reads.start : example.reads.stop] = True
    held_out = [
        example
        for example in examples
        if not seen[example.series][example.reads.start : example.reads.stop].any()
    ]
    return Split(kind, tuning, held_out)
