"""From labelled series to examples: whole cases, or windows of the best length."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvnn.descriptor import MIN_ROWS, fill_gaps, too_few_rows
from tvnn.errors import InputError
from tvnn.progress import Progress
from tvnn.series.frame import Frame
from tvnn.wording import left_out
from tvnn_pattern.prompt import WindowFormat
from tvnn_pattern.tuning.classical import TrainingSet, extra_trees
from tvnn_pattern.tuning.examples import (
    Example,
    LabelledData,
    labels_of,
    lost_labels,
    majority,
    mirror_signs,
    row_labels,
    split_by_time,
)
from tvnn_pattern.windows import Window, cut, whole

LENGTHS = (16, 32, 64, 128, 256, 512)
LEAST_CASES = 10
MOST_WINDOWS = 4000
MOST_TRIED = 1000  # Windows of each length.
MOST_COLUMNS = 16


def labelled_windows(
    frames: Sequence[Frame], window: int | None, progress: Progress
) -> LabelledData:
    format = WindowFormat(
        columns=list(frames[0].columns), step=frames[0].axis.step, components=_components(frames)
    )
    if window is None and _are_cases(frames):
        examples = _cases(frames)
        longest = max((len(each.rows) for each in examples), default=MIN_ROWS)
        format = format.model_copy(update={"window": longest, "whole": True})
    else:
        length = window or _best_length(frames, format, progress)
        examples = _windows(frames, length, MOST_WINDOWS)
        format = format.model_copy(update={"window": length})
    used = {each.series for each in examples}
    short = [f for at, f in enumerate(frames) if at not in used and len(f) < format.least_rows]
    failures = [(frame.id, too_few_rows(frame, format.least_rows)) for frame in short]
    if len(failures) == len(frames):
        raise failures[0][1]
    if not examples:
        raise InputError(
            f"No window of {format.window} rows has a label in most of its rows.",
            code="too_few_labels",
        )
    tables, windows = [frame.values for frame in frames], _as_windows(examples)
    # A whole case has been aligned, so the sign of a column is rarely an accident.
    signs = None if format.whole else mirror_signs(frames)
    return LabelledData(
        frames,
        format,
        examples,
        format.features(tables, windows),
        None if signs is None else format.features([each * signs for each in tables], windows),
        [*(left_out(*failure) for failure in failures), *lost_labels(frames, examples)],
    )


def _are_cases(frames: Sequence[Frame]) -> bool:
    """Whether each series has one label, and there are enough of them to learn from."""
    counts = Counter(len(set(row_labels(frame)) - {None}) for frame in frames)
    return max(counts) == 1 and counts[1] >= LEAST_CASES


def _cases(frames: Sequence[Frame]) -> list[Example]:
    examples: list[Example] = []
    for series, frame in enumerate(frames):
        for label in set(row_labels(frame)) - {None}:
            for rows in whole(frame):
                examples.append(Example(len(examples), series, rows, rows, str(label)))
    return examples


def _windows(frames: Sequence[Frame], length: int, most: int) -> list[Example]:
    """Overlapping ones, about `most` at most."""
    labels = [row_labels(frame) for frame in frames]
    stride = math.ceil(max(1, sum(len(each) - each.count(None) for each in labels) / most))
    examples: list[Example] = []
    for series, frame in enumerate(frames):
        for rows in cut(frame, length, max(stride, length // 32), length):
            if (label := majority(labels[series][rows.start : rows.stop])) is not None:
                examples.append(Example(len(examples), series, rows, rows, label))
    return examples


def _as_windows(examples: Sequence[Example]) -> list[Window]:
    return [Window(each.series, each.rows.start, each.rows.stop) for each in examples]


def _best_length(frames: Sequence[Frame], format: WindowFormat, progress: Progress) -> int:
    """Lengths are tried from the shortest up, until two in a row bring no gain."""
    best, best_score = LENGTHS[0], -1.0
    for index, length in enumerate(LENGTHS):
        if length > 4 * best:
            break
        progress(index / len(LENGTHS), f"trying windows of {length} rows")
        if (score := _score_of_length(frames, format, length)) > best_score:
            best, best_score = length, score
    return best


def _score_of_length(frames: Sequence[Frame], format: WindowFormat, length: int) -> float:
    """The macro-F1 of trees, on a split of the tuning rows: the reported ones choose nothing.

    Each row counts with its own label, so a window pays for the changes that it straddles.
    """
    examples = _windows(frames, length, MOST_TRIED)
    if not examples or not (outer := split_by_time(examples)).held_out:
        return -1
    tuning = [replace(each, index=index) for index, each in enumerate(outer.tuning)]
    split, labels = split_by_time(tuning), labels_of(tuning)
    if not split.held_out or labels_of(split.tuning) != labels:
        return -1
    numbers = format.features([frame.values for frame in frames], _as_windows(tuning)).numbers
    trees = extra_trees(TrainingSet.of(split.tuning, numbers, labels), 40)
    guesses = trees.predict(numbers[[each.index for each in split.held_out]])
    truths = [row_labels(frame) for frame in frames]
    right: Counter[object] = Counter()
    totals: Counter[object] = Counter()
    for example, guess in zip(split.held_out, guesses, strict=True):
        rows = Counter(truths[example.series][example.rows.start : example.rows.stop])
        del rows[None]
        right[labels[guess]] += rows[labels[guess]]
        totals += rows + Counter({labels[guess]: rows.total()})
    every = {label for each in truths for label in set(each)} - {None}
    return float(np.mean([2 * right[label] / max(totals[label], 1) for label in every]))


def _components(frames: Sequence[Frame]) -> list[list[float]] | None:
    """For a wide table, the map to its standardised columns' leading principal components,
    from the older half of each series."""
    if len(frames[0].columns) <= MOST_COLUMNS:
        return None
    rows = np.vstack([frame.values[: 1 + len(frame) // 2] for frame in frames])
    rows = fill_gaps(rows[:: 1 + len(rows) // 1000].T).T
    mean, spread = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
    axes = np.linalg.svd((rows - mean) / spread, full_matrices=False).Vh[:MOST_COLUMNS] / spread
    return list(np.vstack([axes.T, -axes @ mean]).tolist())
