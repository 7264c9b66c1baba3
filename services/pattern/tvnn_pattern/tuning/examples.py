"""Labelled segments, what must hold of them, and their splits by time and by subject."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from tvnn.errors import InputError, TooLargeError, quote_some
from tvnn.messages import option
from tvnn.schemas.common import ModelRef, Notice
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_pattern.card import SplitKind
from tvnn_pattern.prompt import Features, Format

MAX_LABELS = 128  # vLLM returns the probabilities of no more tokens.
MAX_LABEL_LENGTH = 200
TUNING_SHARE = 0.7
LEAST_SHARE = 0.25  # Of a label's segments, that a split must leave for tuning.


@dataclass(frozen=True)
class Example:
    """`rows` is the segment, and `reads` every row of the series that its numbers depend on."""

    index: int
    """Its row in the data's features."""
    series: int
    rows: range
    reads: range
    label: str


@dataclass(frozen=True, eq=False)
class LabelledData:
    frames: Sequence[Frame]
    format: Format
    examples: list[Example]
    """In time order within each series."""
    features: Features
    mirrored: Features | None = None
    """Of the same rows, with the columns that swing about zero negated."""
    notices: Sequence[Notice] = ()
    forecaster: ModelRef | None = None

    def mirror_numbers(self, mirror: bool) -> Floats | None:
        return self.mirrored.numbers if mirror and self.mirrored else None

    def traits(self, examples: Sequence[Example], mirror: bool) -> Floats:
        sides = (self.features, self.mirrored) if mirror and self.mirrored else (self.features,)
        return np.vstack([side.traits[[each.index for each in examples]] for side in sides])


@dataclass(frozen=True)
class Split:
    kind: SplitKind
    tuning: list[Example]
    held_out: list[Example]


def majority(labels: Sequence[object]) -> str | None:
    """The commonest label, or the earlier of a tie. None unless most of the rows have a label."""
    counts = Counter(labels)
    del counts[None]
    return str(counts.most_common(1)[0][0]) if 2 * counts.total() > len(labels) else None


def row_labels(frame: Frame) -> list[object]:
    return [None] * len(frame) if frame.labels is None else list(frame.labels.tolist())


def mirror_signs(frames: Sequence[Frame]) -> Floats | None:
    """−1 for each column that goes about as far below zero as above it, if there is one."""
    low = np.fmin.reduce([np.fmin.reduce(frame.values) for frame in frames])
    high = np.fmax.reduce([np.fmax.reduce(frame.values) for frame in frames])
    even = np.minimum(-low, high) > np.maximum(-low, high) / 3
    return np.where(even, -1.0, 1.0) if even.any() else None


def lost_labels(frames: Sequence[Frame], examples: Sequence[Example]) -> list[Notice]:
    given = {label for frame in frames for label in set(row_labels(frame))} - {None}
    if lost := sorted(set(map(str, given)) - set(labels_of(examples))):
        message = f"Left out {quote_some(lost)}: in no segment is it the commonest label."
        return [Notice(code="label_left_out", message=message)]
    return []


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


def subject_folds(split: Split, examples: Sequence[Example], most: int) -> list[Split]:
    """Splits that each hold out other series, where `split` holds out only later rows.

    A fold that would take all of some label from tuning is dropped.
    """
    series = sorted({example.series for example in examples})
    if not split.kind.startswith("newest") or len(series) < 2:
        return []
    groups = [set(series[fold::most]) for fold in range(min(most, len(series)))]
    folds = [
        _split("whole subjects", [each for each in examples if each.series not in group], examples)
        for group in groups
    ]
    return [fold for fold in folds if labels_of(fold.tuning) == labels_of(examples)]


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


def check_labels(examples: Sequence[Example]) -> list[str]:
    labels = labels_of(examples)
    if len(labels) < 2:
        found = f"Every segment has the label {quote_some(labels)}" if labels else None
        raise InputError(
            f"{found or 'No segment has a label'}, and a classifier needs two or more. A segment "
            "takes the label that most of its rows have: check " + option("label_column") + ".",
            code="too_few_labels",
        )
    if len(labels) > MAX_LABELS:
        raise TooLargeError(
            f"The segments have {len(labels):,} different labels, such as {quote_some(labels[:3])}."
            f" The limit is {MAX_LABELS}: check that "
            + option("label_column")
            + " names regimes, not values.",
            code="too_many_labels",
        )
    if long := [label for label in labels if len(label) > MAX_LABEL_LENGTH]:
        raise TooLargeError(
            f"The label {quote_some(long[:1])} has more than {MAX_LABEL_LENGTH} characters. "
            "Shorten it.",
            code="label_too_long",
        )
    return labels


def check_split(split: Split, labels: Sequence[str]) -> list[Notice]:
    if not split.held_out:
        reach = len(split.tuning[-1].reads)
        raise InputError(
            f"No segment is left to score on. Each one reads {reach} rows, and held-out ones "
            f"share none with the others: give about {5 * reach} rows in a run for each label.",
            code="too_few_rows",
        )
    messages = {}
    if split.kind == "newest rows of each label":
        messages["split_by_label"] = (
            "Some labels occur only early or only late, so the newest rows of each label were "
            "held out. A drift over time can pass for a regime in these scores."
        )
    if split.kind == "last series":
        messages["split_by_series"] = (
            "The series are too short to cut in time, so the last 30% of them were held out whole."
        )
    if split.kind == "whole subjects":
        messages["split_by_subject"] = (
            "Each series has one label, so the last 30% of each label's series were held out "
            "whole, and the classifier will also answer for each series."
        )
    if unscored := sorted(set(labels) - set(labels_of(split.held_out))):
        messages["label_not_scored"] = (
            f"Too few rows are labelled {quote_some(unscored)} to hold any out. The classifier "
            "learns them, and the scores say nothing about them."
        )
    pairs = {(example.series, example.label) for example in (*split.tuning, *split.held_out)}
    if split.kind.startswith("newest") and len(pairs) == len({series for series, _ in pairs}):
        messages["one_label_a_series"] = (
            "Each series has a single label, and the scores are on later rows of the same "
            "series. Expect less on new subjects: scoring those needs two series for each label."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]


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
