"""What must hold of the labels before any time is spent, and what limits the scores."""

from collections.abc import Sequence

from tvnn.errors import InputError, TooLargeError, quote_some
from tvnn.schemas.common import Notice
from tvnn_pattern.tuning.examples import Example, Split, labels_of

MAX_LABELS = 128  # vLLM returns the probabilities of no more tokens.
MAX_LABEL_LENGTH = 200


def check_labels(examples: Sequence[Example]) -> list[str]:
    labels = labels_of(examples)
    if len(labels) < 2:
        found = f"Every segment has the label {quote_some(labels)}" if labels else None
        raise InputError(
            f"{found or 'No segment has a label'}, and a classifier needs two or more. A segment "
            "takes the label that most of its rows have: check --label-column.",
            code="too_few_labels",
        )
    if len(labels) > MAX_LABELS:
        raise TooLargeError(
            f"The segments have {len(labels):,} different labels, such as {quote_some(labels[:3])}."
            f" The limit is {MAX_LABELS}: check that --label-column names regimes, not values.",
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
            f"No segment is left to score on. Each matrix reads {reach} rows, and held-out ones "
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
